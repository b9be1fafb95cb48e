"""Chooses how many steps to average over, and tells whether the input gains are real.

A gain that noise or feedback has made changes with the time scale, and a real one does not.
"""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.dynamics.matrices import UNSHRUNK, ModeFits
from reno_ros.switched.regression import Regression, inverse

# The time scales go up by this factor, from the first of these seconds to the second.
_FACTOR = 3
_SCALES = 0.002, 0.1
# Gains are real if their standard error is within this share of them, and so is their change at
# the next scale, in the later half of the data, and beside terms for curvature.
SAME_GAINS = 0.1
# A rarer mode, such as the moment of an impact, has too few steps to judge.
_LEAST_SHARE = 0.1
_ROWS_A_COLUMN = 5


class Scales(NamedTuple):
    """The fits to choose from, and whether their gains are real."""

    fits: list[ModeFits]
    are_real: bool


def scales(regression: Regression, labels: Ints, modes: int, keep: Bools, dt: float) -> Scales:
    """Return the finest fit whose gains the next one confirms, or else all of them."""
    count, columns = regression.regressors.shape
    longest = min(max(_SCALES[1] / dt, _FACTOR), count / (_ROWS_A_COLUMN * modes * columns))
    stride = int(max(1, min(round(_SCALES[0] / dt), longest)))
    plain = [ModeFits(regression, labels, modes, stride, keep)]
    has_inputs = columns > regression.pairs.states + 1
    is_common = np.bincount(labels, minlength=modes) >= min(_LEAST_SHARE, 1 / modes) * count
    is_late = np.arange(count) >= count // 2
    fits = [plain[0].robust()] if has_inputs else []
    while (stride := stride * _FACTOR) <= longest and (has_inputs or len(plain) < 3):
        plain.append(ModeFits(regression, labels, modes, stride, keep))
        if not has_inputs:
            continue
        fits.append(plain[-1].robust())
        if _confirms(fits[-2], fits[-1], is_common, is_late):
            return Scales(fits[-2:], True)
    return Scales(plain[:3] + fits[:2], False)


def _confirms(fine: ModeFits, slow: ModeFits, modes: Bools, is_late: Bools) -> bool:
    gains, slower = (fit.dynamics(fit.moments(), UNSHRUNK) for fit in (fine, slow))

    def is_small(change: Floats) -> bool:
        # A stiff contact hides part of an input's effect, so one mode must show it more surely.
        gaps = _gain_gaps(slow, gains, change, modes)
        return bool((gaps.min(axis=0) < SAME_GAINS).all() and (gaps < 2 * SAME_GAINS).all())

    # Half of the data scatters further than all of it does.
    return (
        is_small(slower - gains)
        and is_small((fine.dynamics(fine.moments(is_late), UNSHRUNK) - gains) / 2**0.5)
        and is_small(fine.standard_errors(UNSHRUNK))
        and is_small(slow.beside_curvature() - slower)
    )


def _gain_gaps(fits: ModeFits, dynamics: Floats, change: Floats, modes: Bools) -> Floats:
    """Return the change of each input's gains in each of these modes, as a share of its largest."""
    inputs, scale = (
        np.s_[..., fits.regression.pairs.states : -1],
        inverse(fits.change_spread)[:, None],
    )
    sizes, gaps = (
        np.linalg.norm(each[modes][inputs] * scale, axis=1) for each in (dynamics, change)
    )
    shares: Floats = gaps / (sizes.max(axis=0) + 1e-300)
    return shares
