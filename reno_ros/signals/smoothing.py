"""Slows a fast stream down, so that motion stands out from sensor noise at any sample rate.

A linear equation between columns still holds after all of them have passed one linear filter.
"""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints


class Decimator:
    """Keeps about one row in `stride` of each run, as a mean over 3 · stride rows about it.

    The weights are a quadratic B-spline, which also tames the noise of a second difference.
    `centres` are the rows kept, `starts` marks their runs, and `owners` gives each row's nearest.
    """

    def __init__(self, starts: Bools, stride: int) -> None:
        firsts = np.flatnonzero(starts | (np.arange(len(starts)) == 0))
        lengths = np.diff(firsts, append=len(starts))
        places = np.arange(len(starts)) - np.repeat(firsts, lengths)
        opens = places % stride == 0
        heads = np.flatnonzero(opens)
        self.stride, self.starts, self.owners = stride, places[heads] == 0, np.cumsum(opens) - 1
        self._runs = np.c_[firsts, firsts + lengths][np.cumsum(self.starts) - 1]
        self.centres = np.minimum(heads + (stride - 1) // 2, self._runs[:, 1] - 1)
        box = np.ones(stride)
        self._weights = np.convolve(np.convolve(box, box), box)
        self._firsts = heads - (stride - 1)

    @property
    def is_whole(self) -> Bools:
        """Whether each mean has all its rows. Near the end of a run it is noisier."""
        stops = self._firsts + len(self._weights)
        return (self._firsts >= self._runs[:, 0]) & (stops <= self._runs[:, 1])

    def __call__(self, table: Floats, delay: float = 0.0) -> Floats:
        """Filter a table that has a row for each of `starts`, as it was `delay` rows earlier."""
        whole, part = int(delay), delay % 1
        weights = np.convolve(self._weights, [part, 1 - part])
        rows = np.require(table, requirements=["C", "W"])
        return _filtered(rows, weights, self._firsts - whole - 1, self._runs)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _filtered(table: Floats, weights: Floats, firsts: Ints, runs: Ints) -> Floats:
    means, total = np.zeros((len(firsts), table.shape[1])), weights.sum()
    for kept in range(len(firsts)):
        for tap in range(len(weights)):
            row = min(max(firsts[kept] + tap, runs[kept, 0]), runs[kept, 1] - 1)
            weight = weights[tap] / total
            for column in range(table.shape[1]):
                means[kept, column] += weight * table[row, column]
    return means
