"""Fixes the tolerance before the samples that it will judge."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.pairs import Sampling
from reno_ros.switched.dynamics import ModeFits
from reno_ros.switched.misfits import misfits
from reno_ros.switched.regression import Regression
from reno_ros.switched.trial import Trial

DEVIATIONS = 5.0
# Where residuals are heavy-tailed, it widens until the early pairs use this share of the budget.
BUDGET_SPENT = 0.2
# On noisy data, a fit pulls a joint that hardly moved back to where it stood. The tolerance covers
# that pull after a slip of this many standard deviations, or one slip would void every answer.
SLIP = 5.0
# Noise-free data is held to these shares of a channel's change and of its value.
_LEAST_OF_CHANGE = 1e-6
_LEAST_OF_VALUE = 1e-12


def estimated_tolerance(
    regression: Regression, trial: Trial, labels: Ints, early: Bools, budget: float
) -> Floats:
    """Return a multiple of the noisiest mode's residual, fitted to the `early` pairs alone."""
    mode_filter, rows = trial.proposal.filter, np.flatnonzero(early)
    pairs = regression.pairs[: rows[-1] + 1]
    fits = ModeFits(regression, labels, mode_filter.modes, early)
    dynamics = fits.dynamics(trial.shrinkage)
    states = pairs.points[rows[spread_blocks(len(rows))], : pairs.states]
    measurable = fits.counts >= min(2 * len(regression.gram), fits.counts.max())
    tolerance = DEVIATIONS * fits.deviations(trial.shrinkage)[measurable].max(axis=0)
    if mode_filter.uses_place:
        pulls = np.abs(dynamics[measurable, :, : pairs.states]) * states.std(axis=0)
        tolerance = np.maximum(tolerance, SLIP * pulls.max(axis=(0, 2)))
    sizes = np.array([max(column.max(), -column.min()) for column in states.T])
    least = _LEAST_OF_CHANGE * regression.change_spread + _LEAST_OF_VALUE * (sizes + (sizes == 0))
    tolerance = np.maximum(tolerance, least)
    found = misfits(dynamics, pairs.points, pairs.changes, tolerance)[rows]
    spent = np.quantile(found, 1 - BUDGET_SPENT * budget)
    return tolerance * max(1.0, spent)


def given_tolerance(values: tuple[float, ...], measured: int, sampling: Sampling) -> Floats:
    """Spread a user's values over the state. A derived rate gets its channel's, for each dt."""
    tolerance = np.full(measured, values, dtype=float)
    return np.concatenate([tolerance, tolerance[list(sampling.rates)] / sampling.timing.dt])
