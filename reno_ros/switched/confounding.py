"""Finds input gains that fit the data, and yet may be far from the truth.

An input that only follows the robot's past, as in tight tracking, also tells where the robot truly
is behind its sensor noise, and least squares credits it with that. The bias is small only if the
input's effect stands well above the noise, or if a good part of the input is news.
"""

import math

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.dynamics import ModeFits
from reno_ros.switched.regression import Regression, solve_ridge

# An effect of this many noise deviations a step is safe. Gains that were several times wrong
# came with at most 2.1.
SAFE_EFFECT = 2.5
# So is this share of news. Those gains came with at most 0.18, and dither gives at least 0.27.
SAFE_NEWS = 0.2
# News is what samples at least this old, in seconds, do not foretell. Over one step of a fast
# stream, even dither is foreseeable.
_NEWS_SECONDS = 0.004
_LAGS = 4
# A rarer mode, such as the moment of an impact, has too few steps to judge.
_LEAST_SHARE = 0.1
_ROWS_A_COLUMN = 5
_MOST_ROWS_A_COLUMN = 25
_REWEIGHTINGS = 5


def has_confounded_gains(fits: ModeFits, sample: Regression, labels: Ints, dt: float) -> bool:
    """Whether in some common mode an input is both weak and foreseeable."""
    pairs, points = sample.pairs, sample.regressors
    lags = max(1, math.ceil(_NEWS_SECONDS / dt - 0.1)) * np.arange(1, _LAGS + 1)
    runs, columns = pairs.runs, (1 + _LAGS) * points.shape[1]
    known = np.flatnonzero(runs[lags[-1] :] == runs[: -lags[-1]]) + lags[-1]
    is_common = fits.counts >= _LEAST_SHARE * fits.counts.sum()
    is_weak = fits.effects()[:, pairs.states : -1] < SAFE_EFFECT
    for mode, index in np.argwhere(is_weak & is_common[:, None]):
        column, rows = pairs.states + index, known[labels[known] == mode]
        # A command that is held or saturated is judged where it changes.
        rows = rows[points[rows, column] != points[rows - lags[0], column]]
        rows = evenly_spaced(rows, _MOST_ROWS_A_COLUMN * columns)
        if len(rows) < _ROWS_A_COLUMN * columns:
            continue
        values, others = points[rows, column], np.delete(points[rows], column, axis=1)
        with_past = np.hstack([others, *(points[rows - lag, :-1] for lag in lags)])
        if _typical_error(with_past, values) < SAFE_NEWS * _typical_error(others, values):
            return True
    return False


def _typical_error(regressors: Floats, values: Floats) -> float:
    """The median error of a robust fit: a controller is linear except at a few moments."""
    weights = np.ones(len(values))
    for _ in range(1 + _REWEIGHTINGS):
        weighted = regressors.T * weights
        fit = solve_ridge(weighted @ regressors, weighted @ values[:, None])[0]
        errors = np.abs(values - regressors @ fit)
        median = float(np.median(errors)) + 1e-12
        weights = 1 / (1 + (errors / (2 * median)) ** 2)
    return median / (1 - regressors.shape[1] / len(values))
