"""The compiled loops that hold samples against tubes.

A *misfit* is the largest |y[i] − A[i] x| ÷ (the tube's half-width) over the outputs i, so a
sample fits when it is at most 1. Each residual is first raised by a bound on its rounding error:
what fits here fits in whatever order a checker sums.
"""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints

ROUNDING = float(np.finfo(np.float64).eps)
# Makes 0 ÷ 0 a fit and anything else ÷ 0 a miss, in a tube of no width.
_TINY = 1e-300
# Samples that are transposed at once, so that the inner loops run across them in the cache.
# Not a power of two, whose rows would all compete for the same cache sets.
_BLOCK = 504
# Lets sums be vectorised, without the fast-math flags that assume away infinities.
kernel = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", nogil=True)


@kernel
def _transpose(table: Floats, rows: Ints, block: Floats) -> None:
    """Copy `rows` into the columns of `block`, as far as both have room."""
    for column in range(min(table.shape[1], len(block))):
        for t in range(len(rows)):
            block[column, t] = table[np.uint64(rows[t]), column]


@kernel
def _fill_worst(
    matrix: Floats, absolute: Floats, x: Floats, y: Floats, reach: Floats, sums: Floats
) -> None:
    """Write to sums[0] the misfits of transposed samples, over the outputs that `y` has."""
    count, last = len(reach), matrix.shape[1] - 1
    rounding = ROUNDING * (last + 3)
    for t in range(count):
        sums[0, t] = 0.0
    for output in range(len(y)):
        for t in range(count):
            sums[1, t], sums[2, t] = 0.0, 0.0
        # Columns go four at a time, which quarters the stores. Beyond the last, x is zero.
        for k in range(0, last + 1, 4):
            a, b = matrix[output, k], matrix[output, min(k + 1, last)]
            c, d = matrix[output, min(k + 2, last)], matrix[output, min(k + 3, last)]
            for t in range(count):
                u, v, w, z = a * x[k, t], b * x[k + 1, t], c * x[k + 2, t], d * x[k + 3, t]
                sums[1, t] += u + v + w + z
                sums[2, t] += abs(u) + abs(v) + abs(w) + abs(z)
        floor = absolute[output] + _TINY
        for t in range(count):
            misfit = (abs(y[output, t] - sums[1, t]) + rounding * sums[2, t]) / (reach[t] + floor)
            sums[0, t] = misfit if misfit > sums[0, t] else sums[0, t]


@kernel
def fill_misfits(
    x: Floats,
    y: Floats,
    hints: Ints,
    rows: Ints,
    matrices: Floats,
    relative: float,
    absolute: Floats,
    cutoff: float,
    labels: Ints,
    chosen: Floats,
    table: Floats,
) -> None:
    """For each of `rows`, write its hinted mode if that fits, else its nearest, and that misfit.

    A `table` (rows, modes) that is not empty gets the misfit in every mode. A misfit above
    `cutoff` may be understated, because the first output alone is enough to dismiss a mode.
    """
    modes, outputs, columns = matrices.shape
    size = min(len(rows), _BLOCK)
    all_x, first_y = np.zeros((columns + 3, size)), np.zeros((1, size))
    near_x, near_y = np.zeros((columns + 3, size)), np.zeros((outputs, size))
    worst, sums, reaches = np.zeros((modes, size)), np.zeros((3, size)), np.zeros((2, size))
    near, near_rows = rows[:size].copy(), rows[:size].copy()
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        count = len(block)
        _transpose(x, block, all_x)
        _transpose(y, block, first_y)
        reach, near_reach = reaches[0, :count], reaches[1]
        for column in range(columns):
            for t in range(count):
                width = relative * abs(all_x[column, t])
                reach[t] = width if column == 0 or width > reach[t] else reach[t]
        for mode in range(modes):
            _fill_worst(matrices[mode], absolute, all_x, first_y, reach, sums)
            kept = 0
            for t in range(count):
                worst[mode, t] = sums[0, t]
                near[kept], near_rows[kept], near_reach[kept] = t, block[t], reach[t]
                kept += sums[0, t] <= cutoff
            _transpose(x, near_rows[:kept], near_x)
            _transpose(y, near_rows[:kept], near_y)
            _fill_worst(matrices[mode], absolute, near_x, near_y, near_reach[:kept], sums)
            for t in range(kept):
                worst[mode, near[t]] = sums[0, t]
        for t in range(count):
            label, least = 0, worst[0, t]
            for mode in range(1, modes):
                is_nearer = worst[mode, t] < least
                label, least = mode if is_nearer else label, worst[mode, t] if is_nearer else least
            hint = hints[block[t]]
            if hint >= 0 and worst[hint, t] <= 1:
                label, least = hint, worst[hint, t]
            labels[start + t], chosen[start + t] = label, least
        for t in range(count if len(table) else 0):
            for mode in range(modes):
                table[start + t, mode] = worst[mode, t]
