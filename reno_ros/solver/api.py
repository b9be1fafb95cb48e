"""Solving one batch of samples."""

from numpy.typing import ArrayLike

from reno_ros.solver.incremental import IncrementalSolver
from reno_ros.solver.problem import MAX_SAMPLES
from reno_ros.solver.result import Result

DEFAULT_EPS = (0.01, 0.02)
DEFAULT_TAU = 1e-3
DEFAULT_GAMMA = 10.0
DEFAULT_TIMEOUT = 5.0


def solve(
    x: ArrayLike,
    y: ArrayLike,
    modes: int = 3,
    eps: ArrayLike = DEFAULT_EPS,
    tau: ArrayLike = DEFAULT_TAU,
    gamma: float = DEFAULT_GAMMA,
    timeout: float | None = DEFAULT_TIMEOUT,
    *,
    tau_gap: float = 1.0,
    outliers: int = 0,
    dwell: int = 1,
    centre: str = "projection",
    proposal: ArrayLike | None = None,
    max_nodes: int | None = None,
) -> Result:
    """Find matrices such that every t has a j with ‖y[t] − A[j] x[t]‖∞ ≤ ε‖x[t]‖∞ + τ.

    x is (samples, p), y is (samples, d), and every entry of A (modes, d, p) is within ±gamma.
    The verdict is "yes" (they fit at ε = eps[1]), "no" (none fit at ε = eps[0]), or "unknown"
    once `timeout` seconds or `max_nodes` nodes are spent. Compilation is not timed.
    `proposal` is a first guess at A. `IncrementalSolver` describes the other arguments.

    The problem is that of Berger, Narasimhamurthy, Watanabe, Lahijanian and Sankaranarayanan,
    "An Algorithm for Learning Switched Linear Dynamics from Data".
    """
    solver = IncrementalSolver(
        modes, eps, tau, tau_gap, gamma, MAX_SAMPLES, outliers, dwell, centre
    )
    solver.add(x, y, copy=False)
    if proposal is not None:
        solver.guide(proposal)
    return solver.solve(timeout, max_nodes)
