"""The solver for a stream: samples arrive and expire, and the search resumes where it was."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import RenoError, unknown_name
from reno_ros.solver.centres.ellipsoid import conic_solver
from reno_ros.solver.centres.recentre import CENTRES
from reno_ros.solver.effort import Effort
from reno_ros.solver.problem import (
    LEFT_OUT,
    MAX_ENTRIES,
    MAX_SAMPLES,
    Problem,
    checked_samples,
    finite_array,
    whole_number,
)
from reno_ros.solver.result import Result, Verdict
from reno_ros.solver.search import Search
from reno_ros.solver.window import NO_HINT, Window


class IncrementalSolver:
    """Decides whether `modes` matrices, with entries within ±gamma, fit the newest samples.

    "yes": all but `outliers` samples have |y − A[j] x| ≤ eps[1]·‖x‖∞ + tau_gap·tau for some j.
    "no": no matrices achieve that with eps[0]·‖x‖∞ + tau. `tau` is one number, or one an output.
    With `dwell`, every run of one mode but the first and last must span that many samples.
    `centre` is "projection", "chebyshev" or "ellipsoid". `outliers` may change between calls.
    """

    def __init__(
        self,
        modes: int,
        eps: ArrayLike = (0.0, 0.0),
        tau: ArrayLike = 1e-3,
        tau_gap: float = 1.0,
        gamma: float = 1e6,
        window: int = 10_000,
        outliers: int = 0,
        dwell: int = 1,
        centre: str = "projection",
    ) -> None:
        if not isinstance(centre, str) or centre not in CENTRES:
            raise unknown_name("centre", str(centre), CENTRES)
        self.outliers = whole_number("outliers", outliers, 0, MAX_SAMPLES)
        self._problem = Problem.checked(modes, eps, tau, tau_gap, gamma, dwell)
        self._window = Window(whole_number("window", window, 1, MAX_SAMPLES))
        self._centre = centre
        self._search: Search | None = None
        self._new_guide: Floats | None = None
        self._shape: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self._window)

    def guide(self, matrices: ArrayLike) -> None:
        """Answer with these matrices (modes, d, p), repaired only as far as the tubes demand."""
        proposal = finite_array("the proposal", matrices)
        if proposal.ndim != 3 or len(proposal) != self._problem.modes or not proposal.size:
            raise RenoError(
                f"the proposal must have shape ({self._problem.modes}, y columns, x columns), "
                f"not {proposal.shape}"
            )
        self._fix_shape(*proposal.shape[1:])
        self._new_guide = proposal.copy()

    def add(
        self, x: ArrayLike, y: ArrayLike, labels: ArrayLike | None = None, copy: bool = True
    ) -> None:
        """Add samples x (n, p) and y (n, d). The oldest expire once the window is full.

        `labels` gives the mode to try first for each, or −1 to try leaving it out first.
        Without `copy`, the caller must leave the arrays unchanged while their samples are live.
        """
        regressors, outputs = checked_samples(x, y)
        hints = self._checked_hints(labels, len(regressors))
        if not len(regressors):
            return
        self._fix_shape(outputs.shape[1], regressors.shape[1])
        if copy and not len(self._window):
            regressors, outputs = regressors.copy(), outputs.copy()
        self._window.append(regressors, outputs, hints)

    def solve(self, timeout: float | None = None, max_nodes: int | None = None) -> Result:
        """Search until there is a verdict, or `timeout` seconds or `max_nodes` nodes are spent."""
        if not len(self._window):
            raise RenoError("there are no samples to fit")
        outliers = whole_number("outliers", self.outliers, 0, MAX_SAMPLES)
        compile_kernels(self._problem.dwell > 1)
        effort = Effort.limited(timeout, max_nodes)
        if self._search is None:
            self._search = Search(self._window, self._problem, self._centre)
        if self._new_guide is not None:
            self._search.guide(self._new_guide)
            self._new_guide = None
        fit, refuted = self._search.run(effort, outliers)
        verdict: Verdict = "yes" if fit.missed <= outliers else "no" if refuted else "unknown"
        return Result(
            verdict,
            fit.matrices.copy(),
            fit.labels.copy(),
            effort.nodes,
            effort.centres,
            effort.fallbacks,
            self._problem,
            outliers,
            refuted.certificate if refuted else None,
        )

    def _fix_shape(self, outputs: int, columns: int) -> None:
        if self._shape is None:
            self._problem.tube(0, outputs)
            if (entries := self._problem.modes * outputs * columns) > MAX_ENTRIES:
                raise RenoError(
                    f"modes × y columns × x columns must be at most {MAX_ENTRIES:,}, "
                    f"not {entries:,}"
                )
            if self._centre == "ellipsoid":
                conic_solver(columns)
            self._shape = (outputs, columns)
        elif self._shape != (outputs, columns):
            raise RenoError(
                f"this solver has {self._shape[0]} y columns and {self._shape[1]} x columns, "
                f"not {outputs} and {columns}"
            )

    def _checked_hints(self, labels: ArrayLike | None, count: int) -> Ints:
        if labels is None:
            return np.full(count, NO_HINT, np.int64)
        given, modes = finite_array("labels", labels), self._problem.modes
        if given.shape != (count,):
            raise RenoError(f"labels must have shape ({count},), not {given.shape}")
        if ((given < LEFT_OUT) | (given >= modes) | (given % 1 != 0)).any():
            raise RenoError(f"labels must be whole numbers from -1 to {modes - 1}")
        return given.astype(np.int64)


@cache
def compile_kernels(with_dwell: bool = False) -> None:
    """Compile the solver's loops now, or load them from numba's cache. `solve` does it unasked."""
    problem = Problem.checked(1, (0, 0), 1, 2, 1, 1 + with_dwell)
    window = Window(2)
    window.append(np.ones((2, 1)), np.array([[-9.0], [9.0]]), np.full(2, NO_HINT, np.int64))
    Search(window, problem, CENTRES[0]).run(Effort(), 0)
