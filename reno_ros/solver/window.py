"""The live samples. Each keeps its number, counted from the first ever added."""

import numpy as np

from reno_ros.arrays import Floats, Ints

NO_HINT = -2


def evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    """Return `most` of the rows, from the first to the last, or all if there are no more."""
    if len(rows) <= most:
        return rows
    return rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]


class Window:
    """The newest `capacity` samples, as contiguous arrays whose row 0 is sample `first`."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.first = 0
        self.x: Floats = np.empty((0, 0))
        self.y: Floats = np.empty((0, 0))
        self.hints: Ints = np.empty(0, np.int64)
        self._buffers: list[np.ndarray] = []
        self._stop = 0

    def __len__(self) -> int:
        return len(self.x)

    @property
    def end(self) -> int:
        """The number that the next sample will get."""
        return self.first + len(self.x)

    def append(self, x: Floats, y: Floats, hints: Ints) -> None:
        """Add samples. The first batch is kept by reference, and never written to."""
        total = len(self.x) + len(x)
        live = min(total, self.capacity)
        if len(x) > live:
            x, y, hints = x[-live:], y[-live:], hints[-live:]
        if self._buffers and self._stop + len(x) > len(self._buffers[0]):
            self._reallocate(live - len(x), 2 * live)
        start, stop = self._stop, self._stop + len(x)
        if self._buffers:
            all_x, all_y, all_hints = self._buffers
            all_x[start:stop], all_y[start:stop], all_hints[start:stop] = x, y, hints
        else:
            all_x, all_y, all_hints = self._buffers = [x, y, hints]
        self._stop, rows = stop, slice(stop - live, stop)
        self.first += total - live
        self.x, self.y, self.hints = all_x[rows], all_y[rows], all_hints[rows]

    def _reallocate(self, kept: int, size: int) -> None:
        for position, old in enumerate(self._buffers):
            new = np.empty((size, *old.shape[1:]), old.dtype)
            new[:kept] = old[self._stop - kept : self._stop]
            self._buffers[position] = new
        self._stop = kept
