"""How far a step lies from the mode that predicts it best. At most 1 is within the tolerance."""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.parallel import by_chunks
from reno_ros.switched.regression import apply_affine


def misfits(dynamics: Floats, points: Floats, changes: Floats, tolerance: Floats) -> Floats:
    """Return each step's largest error in tolerances, under the mode that fits it best."""
    return by_chunks(
        lambda rows: _least(changes[rows], apply_affine(dynamics, points[rows]), tolerance),
        len(points),
    )


def compile_misfits() -> None:
    """Compile the loops now, or load them from numba's cache, so that no step waits for it."""
    row = np.ones((1, 1))
    misfits(np.ones((1, 1, 2)), row, row, row[0])


@njit(cache=True, nogil=True, error_model="numpy")
def _least(changes: Floats, predicted: Floats, tolerance: Floats) -> Floats:
    least = np.full(len(changes), np.inf)
    for row in range(len(changes)):
        for mode in range(predicted.shape[1]):
            largest = 0.0
            for i in range(len(tolerance)):
                error = abs(changes[row, i] - predicted[row, mode, i]) / tolerance[i]
                largest = np.inf if np.isnan(error) else max(largest, error)
                if largest >= least[row]:
                    break
            least[row] = min(least[row], largest)
    return least
