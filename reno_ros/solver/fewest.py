"""The search for the smallest number of modes."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from reno_ros.solver.api import DEFAULT_EPS, DEFAULT_GAMMA, DEFAULT_TAU, DEFAULT_TIMEOUT
from reno_ros.solver.effort import Effort
from reno_ros.solver.incremental import IncrementalSolver, compile_kernels
from reno_ros.solver.problem import MAX_MODES, MAX_SAMPLES, checked_samples, whole_number
from reno_ros.solver.result import Result

# Nodes that each undecided number of modes gets in the first round. Every round doubles it.
_FIRST_TURN = 16


@dataclass(frozen=True)
class FewestModes:
    """The last result for each number of modes that was tried."""

    results: dict[int, Result]

    @property
    def modes(self) -> int | None:
        """The fewest modes that were found to fit, if any were."""
        return min((m for m, found in self.results.items() if found.verdict == "yes"), default=None)

    @property
    def refuted(self) -> int:
        """The most modes that were proved too few, or 0."""
        return max((m for m, found in self.results.items() if found.verdict == "no"), default=0)

    @property
    def is_proved(self) -> bool:
        """Whether `modes` fit the "yes" tube, and no fewer can fit the "no" tube."""
        return self.modes is not None and self.refuted >= self.modes - 1


def fewest_modes(
    x: ArrayLike,
    y: ArrayLike,
    max_modes: int = 8,
    eps: ArrayLike = DEFAULT_EPS,
    tau: ArrayLike = DEFAULT_TAU,
    gamma: float = DEFAULT_GAMMA,
    timeout: float | None = DEFAULT_TIMEOUT,
    *,
    tau_gap: float = 1.0,
    outliers: int = 0,
    dwell: int = 1,
    centre: str = "projection",
    max_nodes: int | None = None,
) -> FewestModes:
    """Find the fewest modes that fit, up to `max_modes`, and try to prove that fewer cannot.

    The candidates take turns, so a hard refutation cannot starve an easy fit. `timeout` and
    `max_nodes` bound them all together. The other arguments are those of `solve`.
    """
    x, y = checked_samples(x, y)
    solvers = {}
    for modes in range(1, whole_number("max_modes", max_modes, 1, MAX_MODES) + 1):
        solvers[modes] = IncrementalSolver(
            modes, eps, tau, tau_gap, gamma, MAX_SAMPLES, outliers, dwell, centre
        )
        solvers[modes].add(x, y, copy=False)
    compile_kernels(dwell > 1)
    effort, found, turn = Effort.limited(timeout, max_nodes), FewestModes({}), _FIRST_TURN
    while solvers:
        for modes in list(solvers):
            if not found.refuted < modes < (found.modes or math.inf):
                del solvers[modes]
                continue
            nodes = int(min(turn, effort.max_nodes - effort.nodes))
            result = found.results[modes] = solvers[modes].solve(effort.seconds_left, nodes)
            effort.nodes += result.nodes
            if effort.is_spent:
                return found
            # It stopped early, so more nodes would not change its answer.
            if result.nodes < nodes:
                del solvers[modes]
        turn *= 2
    return found
