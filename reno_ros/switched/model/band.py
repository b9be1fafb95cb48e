"""How far the truth lies from a prediction, by how far ahead that is."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints

# The share of the true values that a band holds.
COVERAGE = 0.9
# A band is measured after one step, and at these multiples of the horizon.
_HORIZONS = 0.1, 0.25, 0.5, 1, 2, 4, 10
# Along a log, a horizon of misses widens the band e^this times. It stays within these factors.
_ADAPTATION, _FACTORS = 0.8, (0.5, 1000.0)


def band_steps(horizon: int) -> Ints:
    """Return the steps at which a band is measured."""
    return np.unique(np.ceil(np.r_[1, np.multiply(_HORIZONS, horizon)]).astype(np.int64))


@dataclass(frozen=True, eq=False)
class Band:
    """After `steps[k]`, a channel is within `widths[k]` of its prediction nine times in ten."""

    steps: Ints
    widths: Floats

    @classmethod
    def of(cls, steps: Ints, misses: list[Floats], channels: int) -> "Band":
        """Measure it from the errors (rollouts, channels) after each of the steps, where any."""
        count = sum(map(bool, map(len, misses)))
        widths = [np.quantile(np.abs(own), COVERAGE, axis=0) for own in misses[:count]]
        return cls(steps[:count], np.maximum.accumulate(np.reshape(widths, (count, channels))))

    def at(self, ahead: ArrayLike) -> Floats:
        """Return the half-widths, as (..., channels). Past what was measured they are infinite."""
        steps, widths = np.r_[0, self.steps], np.pad(self.widths, [(1, 0), (0, 0)])
        wanted = np.asarray(ahead, float)
        return np.stack([np.interp(wanted, steps, own, right=np.inf) for own in widths.T], axis=-1)


@njit(cache=True, nogil=True)
def adapted(widths: Floats, misses: Floats, spans: Ints, horizon: int) -> Floats:
    """Scale each band by how earlier ones have held, so that they hold on this log too.

    Row r predicts over the steps `spans[r]`, and learns only from rows that ended by its start.
    """
    scaled, factors, known = np.empty(widths.shape), np.ones(widths.shape[1]), 0
    wider, narrower = np.exp(_ADAPTATION / horizon * np.array([COVERAGE, COVERAGE - 1]))
    for row in range(len(widths)):
        while known < row and spans[known, 1] <= spans[row, 0]:
            for i in range(len(factors)):
                factors[i] *= wider if abs(misses[known, i]) > scaled[known, i] else narrower
                factors[i] = min(max(factors[i], _FACTORS[0]), _FACTORS[1])
            known += 1
        for i in range(len(factors)):
            scaled[row, i] = factors[i] * widths[row, i]
    return scaled
