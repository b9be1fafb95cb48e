"""A dense quadratic program that is solved again and again, on OSQP with a warm start."""

import numpy as np
import osqp
from scipy import sparse
from scipy.linalg import lapack

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.solver.osqp_call import run_osqp

_SETTINGS = {
    "verbose": False,
    # The program arrives whitened, which OSQP's own scaling would undo.
    "scaling": 0,
    "rho": 1.0,
    "eps_abs": 1e-4,
    "eps_rel": 1e-4,
    # The programs are feasible by construction, and a near miss must not be taken for a proof.
    "eps_prim_inf": 1e-12,
    "check_termination": 10,
    # Counts of iterations, not times, keep the answers repeatable and bound a solve.
    "adaptive_rho_interval": 50,
    "max_iter": 400,
    "polishing": False,
}
_USABLE = (
    osqp.SolverStatus.OSQP_SOLVED,
    osqp.SolverStatus.OSQP_SOLVED_INACCURATE,
    osqp.SolverStatus.OSQP_MAX_ITER_REACHED,
)
# OSQP's own infinity.
_UNBOUNDED = 1e30


class Program:
    """min ½ vᵀHv + gᵀv subject to lower ≤ Cv ≤ upper, of one size.

    An MPC's H is badly conditioned, which ADMM cannot bear. So with H = LLᵀ, OSQP is given
    z = Lᵀ(v − v*), where v* is the unconstrained optimum: min ½‖z‖² over rows of unit length.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._solver, self._multipliers = osqp.OSQP(algebra="builtin"), np.zeros(rows)
        self._solver.setup(
            sparse.eye(columns, format="csc"),
            np.zeros(columns),
            sparse.csc_matrix(np.ones((rows, columns))),
            -np.ones(rows),
            np.ones(rows),
            **_SETTINGS,
        )
        self.iterations = 0

    def solve(
        self, hessian: Floats, gradient: Floats, constraints: Floats, lower: Floats, upper: Floats
    ) -> Floats:
        """Return the best v found, starting from v = 0 and the last solve's multipliers."""
        factor, failure = lapack.dpotrf(hessian, lower=True)
        if failure or not np.isfinite(factor.sum() + gradient.sum()):
            raise RenoError("the plan diverges within the horizon")
        inverse = lapack.dtrtri(factor, lower=True)[0]
        start = inverse @ gradient
        best = -start @ inverse
        reached = constraints @ best
        violations = np.maximum(lower - reached, reached - upper)
        self.iterations = 0
        if violations.max() <= 0:
            self._multipliers[:] = 0
            return best
        rows = constraints @ inverse.T
        lengths = np.sqrt((rows**2).sum(axis=1)) + 1e-300
        # In units of the worst violation, OSQP's tolerances mean the same for every robot.
        unit = (violations / lengths).max()
        bounds = np.clip((np.array([lower, upper]) - reached) / lengths / unit, None, _UNBOUNDED)
        self._solver.update(Ax=(rows / lengths[:, None]).ravel("F"), l=bounds[0], u=bounds[1])
        self._solver.warm_start(x=start / unit, y=self._multipliers / unit)
        answer = run_osqp(self._solver)
        self.iterations = answer.info.iter
        if answer.info.status_val not in _USABLE or not np.isfinite(answer.x).all():
            self._multipliers[:] = 0
            raise RenoError(f"OSQP stopped with: {answer.info.status}")
        self._multipliers = unit * answer.y
        return best + unit * answer.x @ inverse
