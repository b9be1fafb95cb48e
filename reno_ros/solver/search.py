"""Shares the effort between a tree that follows a proposal and one that seeks a refutation."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.certificate import Witnessed, witnessed
from reno_ros.solver.coverage import Coverage, Fit
from reno_ros.solver.effort import Effort
from reno_ros.solver.problem import LEFT_OUT, Problem
from reno_ros.solver.proposal import Proposer
from reno_ros.solver.tree import Tree
from reno_ros.solver.window import Window

# Dead ends that the guided tree may meet in a turn, for each mode.
_FINDER_DEAD_ENDS = 4
# Proposals that are made before the unguided tree starts, whose nodes each cost a full pass.
_HEAD_START = 4
# The unguided tree's turn grows by this much each round, from nothing up to a cap.
_PROVER_GROWTH = 1.5
_LONGEST_TURN = 256
# Past this many leaves a refutation is out of reach, so the unguided tree gets token turns.
_REACHABLE_LEAVES = 1e6
# A proposal that leaves more than this share far from every mode is not worth a tree.
_GROSS_SHARE = 0.02


class Search:
    """The state that lasts between calls: both trees, the last answer and a standing "no"."""

    def __init__(self, window: Window, problem: Problem, centre: str) -> None:
        self._window, self._problem, self._centre = window, problem, centre
        self._coverage = Coverage(window, problem)
        self._proposer: Proposer | None = Proposer(self._coverage, problem.modes)
        self._prover = Tree(self._coverage, problem, centre)
        self._finder: Tree | None = None
        self._answer: Floats | None = None
        self._proposal: Floats | None = None
        # This call's proposal with the least share of samples far from every mode, and that share.
        self._closest: tuple[Floats | None, float] = (None, math.inf)
        self._refuted: Witnessed | None = None
        self._rounds = 0

    def guide(self, matrices: Floats) -> None:
        """Follow the caller's proposal from now on, and make none."""
        self._proposer = None
        self._coverage.forget()
        self._follow(matrices)
        self._answer = self._boxed(matrices)

    def run(self, effort: Effort, outliers: int) -> tuple[Fit, Witnessed | None]:
        """Return the best fit found, and the refutation if there is one."""
        coverage = self._coverage
        coverage.best, self._closest = None, (None, math.inf)
        if self._refuted and not self._refuted.holds(self._window.first, outliers):
            self._refuted = None
        if self._answer is None or coverage.measure(self._answer).missed > outliers:
            if not self._refuted:
                self._take_turns(effort, outliers)
            if coverage.best is None or coverage.best.missed > outliers:
                self._measure_unfinished()
        assert coverage.best is not None
        self._answer = coverage.best.matrices
        if coverage.best.missed <= outliers:
            self._rounds = 0
            return coverage.best, None
        return coverage.best, self._refuted

    def _take_turns(self, effort: Effort, outliers: int) -> None:
        is_reachable = _refutation_leaves(self._problem, self._window, outliers) < _REACHABLE_LEAVES
        prover = self._prover
        prover.resume(outliers)
        if self._finder:
            self._finder.resume(outliers)
        if self._proposer:
            self._proposal = self._answer
        is_proving = self._proposer is not None or is_reachable
        while not effort.is_spent:
            if self._proposer and (self._rounds or not self._finder):
                self._propose(self._proposer, effort, outliers)
            self._rounds += 1
            if self._finder:
                patience = max(_FINDER_DEAD_ENDS * self._problem.modes, self._rounds)
                if self._finder.search(effort, patience) or self._is_refuted(
                    self._finder, outliers
                ):
                    return
                if self._finder.path.refutation and not self._proposer:
                    return
            if is_proving and (self._rounds >= _HEAD_START or not self._proposer):
                best = self._coverage.best
                turn = _PROVER_GROWTH ** min(self._rounds - 1, 64) if is_reachable else 1
                fit = prover.search(effort, min(turn, _LONGEST_TURN))
                if not self._proposer:
                    # Its modes are not the caller's, so it may refute but not answer.
                    self._coverage.best, is_proving = best, fit is None
                elif fit:
                    self._follow(fit.matrices)
                    return
                if self._is_refuted(prover, outliers):
                    return
                if prover.path.refutation and self._proposer and self._rounds > _LONGEST_TURN:
                    return

    def _propose(self, proposer: Proposer, effort: Effort, outliers: int) -> None:
        best = self._coverage.best
        missed = np.flatnonzero(best.labels == LEFT_OUT) if best else np.empty(0, np.int64)
        self._proposal = proposer.improved(self._proposal, missed, effort)
        self._finder = None
        gross = proposer.gross_share(self._proposal)
        if gross < self._closest[1]:
            self._closest = (self._proposal, gross)
        if effort.seconds_left and gross <= _GROSS_SHARE + 2 * outliers / len(self._window):
            self._proposal = proposer.sharpened(self._proposal)
            self._follow(self._proposal).resume(outliers)

    def _follow(self, matrices: Floats) -> Tree:
        self._finder = Tree(self._coverage, self._problem, self._centre, matrices)
        return self._finder

    def _is_refuted(self, tree: Tree, outliers: int) -> bool:
        refutation = tree.path.refutation
        if refutation and refutation.proof is not None:
            self._refuted = witnessed(refutation.proof, self._window, self._problem, outliers)
        return self._refuted is not None

    def _measure_unfinished(self) -> None:
        """Let the work in progress compete for the best fit so far."""
        if self._finder:
            self._coverage.measure(self._finder.path.matrices)
        if self._proposer:
            closest = self._closest[0]
            if closest is None:
                self._coverage.measure(self._prover.path.matrices)
            else:
                self._coverage.measure(self._boxed(self._proposer.sharpened(closest)))

    def _boxed(self, matrices: Floats) -> Floats:
        return np.clip(matrices, -self._problem.gamma, self._problem.gamma)


def _refutation_leaves(problem: Problem, window: Window, outliers: int) -> float:
    """Estimate the ways to deal samples until every mode is pinned and the budget is spent."""
    modes, columns = problem.modes, window.x.shape[1]
    pinning = columns if outliers else math.ceil(columns / (problem.dwell // 2 + 1))
    ways = math.lgamma(modes * pinning + outliers + 1) - math.lgamma(outliers + 1)
    return math.exp(min(ways - modes * math.lgamma(pinning + 1) - math.lgamma(modes + 1), 700))
