"""Which sample to branch on, and in what order to try its choices. Neither affects a verdict."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.coverage import Coverage, Fit
from reno_ros.solver.dwell import block_length
from reno_ros.solver.path import Path
from reno_ros.solver.problem import LEFT_OUT
from reno_ros.solver.proof import Choice
from reno_ros.solver.window import evenly_spaced

# A miss by up to this many tube widths is a fit to be repaired; a larger one is a stranger.
MILD_MISFIT = 3.0
# Missed samples that are watched between full passes, so that a node's cost is free of N.
_SUSPECTS = 64
# Missed samples that are ranked after a full pass. The worst of so many is bad enough.
_RANKED = 4096


class Brancher:
    """The heuristics of one tree."""

    def __init__(
        self, coverage: Coverage, path: Path, anchors: Floats | None, dwell: int, outliers: int
    ) -> None:
        self._coverage, self._path, self._anchors = coverage, path, anchors
        self._dwell, self.outliers = dwell, outliers
        self._suspects: Ints = np.empty(0, np.int64)

    def forget(self) -> None:
        """Drop the watched samples, because the window has moved."""
        self._suspects = self._suspects[:0]

    def next_row(self) -> int | Fit | None:
        """Return the row to branch on, or the fit if it is a "yes", or None if rounding blocks."""
        coverage, path = self._coverage, self._path
        misfits = coverage.nearest(path.matrices, self._suspects)[1]
        row = self._worst_kept(self._suspects[misfits > 1], misfits[misfits > 1])
        if row is not None:
            return row
        fit = coverage.measure(path.matrices, path.assignments if self._dwell > 1 else ())
        if fit.missed <= self.outliers:
            return fit
        rows = evenly_spaced(np.flatnonzero(fit.labels == LEFT_OUT), 2 * self.outliers + _RANKED)
        self._suspects = evenly_spaced(rows, 2 * self.outliers + _SUSPECTS)
        return self._worst_kept(rows, coverage.nearest(path.matrices, rows)[1])

    def _worst_kept(self, rows: Ints, misfits: Floats) -> int | None:
        """Return the worst of the missed rows once the grossest have used up the outlier budget."""
        window, path = self._coverage.window, self._path
        spare = self.outliers - len(path.members[LEFT_OUT])
        is_last = window.hints[rows] != LEFT_OUT if spare else np.zeros(len(rows))
        for row in rows[np.lexsort((-misfits, is_last))].tolist():
            if row + window.first not in path.owners:
                if not spare:
                    return row
                spare -= 1
        return None

    def choices(self, row: int) -> list[Choice]:
        """Return all that can happen to a sample, up to renaming unused modes, likeliest first."""
        window = self._coverage.window
        sample = row + window.first
        blocks = [(sample, sample + 1)]
        if self._dwell > 1 and not self.outliers:
            length = block_length(self._dwell)
            before = (max(sample + 1 - length, window.first), sample + 1)
            after = (sample, min(sample + length, window.end))
            if blocks[0] not in (before, after):
                blocks = [before, after]
        ranked = [entry for block in blocks for entry in self._ranked(*block, row)]
        if self.outliers:
            tier = -2 if window.hints[row] == LEFT_OUT else 2
            ranked.append((tier, 0.0, Choice(sample, sample + 1, LEFT_OUT)))
        return [choice for *_, choice in sorted(ranked)]

    def _ranked(self, start: int, stop: int, row: int) -> list[tuple[int, float, Choice]]:
        """Rank the hinted mode, then near ones, then those with room to move, then the rest."""
        coverage, path = self._coverage, self._path
        window = coverage.window
        rows = np.arange(start - window.first, stop - window.first)
        misfits = coverage.misfits(path.matrices, rows)
        if self._anchors is not None:
            misfits = np.minimum(misfits, coverage.misfits(self._anchors, rows))
        ranked, unused = [], []
        for mode, misfit in enumerate(misfits.max(axis=0).tolist()):
            is_loose = len(path.members[mode]) < window.x.shape[1]
            tier = 0 if misfit <= MILD_MISFIT else 1 if is_loose else 3
            entry = (-1 if mode == window.hints[row] else tier, misfit, Choice(start, stop, mode))
            if path.members[mode]:
                ranked.append(entry)
            else:
                unused.append(entry)
        return ranked + sorted(unused)[:1]
