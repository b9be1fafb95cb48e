"""The fits' compiled loops over C-ordered rows. numpy is slow on tables this narrow."""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats

# A pair has no say in a mode that it belongs to with less than this probability.
_LEAST_SHARE = 1e-3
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
def weighted_gram(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Return the weighted Gram matrix of [left, right]. Of right's own block, the diagonal."""
    split, width = left.shape[1], left.shape[1] + right.shape[1]
    even = width + width % 2
    upper, chunk, filled = np.zeros((even, even)), np.zeros((even, _CHUNK + _PADDING)), 0
    for row in range(len(weights)):
        if weights[row] > 0:
            root = np.sqrt(weights[row])
            for i in range(split):
                chunk[i, filled] = left[row, i] * root
            for i in range(width - split):
                chunk[split + i, filled] = right[row, i] * root
            filled += 1
        if filled == _CHUNK or row == len(weights) - 1:
            # Two rows by two, which halves the loads.
            for i in range(0, width, 2):
                for j in range(i, width if i < split else i + 1, 2):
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
        for j in range(i, width if i < split else i + 1):
            gram[i, j] = gram[j, i] = upper[i, j]
    return gram


@njit(cache=True, nogil=True, error_model="numpy")
def fit_modes(
    regressors: Floats, residuals: Floats, shares: Floats, trust: Floats, ridge: float
) -> tuple[Floats, Floats, Floats]:
    """Return each mode's ridge regression, the sums of squares that it leaves, and its count."""
    (count, modes), columns, states = shares.shape, regressors.shape[1], residuals.shape[1]
    corrections, squares = np.empty((modes, states, columns)), np.empty((modes, states))
    counts, weights = np.empty(modes), np.empty(count)
    for mode in range(modes):
        total = 1e-9
        for row in range(count):
            total += shares[row, mode]
            has_a_say = shares[row, mode] > _LEAST_SHARE
            weights[row] = shares[row, mode] * trust[row, mode] if has_a_say else 0.0
        counts[mode], gram = total, weighted_gram(regressors, residuals, weights)
        # Gauss-Jordan elimination. With the ridge it is positive definite, and needs no pivots.
        table = gram[:columns].copy()
        for i in range(columns):
            table[i, i] += ridge
        for pivot in range(columns):
            for i in range(columns):
                factor = table[i, pivot] / table[pivot, pivot] if i != pivot else 0.0
                for j in range(pivot, columns + states):
                    table[i, j] -= factor * table[pivot, j]
        for state in range(states):
            own = columns + state
            left = gram[own, own]
            for i in range(columns):
                corrections[mode, state, i] = entry = table[i, own] / table[i, i]
                left -= entry * (gram[i, own] + ridge * entry)
            squares[mode, state] = max(left, 0.0)
    return corrections, squares, counts


@njit(cache=True, nogil=True, error_model="numpy")
def trusted_sums(places: Floats, shares: Floats, centre: Floats, precisions: Floats) -> Floats:
    """Sum 1, the offset and its square for each column, with weights that fall with the offset."""
    sums = np.zeros((3, len(centre)))
    for row in range(len(places)):
        for i in range(len(centre) if shares[row] > _LEAST_SHARE else 0):
            offset = places[row, i] - centre[i]
            weight = shares[row] / (1 + offset * offset * precisions[i])
            sums[0, i] += weight
            sums[1, i] += weight * offset
            sums[2, i] += weight * offset * offset
    return sums
