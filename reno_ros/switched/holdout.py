"""Stretches of the data that are kept out of a fit, to measure its rollouts on."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.regression import Regression
from reno_ros.switched.rollout import UNKNOWN_MODE, roll

HORIZON = 20
# One block in every few is held out, so that both parts span the whole recording.
_BLOCK = 100
_EVERY = 5
_MOST_ORIGINS = 1500
# A rollout that ends this many standard deviations from the truth has diverged.
_DIVERGED = 20.0


def training_pairs(count: int) -> Bools:
    """Mark the pairs that are not held out. Blocks count from the end, and the newest is held."""
    block = max(1, min(_BLOCK, count // _EVERY))
    return np.arange(count)[::-1] // block % _EVERY != 0


class Holdout:
    """`training` marks the pairs to fit. `origins` are the others that start a whole rollout.

    `labels` must come from the causal filter, since a rollout may not look ahead.
    """

    def __init__(self, regression: Regression, training: Bools, labels: Ints) -> None:
        self._regression, self.pairs = regression, (pairs := regression.pairs)
        stretches = pairs.runs + np.cumsum(training)
        held = np.flatnonzero(~training)
        longest = np.bincount(stretches[held]).max()
        self.horizon = int(max(1, min(HORIZON, longest // 2)))
        origins = held[held + self.horizon < len(pairs)]
        origins = origins[stretches[origins + self.horizon] == stretches[origins]]
        self.origins = origins[:: len(origins) // _MOST_ORIGINS + 1]
        self._last_modes = np.where(
            pairs.starts[self.origins], UNKNOWN_MODE, labels[self.origins - 1]
        )

    def paths(self, dynamics: Floats, guard: Floats, kept: int) -> Floats:
        """Return the last `kept` states of each origin's rollout."""
        pairs = self.pairs
        states, inputs = np.split(pairs.points, [pairs.states], axis=1)
        spans = np.c_[self.origins, self.origins + self.horizon]
        origins = states[self.origins]
        return roll(dynamics, guard, origins, self._last_modes, inputs, pairs.lengths, spans, kept)[
            0
        ]

    def error(self, dynamics: Floats, guard: Floats) -> float:
        """Return the root mean square of the final errors, in standard deviations of the state."""
        misses = self._misses(dynamics, guard)
        return float(np.sqrt(np.mean(misses**2))) if misses.size else 0.0

    def is_bounded(self, dynamics: Floats, guard: Floats) -> bool:
        """Whether there are rollouts, and none of them diverges."""
        misses = self._misses(dynamics, guard)
        return bool(misses.size and np.abs(misses).max() < _DIVERGED)

    def _misses(self, dynamics: Floats, guard: Floats) -> Floats:
        pairs, scale = self.pairs, self._regression.standardiser.inverse_spread
        truth = pairs.points[self.origins + self.horizon, : pairs.states]
        return (self.paths(dynamics, guard, 1)[:, 0] - truth) * scale[: pairs.states]
