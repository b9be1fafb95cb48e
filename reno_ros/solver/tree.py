"""The complete depth-first search, which can stop and resume while samples come and go."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.branching import Brancher
from reno_ros.solver.centres.recentre import recentre
from reno_ros.solver.centres.slabs import Empty, Slabs
from reno_ros.solver.coverage import Coverage, Fit
from reno_ros.solver.dwell import can_dwell
from reno_ros.solver.effort import Effort
from reno_ros.solver.guide import Survey
from reno_ros.solver.path import Branch, Path
from reno_ros.solver.problem import LEFT_OUT, Problem
from reno_ros.solver.proof import OVER_BUDGET, TOO_BRIEF, Choice, FarkasLeaf, Refutation

# A seat has this misfit at most, so that seats alone never force a mode to move.
_SEAT_MISFIT = 0.8


class Tree:
    """One search tree. With `anchors` (modes, d, p), its centres are their projections."""

    def __init__(
        self, coverage: Coverage, problem: Problem, centre: str, anchors: Floats | None = None
    ) -> None:
        self._coverage, self._window = coverage, coverage.window
        self._problem, self._centre, self._anchors = problem, centre, anchors
        outputs = self._window.y.shape[1]
        self._inner, self._outer = problem.tube(0, outputs), problem.tube(1, outputs)
        self._restart(0)

    def _restart(self, outliers: int) -> None:
        problem, window = self._problem, self._window
        start = np.zeros((problem.modes, window.y.shape[1], window.x.shape[1]))
        if self._anchors is not None:
            start = np.clip(self._anchors, -problem.gamma, problem.gamma)
        self.path = Path(start)
        self._brancher = Brancher(self._coverage, self.path, self._anchors, problem.dwell, outliers)
        self._metrics: list[Floats | None] = [None] * problem.modes
        self._first, self._oldest = window.first, math.inf

    def resume(self, outliers: int) -> None:
        """Catch up with the window and the outlier budget, keeping every choice that is live."""
        before, first = self._brancher.outliers, self._window.first
        if outliers < before or (outliers and not before):
            self._restart(outliers)
        elif outliers > before or self._oldest < first:
            self.path.reopen(first)
            branches = self.path.branches
            options = (c for branch in branches for c in (branch.choice, *branch.untried) if c)
            self._oldest = min((choice.start for choice in options), default=math.inf)
            self._brancher.outliers = outliers
            if not branches:
                self._restart(outliers)
        if first != self._first:
            self._first = first
            self._brancher.forget()

    def search(self, effort: Effort, dead_ends: float) -> Fit | None:
        """Return a "yes", or None once the tree is refuted, or the effort or `dead_ends` spent."""
        path = self.path
        while path.refutation is None and dead_ends > 0 and not effort.is_spent:
            if not path.branches or path.branches[-1].choice:
                found = self._brancher.next_row()
                if isinstance(found, Fit):
                    return found
                if found is None:
                    path.backtrack(self._undecided())
                    continue
                if not path.branches and self._anchors is not None:
                    self._seat()
                self._push(found + self._window.first, self._brancher.choices(found))
            effort.nodes += 1
            choice = path.branches[-1].untried.pop(0)
            refutation = self._try(choice, effort)
            if refutation is None:
                continue
            if refutation.proof is None and not effort.seconds_left:
                path.branches[-1].untried.insert(0, path.undo())
            else:
                dead_ends -= 1
                path.backtrack(refutation)
        return None

    def _push(self, sample: int, choices: list[Choice]) -> None:
        self._oldest = min(self._oldest, *(choice.start for choice in choices))
        self.path.branches.append(Branch(sample, choices))

    def _seat(self) -> None:
        """Start from the proposal's surest labels, as ordinary branches that can be taken back."""
        modes = self._problem.modes
        survey = Survey(self._coverage, self.path.matrices)
        self._metrics = [survey.metric(mode) for mode in range(modes)]
        if self._problem.dwell > 1:
            return
        labels = range(LEFT_OUT if self._brancher.outliers else 0, modes)
        for mode in range(modes):
            for sample in (survey.seats(mode, _SEAT_MISFIT) + self._window.first).tolist():
                self._push(sample, [Choice(sample, sample + 1, label) for label in labels])
                self.path.take(self.path.branches[-1].untried.pop(labels.index(mode)))

    def _try(self, choice: Choice, effort: Effort) -> Refutation | None:
        """Put a choice in force and re-centre its mode, or say why that cannot be done."""
        path, problem, mode = self.path, self._problem, choice.mode
        path.take(choice)
        if mode == LEFT_OUT:
            left_out = path.members[LEFT_OUT]
            is_over = len(left_out) > self._brancher.outliers
            return Refutation(OVER_BUDGET, set(left_out)) if is_over else None
        if problem.dwell > 1 and not can_dwell(path.assignments, problem.dwell):
            return self._undecided()._replace(proof=TOO_BRIEF)
        samples = np.array(path.members[mode])
        rows = samples - self._window.first
        x, y = self._window.x[rows], self._window.y[rows]
        inner = self._inner.widths(x)
        slabs = Slabs(x, y, inner, self._outer.widths(x) - inner, problem.gamma)
        anchor = None if self._anchors is None else self._anchors[mode]
        found = recentre(
            slabs, path.matrices[mode], self._centre, anchor, self._metrics[mode], effort
        )
        if found is None:
            return self._undecided()
        if isinstance(found, Empty):
            support = found.weights.nonzero()
            leaf = FarkasLeaf(mode, found.output, samples[support], found.weights[support])
            return Refutation(leaf, {path.owners[sample] for sample in leaf.samples.tolist()})
        path.move(mode, found)
        return None

    def _undecided(self) -> Refutation:
        return Refutation(None, {branch.sample for branch in self.path.branches})
