"""Which samples a set of matrices explains, retesting only what has changed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.dwell import cheapest_labels
from reno_ros.solver.kernels import fill_misfits
from reno_ros.solver.problem import LEFT_OUT, Problem
from reno_ros.solver.proof import Choice
from reno_ros.solver.window import Window

# A hair inside the "yes" tube, so that the rounding of the tube's own width cannot matter.
FIT_SHARE = 1 - 1e-9
_NO_TABLE = np.empty((0, 0))


class Fit(NamedTuple):
    """Matrices, and the label of each sample from number `first` on."""

    matrices: Floats
    labels: Ints
    first: int
    missed: int


class Coverage:
    """Measures matrices against the window, and remembers the best that it has seen."""

    def __init__(self, window: Window, problem: Problem) -> None:
        self.window = window
        self.tube = problem.tube(FIT_SHARE, window.y.shape[1])
        self.best: Fit | None = None
        self._dwell = problem.dwell
        self._last: Fit | None = None

    def nearest(
        self, matrices: Floats, rows: Ints, cutoff: float = np.inf, table: Floats = _NO_TABLE
    ) -> tuple[Ints, Floats]:
        """Return the best mode and its misfit for each of `rows`, exact up to `cutoff`."""
        window, tube = self.window, self.tube
        labels, misfits = np.empty(len(rows), np.int64), np.empty(len(rows))
        fill_misfits(
            window.x, window.y, window.hints, rows, matrices, tube.relative, tube.absolute,
            cutoff, labels, misfits, table,
        )  # fmt: skip
        return labels, misfits

    def misfits(self, matrices: Floats, rows: Ints, cutoff: float = np.inf) -> Floats:
        """Return the misfit of each of the window's `rows` in each mode, exact up to `cutoff`."""
        table = np.empty((len(rows), len(matrices)))
        self.nearest(matrices, rows, cutoff, table)
        return table

    def measure(self, matrices: Floats, choices: Sequence[Choice] = ()) -> Fit:
        """Label every live sample. Under a dwell time, the labels agree with `choices`."""
        last = self._last
        if self._dwell > 1:
            labels = self._dwelling(matrices, choices)
            missed = _count_missed(labels)
        elif last is None:
            labels = self._labels(matrices, np.arange(len(self.window)))
            missed = _count_missed(labels)
        else:
            labels, missed = self._relabelled(matrices, last)
        self._last = fit = Fit(matrices.copy(), labels, self.window.first, missed)
        if self.best is None or missed < self.best.missed:
            self.best = fit
        return fit

    def forget(self) -> None:
        """Label every sample afresh next time."""
        self._last = self.best = None

    def _labels(self, matrices: Floats, rows: Ints) -> Ints:
        labels, misfits = self.nearest(matrices, rows, cutoff=1.0)
        labels[misfits > 1] = LEFT_OUT
        return labels

    def _relabelled(self, matrices: Floats, last: Fit) -> tuple[Ints, int]:
        """Return the labels and how many are missed, testing only new and stale samples."""
        expired = self.window.first - last.first
        known = last.labels[expired:]
        fresh = self._labels(matrices, np.arange(len(known), len(self.window)))
        labels = np.concatenate([known, fresh])
        if matrices.tobytes() == last.matrices.tobytes():
            still_missed = last.missed and last.missed - _count_missed(last.labels[:expired])
            return labels, still_missed + _count_missed(fresh)
        # The extra entry is the one that LEFT_OUT indexes.
        is_stale = np.append((matrices != last.matrices).any(axis=(1, 2)), True)
        rows = np.flatnonzero(is_stale[known])
        labels[rows] = self._labels(matrices, rows)
        return labels, _count_missed(labels)

    def _dwelling(self, matrices: Floats, choices: Sequence[Choice]) -> Ints:
        count, first = len(self.window), self.window.first
        rows = np.arange(count)
        misfits = self.misfits(matrices, rows, cutoff=1.0)
        # One miss outweighs all closeness of fit, and one broken choice outweighs all misses.
        costs = np.where(misfits <= 1, misfits / (2 * count), 1.0)
        for start, stop, mode in choices:
            costs[start - first : stop - first, np.arange(len(matrices)) != mode] = count + 1
        labels = cheapest_labels(costs, self._dwell)
        return np.where(misfits[rows, labels] <= 1, labels, LEFT_OUT)


def _count_missed(labels: Ints) -> int:
    return int(np.count_nonzero(labels == LEFT_OUT))
