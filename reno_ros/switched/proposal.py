"""The statistical proposal: how many modes there are, where, and which are one contact state."""

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.ladder import grow, likeliest, shrink, single
from reno_ros.switched.mixture import SHARP, SOFT, MixtureFitter
from reno_ros.switched.regression import Regression


def propose(regression: Regression, modes: int) -> tuple[ModeFilter, Ints]:
    """Return a filter, and each of its modes' contact state."""
    fitter = MixtureFitter(regression, SHARP)
    one = single(fitter)
    two = grow(fitter, one)
    ratio = (two.variance / (one.variance + 1e-300))[one.variance > 0].min(initial=1)
    if modes == 1 or (not modes and ratio > 0.95):
        return one.filter, np.zeros(1, np.int64)
    if ratio > 0.46:
        fitter = MixtureFitter(regression, SOFT)
        two = grow(fitter, single(fitter))
    while two.modes < modes:
        two = grow(fitter, two)
    two = likeliest([two, shrink(fitter, grow(fitter, two))])
    return two.filter, np.arange(two.modes)
