"""Fixes the tolerance before the samples that it will judge."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.pairs import Sampling
from reno_ros.switched.dynamics import ModeFits
from reno_ros.switched.regression import Regression

# Residuals at contact are heavy-tailed: four deviations leave over 1% out on real arms.
DEVIATIONS = 5.0
# Noise-free data is held to these shares of a channel's change and of its value.
_LEAST_OF_CHANGE = 1e-6
_LEAST_OF_VALUE = 1e-12


def estimated_tolerance(
    regression: Regression, labels: Ints, modes: int, shrinkage: float, early: Bools
) -> Floats:
    """Return a multiple of the noisiest mode's residual, fitted to the `early` pairs alone."""
    fits = ModeFits(regression, labels, modes, early)
    measurable = fits.counts >= min(2 * regression.regressors.shape[1], fits.counts.max())
    states = np.abs(regression.pairs.points[:, : regression.pairs.states]).max(axis=0)
    least = _LEAST_OF_CHANGE * regression.change_spread + _LEAST_OF_VALUE * (states + (states == 0))
    return np.maximum(DEVIATIONS * fits.deviations(shrinkage)[measurable].max(axis=0), least)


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
