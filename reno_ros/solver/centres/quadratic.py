"""The centres' quadratic programs, on OSQP."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import osqp
from scipy import sparse

from reno_ros.arrays import Floats
from reno_ros.solver.osqp_call import run_osqp

_SETTINGS = {
    "verbose": False,
    # The problems arrive whitened and in units of the gap, which OSQP's own scaling would undo.
    "scaling": 0,
    "rho": 1.0,
    "eps_rel": 0.0,
    "check_termination": 10,
    # An interval in iterations, not in time, keeps the answers repeatable.
    "adaptive_rho_interval": 50,
    "polishing": False,
    "warm_starting": False,
}
_INFEASIBLE = (
    osqp.SolverStatus.OSQP_PRIMAL_INFEASIBLE,
    osqp.SolverStatus.OSQP_PRIMAL_INFEASIBLE_INACCURATE,
)


class _Workspace:
    """An OSQP solver for dense programs of one shape, and the program that it now holds."""

    def __init__(self, rows: int, columns: int, settings: dict[str, Any]) -> None:
        self.solver = osqp.OSQP(algebra="builtin")
        self.holder: Quadratic | None = None
        # Answers are checked here, so the duality gap need not close. OSQP 1.0 cannot be told.
        if hasattr(self.solver.ext.OSQPSettings, "check_dualgap"):
            settings = {**settings, "check_dualgap": False}
        diagonal, ones = sparse.eye(columns, format="csc"), np.ones(rows)
        dense = sparse.csc_matrix(np.ones((rows, columns)))
        self.solver.setup(diagonal, np.zeros(columns), dense, -ones, ones, **_SETTINGS, **settings)


# Setting OSQP up costs more than a small solve, so each thread reuses its solvers.
@lru_cache(maxsize=64)
def _workspace(thread: int, rows: int, columns: int, **settings: Any) -> _Workspace:
    return _Workspace(rows, columns, settings)


class Quadratic:
    """min ½ Σ curvature·z² + linearᵀz subject to lower ≤ constraints·z ≤ upper.

    It is factorised once, for any number of bounds.
    """

    def __init__(
        self, curvature: Floats, linear: Floats, constraints: Floats, **settings: Any
    ) -> None:
        self._terms = {"Px": curvature, "q": linear, "Ax": constraints.ravel("F")}
        self._workspace = _workspace(threading.get_ident(), *constraints.shape, **settings)

    def solve(self, lower: Floats, upper: Floats) -> tuple[Floats | None, Floats]:
        """Return the last iterate (None if it seems infeasible) and the multipliers, unchecked."""
        solver = self._workspace.solver
        if self._workspace.holder is not self:
            self._workspace.holder = self
            solver.update(**self._terms)
            # The step size that the last program ended with must not sway this one.
            solver.update_settings(rho=_SETTINGS["rho"])
        # OSQP takes 1e30 as infinite, and prints an error if that makes the bounds cross.
        solver.update(l=np.clip(lower, -1e30, 1e29), u=np.clip(upper, -1e29, 1e30))
        answer = run_osqp(solver)
        if answer.info.status_val in _INFEASIBLE:
            return None, np.array(answer.prim_inf_cert)
        return np.array(answer.x), np.array(answer.y)
