"""Chooses how many steps to average over, and tells whether the input gains are real.

A gain that noise or feedback has made changes with the time scale, and a real one does not.
"""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.dynamics.matrices import UNSHRUNK, ModeFits
from reno_ros.switched.regression import Regression, inverse

import os

E = lambda k, v: eval(os.environ.get(k, repr(v)))
# The time scales go up by this factor, from the first of these seconds to the second.
_FACTOR = 3
_SCALES = 0.002, 0.1
# Gains are real if the next scale's, and their standard error, are within this share of them.
SAME_GAINS = E("SG", 0.1)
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
        finer, slower = (fit.dynamics(fit.moments(), UNSHRUNK) for fit in fits[-2:])
        doubts = (
            lambda: slower - finer,
            lambda: fits[-2].standard_errors(UNSHRUNK),
            lambda: (fits[-2].dynamics(fits[-2].moments(is_late), UNSHRUNK) - finer),
            lambda: (fits[-1].beside_curvature() - slower)*E('CU',1),
        )
        if all(gain_gap(fits[-1], finer, doubt(), is_common) < SAME_GAINS for doubt in doubts):
            return Scales(fits[-2:], True)
    return Scales(plain[:3] + fits[:2], False)


def gain_gap(fits: ModeFits, dynamics: Floats, change: Floats, modes: Bools) -> float:
    """Return the largest change of an input's gains in these modes, as a share of its largest."""
    inputs, scale = (
        np.s_[..., fits.regression.pairs.states : -1],
        inverse(fits.change_spread)[:, None],
    )
    sizes, gaps = (
        np.linalg.norm(each[modes][inputs] * scale, axis=1).max(axis=0)
        for each in (dynamics, change)
    )
    return float((gaps / (sizes + 1e-300)).max(initial=0))
