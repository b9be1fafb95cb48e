"""Fixes the tolerance on early samples, before it judges the later ones."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.switched.model.misfits import bias_pace, biases, misfits, mode_misfits
from reno_ros.switched.regression import apply_affine

DEVIATIONS = 5.0
# Where errors are heavy-tailed, it widens until the early pairs use this share of the budget.
BUDGET_SPENT = 0.2
# The bias may be this many times what this share of the fitted steps stay within.
_BIAS_MARGIN, _BIAS_QUANTILE = 3.0, 0.99


def early_steps(contacts: Ints, share: float) -> Bools:
    """Mark the first `share` of each contact state's steps, so that a late contact has a say."""
    members = np.eye(contacts.max() + 1, dtype=np.int64)[contacts]
    ranks = (members.cumsum(axis=0) * members).sum(axis=1)
    return ranks <= np.ceil(share * members.sum(axis=0))[contacts]


def noise_tolerance(early: Pairs, labels: Ints, dynamics: Floats) -> Floats:
    """Return a multiple of the noisiest mode's error."""
    errors = early.changes - apply_affine(dynamics, early.points)[np.arange(len(early)), labels]
    members = np.eye(len(dynamics))[labels]
    counts, columns = members.sum(axis=0), dynamics.shape[2]
    variances = members.T @ errors**2 / np.maximum(counts - columns, 1)[:, None]
    measurable = counts >= min(2 * columns, counts.max())
    # Noise-free data is held to its rounding errors.
    sizes = np.abs(early.points[:, : early.states]).max(axis=0)
    least = 1e-6 * early.changes.std(axis=0) + 1e-12 * (sizes + (sizes == 0))
    return np.maximum(DEVIATIONS * np.sqrt(variances[measurable].max(axis=0)), least)


def tail_factor(early: Pairs, dynamics: Floats, tolerance: Floats, budget: float) -> float:
    """Return how many times wider the tolerance must be for the early pairs' heavy tails."""
    found = misfits(dynamics, early.points, early.changes, tolerance)
    return max(1.0, float(np.quantile(found, 1 - BUDGET_SPENT * budget)))


def bias_limit(pairs: Pairs, dynamics: Floats, tolerance: Floats, dt: float) -> Floats:
    """Return the running mean error past which the model has stopped describing the robot."""
    predicted, memory = apply_affine(dynamics, pairs.points), np.zeros((2, pairs.states))
    fits = mode_misfits(pairs.changes, predicted, tolerance)
    found = biases(pairs.changes, predicted, fits, pairs.starts, dt, memory)[
        :: len(pairs) // 2000 + 1
    ]
    # One step at the tolerance moves the mean by this much, and is allowed.
    return np.maximum(
        _BIAS_MARGIN * np.quantile(found, _BIAS_QUANTILE, axis=0), bias_pace(dt) * tolerance
    )


def given_tolerance(values: tuple[float, ...], measured: int, sampling: Sampling) -> Floats:
    """Spread a user's values over the state. A derived rate gets its channel's, for each dt."""
    tolerance = np.full(measured, values, dtype=float)
    return np.concatenate([tolerance, tolerance[list(sampling.rates)] / sampling.timing.dt])
