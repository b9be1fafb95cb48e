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
# The response to an input is measured with a step of this many of its standard deviations.
_NUDGE = 0.02


def horizon_of(seconds: float, dt: float) -> int:
    """Return the steps of a rollout. With no seconds given, it lasts the usual time."""
    return max(round((seconds or HORIZON_SECONDS) / dt), LEAST_HORIZON)


def deal_parts(count: int, horizon: int) -> Ints:
    """Deal pairs to the parts by blocks, so that each part spans the whole recording."""
    block = max(1, min(_HORIZONS_A_BLOCK * horizon, count // len(_PARTS) // 2))
    return _PARTS[np.arange(count)[::-1] // block % len(_PARTS)]


def unbroken(pairs: Pairs, held: Bools, steps: int) -> Ints:
    """Return the `held` pairs from which so many steps on are held too, and in the same run."""
    stretches, rows = pairs.runs + np.cumsum(~held), np.flatnonzero(held)
    rows = rows[rows + steps < len(pairs)]
    return rows[stretches[rows + steps] == stretches[rows]]


class Holdout:
    """`origins` are those of the `held` pairs that start a whole rollout of `horizon` steps."""

    def __init__(
        self, pairs: Pairs, held: Bools, horizon: int, spread: Floats, most: int = _MOST_ORIGINS
    ) -> None:
        self.pairs, self.scale = pairs, inverse(spread[: pairs.states])
        self.held, self._spread = held, spread
        longest = np.bincount((pairs.runs + np.cumsum(~held))[held]).max(initial=0)
        self.horizon = int(max(1, min(horizon, longest // 2)))
        self.origins = evenly_spaced(unbroken(pairs, held, self.horizon), most)
        self._inputs = pairs.inputs

    def states(self, ahead: int) -> Floats:
        """Return the measured state this many steps after each origin."""
        return self.pairs.points[self.origins + ahead, : self.pairs.states]

    def paths(self, dynamics: Floats, guard: Floats, kept: int) -> Floats:
        """Return the last `kept` states of each origin's rollout."""
        spans = np.c_[self.origins, self.origins + self.horizon]
        return self.rolled(dynamics, guard, spans, kept)

    def rolled(
        self, dynamics: Floats, guard: Floats, spans: Ints, kept: int, nudge: Floats | None = None
    ) -> Floats:
        """Return the last `kept` states of a rollout over each of the spans of pairs."""
        pairs, unknown = self.pairs, np.full(len(spans), UNKNOWN_MODE)
        inputs = self._inputs if nudge is None else self._inputs + nudge
        arguments = pairs.origins(spans[:, 0]), unknown, inputs, pairs.lengths, spans
        return roll(dynamics, guard, *arguments, kept, pairs.memory)[0][..., : pairs.states]

    def responses(self, dynamics: Floats, guard: Floats) -> Floats:
        """Return what a small step in each input adds, as (origins, inputs, steps, states)."""
        spans = np.c_[self.origins, self.origins + self.horizon]
        nudges = np.diag(_NUDGE * self._spread[self.pairs.states : self.pairs.channels])
        nudged = [self.rolled(dynamics, guard, spans, self.horizon, each) for each in nudges]
        return (
            np.stack(nudged, 1) - self.paths(dynamics, guard, self.horizon)[:, None]
        ) * self.scale

    def misses(self, dynamics: Floats, guard: Floats) -> Floats:
        """Return the final errors, as (origins, states)."""
        return self.paths(dynamics, guard, 1)[:, 0] - self.states(self.horizon)

    def size(self, misses: Floats) -> float:
        """Return the root mean square of errors, in standard deviations of the state."""
        return float(np.sqrt(np.mean((misses * self.scale) ** 2))) if misses.size else 0.0

    def error(self, dynamics: Floats, guard: Floats) -> float:
        """Return the size of the final errors."""
        return self.size(self.misses(dynamics, guard))
