"""Fixes the tolerance before the samples that it will judge."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.switched.dynamics import ModeFits, Shrinkage
from reno_ros.switched.regression import Regression, apply_affine

DEVIATIONS = 5.0
# Where residuals are heavy-tailed, it widens until the early pairs use this share of the budget.
BUDGET_SPENT = 0.2
# Noise-free data is held to these shares of a channel's change and of its value.
_LEAST_OF_CHANGE = 1e-6
_LEAST_OF_VALUE = 1e-12


def estimated_tolerance(
    regression: Regression,
    labels: Ints,
    modes: int,
    shrinkage: Shrinkage,
    early: Bools,
    budget: float,
) -> Floats:
    """Return a multiple of the noisiest mode's residual, fitted to the `early` pairs alone."""
    fits, pairs = ModeFits(regression, labels, modes, early), regression.pairs.where(early)
    measurable = fits.counts >= min(2 * regression.regressors.shape[1], fits.counts.max())
    states = np.abs(pairs.points[:, : pairs.states]).max(axis=0)
    least = _LEAST_OF_CHANGE * regression.change_spread + _LEAST_OF_VALUE * (states + (states == 0))
    tolerance = np.maximum(DEVIATIONS * fits.deviations(shrinkage)[measurable].max(axis=0), least)
    early_misfits = misfits(fits.dynamics(shrinkage), pairs, tolerance)
    return tolerance * max(1.0, np.quantile(early_misfits, 1 - BUDGET_SPENT * budget))


def misfits(dynamics: Floats, pairs: Pairs, tolerance: Floats) -> Floats:
    """Return each pair's largest error in tolerances, under the mode that fits it best."""
    errors = np.abs(pairs.changes[:, None] - apply_affine(dynamics, pairs.points))
    return (errors / tolerance).max(axis=2).min(axis=1)


def given_tolerance(values: tuple[float, ...], measured: int, sampling: Sampling) -> Floats:
    """Spread a user's values over the state. A derived rate gets its channel's, for each dt."""
    check_tolerance(values, measured)
    tolerance = np.full(measured, values, dtype=float)
    return np.concatenate([tolerance, tolerance[list(sampling.rates)] / sampling.timing.dt])


def check_tolerance(values: tuple[float, ...], measured: int) -> None:
    """Raise unless there is no value, one value, or one for each state channel."""
    if len(values) not in (0, 1, measured):
        raise RenoError(
            f"tolerance has {len(values)} values, but the state has {measured} channels"
        )
