"""Fixes the tolerance before the samples that it will judge."""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.switched.dynamics import ModeFits
from reno_ros.switched.regression import Regression, apply_affine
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
    mode_filter, pairs = trial.proposal.filter, regression.pairs.where(early)
    fits = ModeFits(regression, labels, mode_filter.modes, early)
    dynamics, states = fits.dynamics(trial.shrinkage), pairs.points[:, : pairs.states]
    measurable = fits.counts >= min(2 * regression.regressors.shape[1], fits.counts.max())
    tolerance = DEVIATIONS * fits.deviations(trial.shrinkage)[measurable].max(axis=0)
    if mode_filter.uses_place:
        pulls = np.abs(dynamics[measurable, :, : pairs.states]) * states.std(axis=0)
        tolerance = np.maximum(tolerance, SLIP * pulls.max(axis=(0, 2)))
    sizes = np.array([max(column.max(), -column.min()) for column in states.T])
    least = _LEAST_OF_CHANGE * regression.change_spread + _LEAST_OF_VALUE * (sizes + (sizes == 0))
    tolerance = np.maximum(tolerance, least)
    spent = np.quantile(misfits(dynamics, pairs, tolerance), 1 - BUDGET_SPENT * budget)
    return tolerance * max(1.0, spent)


def misfits(dynamics: Floats, pairs: Pairs, tolerance: Floats) -> Floats:
    """Return each pair's largest error in tolerances, under the mode that fits it best."""
    return pairs.by_parts(
        lambda part: _misfits(part.changes, apply_affine(dynamics, part.points), tolerance)
    )


@njit(cache=True)
def _misfits(changes: Floats, predicted: Floats, tolerance: Floats) -> Floats:
    least = np.full(len(changes), np.inf)
    for row in range(len(changes)):
        for mode in range(predicted.shape[1]):
            largest = 0.0
            for i in range(len(tolerance)):
                error = abs(changes[row, i] - predicted[row, mode, i]) / tolerance[i]
                largest = max(largest, error)
            least[row] = min(least[row], largest)
    return least


def given_tolerance(values: tuple[float, ...], measured: int, sampling: Sampling) -> Floats:
    """Spread a user's values over the state. A derived rate gets its channel's, for each dt."""
    tolerance = np.full(measured, values, dtype=float)
    return np.concatenate([tolerance, tolerance[list(sampling.rates)] / sampling.timing.dt])
