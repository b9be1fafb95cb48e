"""The live samples. Each keeps its number, counted from the first ever added."""

import numpy as np

from reno_ros.arrays import Floats, Ints

NO_HINT = -2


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
        end = self.end + len(x)
        live = min(len(self) + len(x), self.capacity)
        batch: list[np.ndarray] = [part[-live:] for part in (x, y, hints)]
        count = len(batch[0])
        if not self._buffers:
            self._buffers = batch
        else:
            if self._stop + count > len(self._buffers[0]):
                self._reallocate(live - count, 2 * live)
            for buffer, part in zip(self._buffers, batch, strict=True):
                buffer[self._stop : self._stop + count] = part
        self._stop += count
        self.first = end - live
        rows = slice(self._stop - live, self._stop)
        self.x, self.y, self.hints = (buffer[rows] for buffer in self._buffers)

    def _reallocate(self, kept: int, size: int) -> None:
        for position, old in enumerate(self._buffers):
            new = np.empty((size, *old.shape[1:]), old.dtype)
            new[:kept] = old[self._stop - kept : self._stop]
            self._buffers[position] = new
        self._stop = kept
