"""Finds the directions of state and input along which the data never moved."""

from collections.abc import Sequence

import numpy as np

from reno_ros.switched.regression import Regression

# A direction with less variance than this, in standardised units, tells nothing of the dynamics.
LEAST_VARIANCE = 1e-4
_LEAST_TERM = 0.05


def unexcited_directions(regression: Regression, names: Sequence[str]) -> tuple[str, ...]:
    """Describe each combination of channels that stayed constant, in the channels' units."""
    spread = regression.standardiser.spread
    varying = np.flatnonzero(spread > 0)
    correlations = regression.gram / len(regression.pairs)
    variances, directions = np.linalg.eigh(correlations[np.ix_(varying, varying)])
    found = [names[i] for i in np.flatnonzero(spread == 0).tolist()]
    for direction in directions.T[variances < LEAST_VARIANCE]:
        weights = direction / spread[varying]
        weights /= weights[np.abs(direction).argmax()]
        terms = np.flatnonzero(np.abs(direction) > _LEAST_TERM)
        found.append(" ".join(f"{weights[i]:+.3g}·{names[varying[i]]}" for i in terms))
    return tuple(found)


def inputs_excited(regression: Regression) -> bool:
    """Whether there are inputs, and each moved in a way that the other channels do not give."""
    correlations = regression.gram / len(regression.pairs)
    own_variances = 1 / np.diag(np.linalg.inv(correlations + 1e-9 * np.eye(len(correlations))))
    inputs = own_variances[regression.pairs.states : -1]
    return bool(inputs.size and inputs.min() > LEAST_VARIANCE)
