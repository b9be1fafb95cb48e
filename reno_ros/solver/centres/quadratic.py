"""The one place that calls OSQP."""

from typing import Any

import numpy as np
import osqp
from scipy import sparse

from reno_ros.arrays import Floats

_SETTINGS = {
    "verbose": False,
    # The problems arrive whitened and in units of the gap, which OSQP's own scaling would undo.
    "scaling": 0,
    "rho": 1.0,
    "eps_rel": 0.0,
    "check_termination": 10,
    "check_dualgap": False,
    # An interval in iterations, not in time, keeps the answers repeatable.
    "adaptive_rho_interval": 50,
    "polishing": False,
    "warm_starting": False,
}
_INFEASIBLE = (
    osqp.SolverStatus.OSQP_PRIMAL_INFEASIBLE,
    osqp.SolverStatus.OSQP_PRIMAL_INFEASIBLE_INACCURATE,
)


class Quadratic:
    """min ½ Σ curvature·z² + linearᵀz subject to lower ≤ constraints·z ≤ upper.

    It is factorised once, for any number of bounds.
    """

    def __init__(
        self, curvature: Floats, linear: Floats, constraints: Floats, **settings: Any
    ) -> None:
        rows, columns = constraints.shape
        steps = np.arange(columns + 1, dtype=np.int32)
        diagonal = sparse.csc_matrix((curvature, steps[:-1], steps), shape=(columns, columns))
        row_numbers = np.tile(np.arange(rows, dtype=np.int32), columns)
        dense = sparse.csc_matrix((constraints.ravel("F"), row_numbers, steps * rows))
        self._solver = osqp.OSQP(algebra="builtin")
        ones = np.ones(rows)
        self._solver.setup(diagonal, linear, dense, -ones, ones, **_SETTINGS, **settings)

    def solve(self, lower: Floats, upper: Floats) -> tuple[Floats | None, Floats]:
        """Return the last iterate (None if it seems infeasible) and the multipliers, unchecked."""
        # OSQP takes 1e30 as infinite, and prints an error if that makes the bounds cross.
        self._solver.update(l=np.clip(lower, -1e30, 1e29), u=np.clip(upper, -1e29, 1e30))
        answer = self._solver.solve(raise_error=False)
        if answer.info.status_val in _INFEASIBLE:
            return None, np.array(answer.prim_inf_cert)
        return np.array(answer.x), np.array(answer.y)
