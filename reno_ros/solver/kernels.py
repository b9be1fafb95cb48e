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
# Lets sums be vectorised, without the fast-math flags that assume away infinities.
kernel = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", nogil=True)


@kernel
def _reach(x: Floats, sample: int, relative: float) -> float:
    largest = 0.0
    for column in range(x.shape[1]):
        size = abs(x[sample, column])
        largest = size if size > largest else largest
    return relative * largest + _TINY


@kernel
def _misfit(
    x: Floats,
    y: Floats,
    sample: int,
    matrices: Floats,
    mode: int,
    reach: float,
    absolute: Floats,
    cutoff: float,
) -> float:
    """Return the misfit, or any value above `cutoff` once it is known to exceed that."""
    worst = 0.0
    rounding = ROUNDING * (x.shape[1] + 2)
    for output in range(y.shape[1]):
        predicted, magnitude = 0.0, 0.0
        for column in range(x.shape[1]):
            term = matrices[mode, output, column] * x[sample, column]
            predicted += term
            magnitude += abs(term)
        error = abs(y[sample, output] - predicted) + rounding * magnitude
        misfit = error / (reach + absolute[output])
        worst = misfit if misfit > worst else worst
        if worst > cutoff:
            break
    return worst


@kernel
def fill_nearest(
    x: Floats,
    y: Floats,
    hints: Ints,
    rows: Ints,
    matrices: Floats,
    relative: float,
    absolute: Floats,
    labels: Ints,
    misfits: Floats,
) -> None:
    """For each of `rows`, write its hinted mode if that fits, else its nearest, and the misfit."""
    modes = len(matrices)
    label = 0
    for position in range(len(rows)):
        sample = rows[position]
        reach = _reach(x, sample, relative)
        is_hinted = hints[sample] >= 0
        mode = hints[sample] if is_hinted else label
        # A mode that fits is found after about one output of each other; only a miss needs more.
        cutoff = 1.0
        while True:
            best = np.inf
            for tried in range(modes):
                misfit = _misfit(x, y, sample, matrices, mode, reach, absolute, cutoff)
                if misfit <= cutoff and misfit < best:
                    best, cutoff, label = misfit, misfit, mode
                    if is_hinted and tried == 0 and best <= 1.0:
                        break
                mode = mode + 1 if mode + 1 < modes else 0
            if best <= cutoff:
                break
            cutoff = np.inf
        labels[position], misfits[position] = label, best


@kernel
def fill_misfits(
    x: Floats,
    y: Floats,
    rows: Ints,
    matrices: Floats,
    relative: float,
    absolute: Floats,
    misfits: Floats,
) -> None:
    """Write the misfit of each of `rows` in each mode, as (rows, modes)."""
    for position in range(len(rows)):
        sample = rows[position]
        reach = _reach(x, sample, relative)
        for mode in range(len(matrices)):
            misfits[position, mode] = _misfit(x, y, sample, matrices, mode, reach, absolute, np.inf)
