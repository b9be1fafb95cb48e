"""The centre of the largest ball in the polytope, as a linear program on OSQP."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.centres.quadratic import Quadratic
from reno_ros.solver.centres.slabs import Empty, Slabs
from reno_ros.solver.centres.whitening import Whitened

# (accuracy in gaps, iterations): a quick try, then a patient one.
_ATTEMPTS = ((1e-2, 2000), (1e-4, 20_000))


class Chebyshev:
    """Maximises r subject to |y[t] − a·x[t]| + r‖x[t]‖₂ ≤ w[t] and |a[k]| + r ≤ γ.

    r may be negative, so the program is always feasible, and its multipliers then refute.
    """

    def __init__(self, slabs: Slabs) -> None:
        self._frame = frame = Whitened(slabs, boxed=True)
        norms = np.concatenate([np.linalg.norm(slabs.x, axis=1) * frame.weights, frame.scales])
        radius = (norms / np.sqrt(np.mean(norms**2)))[:, None]
        self._constraints = np.block([[frame.basis, radius], [frame.basis, -radius]])

    def centre(self, output: int, anchor: Floats) -> Floats | Empty | None:
        """Return a checked point or a checked proof, or None if OSQP gave neither."""
        frame, slabs = self._frame, self._frame.slabs
        bounds = frame.bounds(output, np.clip(anchor, -slabs.gamma, slabs.gamma))
        rows, rank = frame.basis.shape
        free = np.full(rows, np.inf)
        lower, upper = np.concatenate([-free, bounds.lower]), np.concatenate([bounds.upper, free])
        for accuracy, iterations in _ATTEMPTS:
            gain = np.append(np.zeros(rank), -1.0)
            program = Quadratic(
                0 * gain, gain, self._constraints, eps_abs=accuracy, max_iter=iterations
            )
            found, multipliers = program.solve(lower, upper)
            if found is not None:
                point = slabs.accepted(output, frame.point(bounds, found[:-1]))
                if point is not None:
                    return point
            if empty := frame.refuted(output, multipliers[:rows] + multipliers[rows:]):
                return empty
        return None
