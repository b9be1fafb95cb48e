"""Stretches of the data that are kept out of a fit, to measure its rollouts on."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.model.rollout import UNKNOWN_MODE, roll
from reno_ros.switched.regression import inverse

# Rollouts last this many seconds, and on a slow stream this many steps.
HORIZON_SECONDS = 0.1
LEAST_HORIZON = 5
TRAINING, VALIDATION, TEST = range(3)
# The parts of each five blocks. Choices are made on VALIDATION, and no choice sees TEST.
_PARTS = np.array([TRAINING, VALIDATION, TRAINING, TEST, TRAINING])
_HORIZONS_A_BLOCK = 4
_MOST_ORIGINS = 400


def horizon_of(dt: float) -> int:
    """Return the steps of a rollout."""
    return max(round(HORIZON_SECONDS / dt), LEAST_HORIZON)


def deal_parts(count: int, dt: float) -> Ints:
    """Deal pairs to the parts by blocks, so that each part spans the whole recording."""
    block = max(1, min(_HORIZONS_A_BLOCK * horizon_of(dt), count // len(_PARTS) // 2))
    return _PARTS[np.arange(count)[::-1] // block % len(_PARTS)]


class Holdout:
    """`origins` are those of the `held` pairs that start a whole rollout of `horizon` steps."""

    def __init__(
        self, pairs: Pairs, held: Bools, horizon: int, spread: Floats, most: int = _MOST_ORIGINS
    ) -> None:
        self.pairs, self.scale = pairs, inverse(spread[: pairs.states])
        stretches, rows = pairs.runs + np.cumsum(~held), np.flatnonzero(held)
        longest = np.bincount(stretches[rows]).max(initial=0)
        self.horizon = int(max(1, min(horizon, longest // 2)))
        origins = rows[rows + self.horizon < len(pairs)]
        origins = origins[stretches[origins + self.horizon] == stretches[origins]]
        self.origins = evenly_spaced(origins, most)
        self._inputs = np.ascontiguousarray(pairs.points[:, pairs.states :])

    def states(self, ahead: int) -> Floats:
        """Return the measured state this many steps after each origin."""
        return self.pairs.points[self.origins + ahead, : self.pairs.states]

    def paths(self, dynamics: Floats, guard: Floats, kept: int) -> Floats:
        """Return the last `kept` states of each origin's rollout."""
        spans, unknown = (
            np.c_[self.origins, self.origins + self.horizon],
            np.full(len(self.origins), UNKNOWN_MODE),
        )
        return roll(
            dynamics, guard, self.states(0), unknown, self._inputs, self.pairs.lengths, spans, kept
        )[0]

    def misses(self, dynamics: Floats, guard: Floats) -> Floats:
        """Return the final errors, as (origins, states)."""
        return self.paths(dynamics, guard, 1)[:, 0] - self.states(self.horizon)

    def size(self, misses: Floats) -> float:
        """Return the root mean square of errors, in standard deviations of the state."""
        return float(np.sqrt(np.mean((misses * self.scale) ** 2))) if misses.size else 0.0

    def error(self, dynamics: Floats, guard: Floats) -> float:
        """Return the size of the final errors."""
        return self.size(self.misses(dynamics, guard))
