"""The exact answer from HiGHS, for a polytope that OSQP left undecided."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.slabs import Empty, Slabs
from reno_ros.solver.centres.whitening import Whitened


def simplex_centre(
    slabs: Slabs, output: int, anchor: Floats, seconds: float
) -> Floats | Empty | None:
    """Minimise the widening s ≥ 0 of the tubes that makes them meet; the duals refute."""
    # Imported here because it is slow to load and seldom needed.
    from scipy.optimize import linprog

    for boxed in (False, True):
        frame = Whitened(slabs, boxed)
        bounds = frame.bounds(output, anchor)
        rows, rank = frame.basis.shape
        widening = -(np.arange(rows) < len(slabs.x)).astype(float)[:, None]
        answer = linprog(
            np.append(np.zeros(rank), 1.0),
            A_ub=np.block([[frame.basis, widening], [-frame.basis, widening]]),
            b_ub=np.concatenate([bounds.upper, -bounds.lower]),
            bounds=[(None, None)] * rank + [(0, None)],
            options={"time_limit": seconds},
        )
        if answer.status != 0:
            continue
        if (point := slabs.accepted(output, frame.point(bounds, answer.x[:-1]))) is not None:
            return point
        duals = answer.ineqlin.marginals
        if empty := frame.refuted(output, duals[:rows] - duals[rows:]):
            return empty
    return None
