"""The closed form that settles most nodes of a refutation before any QP is built."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.slabs import Empty, Slabs
from reno_ros.solver.centres.whitening import RANK_TOLERANCE, column_scales, sample_weights


def least_squares(slabs: Slabs) -> Floats | Empty:
    """Return the tube-weighted least-squares matrix, unless its residual is a Farkas vector."""
    weights = sample_weights(slabs.inner + slabs.gap)[:, None]
    rows, targets = slabs.x * weights, slabs.y * weights
    scales = column_scales(rows)
    rows /= scales
    solution = np.linalg.lstsq(rows, targets, rcond=RANK_TOLERANCE)[0]
    residuals = np.ascontiguousarray(((targets - rows @ solution) * weights).T)
    for output, residual in enumerate(residuals):
        if empty := slabs.refuted(output, residual):
            return empty
    return np.ascontiguousarray(solution.T / scales)
