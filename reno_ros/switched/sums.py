"""The fits' compiled loops over C-ordered rows. numpy is slow on tables this narrow."""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats

# Rows that are weighted at a time, so that they stay in the cache.
_CHUNK = 128
# Rows whose length is a power of two would all compete for the same cache sets.
_PADDING = 8


@njit(cache=True, nogil=True)
def add_to_rows(rows: Floats, offsets: Floats) -> None:
    """Add in place."""
    for row in range(len(rows)):
        for i in range(len(offsets)):
            rows[row, i] += offsets[i]


@njit(cache=True, nogil=True)
def column_moments(rows: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and deviation."""
    count, columns = rows.shape
    sums, squares = np.zeros(columns), np.zeros(columns)
    for row in range(count):
        for i in range(columns):
            sums[i] += rows[row, i] - rows[0, i]
    mean = rows[0] + sums / count
    for row in range(count):
        for i in range(columns):
            squares[i] += (rows[row, i] - mean[i]) ** 2
    return mean, np.sqrt(squares / count)


@njit(cache=True, nogil=True)
def standardised(points: Floats, mean: Floats, scale: Floats) -> Floats:
    """Return (points − mean) · scale, with a last column of ones."""
    columns = np.empty((len(points), len(mean) + 1))
    for row in range(len(points)):
        for i in range(len(mean)):
            columns[row, i] = (points[row, i] - mean[i]) * scale[i]
        columns[row, -1] = 1.0
    return columns


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def weighted_gram(rows: Floats, weights: Floats) -> Floats:
    """Return the weighted Gram matrix. A row of weight 0 costs nothing."""
    width = rows.shape[1]
    even = width + width % 2
    upper, chunk, filled = np.zeros((even, even)), np.zeros((even, _CHUNK + _PADDING)), 0
    for row in range(len(weights)):
        if weights[row] > 0:
            root = np.sqrt(weights[row])
            for i in range(width):
                chunk[i, filled] = rows[row, i] * root
            filled += 1
        if filled == _CHUNK or row == len(weights) - 1:
            # Two rows by two, which halves the loads.
            for i in range(0, width, 2):
                for j in range(i, width, 2):
                    a = b = c = d = 0.0
                    for k in range(filled):
                        a += chunk[i, k] * chunk[j, k]
                        b += chunk[i, k] * chunk[j + 1, k]
                        c += chunk[i + 1, k] * chunk[j, k]
                        d += chunk[i + 1, k] * chunk[j + 1, k]
                    upper[i, j] += a
                    upper[i, j + 1] += b
                    upper[i + 1, j] += c
                    upper[i + 1, j + 1] += d
            filled = 0
    gram = np.zeros((width, width))
    for i in range(width):
        for j in range(i, width):
            gram[i, j] = gram[j, i] = upper[i, j]
    return gram
