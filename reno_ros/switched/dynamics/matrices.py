"""Each mode's matrices, by least squares on means over several steps.

Sensor noise in x biases plain least squares, and the more the faster the stream. The equation
Δx = Σₖ [step is in mode k] Wₖ [x, u, 1] still holds between means of its two sides, and noise
averages out of those.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.smoothing import Decimator
from reno_ros.switched.regression import RIDGE, Regression, inverse, solve_ridge

# The jackknife leaves out each of this many stretches in turn.
_STRETCHES = 6
# Student-t degrees of freedom of the weights, which keep a mislabelled impact from spoiling a mode.
_TAILS = 4.0


class Shrinkage(NamedTuple):
    """Ridges, for each row: of a mode toward the one-mode model, and of that toward no change.

    An infinite `to_pooled` gives every mode the one-mode model itself.
    """

    to_pooled: float
    to_rest: float = 0.0


UNSHRUNK, ONE_LINEAR_MODEL = Shrinkage(0.0), Shrinkage(math.inf)


class ModeFits:
    """Fits to means over `stride` steps. Every method uses only the pairs that `keep` marks."""

    def __init__(
        self, regression: Regression, labels: Ints, modes: int, stride: int, keep: Bools
    ) -> None:
        self.regression, self.modes, self.stride = regression, modes, stride
        self._slow = slow = Decimator(regression.pairs.starts, stride)
        members = np.eye(modes)[labels]
        self._rows = slow((~keep[:, None]).astype(float))[:, 0] == 0
        if (self._rows & slow.is_whole).sum() > self._rows.sum() / 2:
            self._rows &= slow.is_whole
        masked = np.hstack([slow(regression.regressors * own[:, None]) for own in members.T])
        self._regressors, self._changes = (
            masked[self._rows],
            slow(regression.pairs.changes)[self._rows],
        )
        self._shares = self._regressors[:, len(regression.gram) - 1 :: len(regression.gram)]
        self._weights = np.ones(len(self._changes))

    def robust(self) -> "ModeFits":
        """Return the fits with less weight on rows that are in noisy modes, or lie far out."""
        weighed = copy(self)
        for _ in range(2):
            weighed._reweigh()
        return weighed

    def __len__(self) -> int:
        return len(self._changes)

    @property
    def change_spread(self) -> Floats:
        """The deviation of each channel's mean change."""
        return self._changes.std(axis=0)

    def moments(self, keep: Bools | None = None) -> tuple[Floats, Floats]:
        """Return the normal equations, of the pairs that `keep` marks if it is given."""
        return self._moments(slice(None) if keep is None else keep[self._slow.centres[self._rows]])

    def dynamics(self, moments: tuple[Floats, Floats], shrinkage: Shrinkage) -> Floats:
        """Return the (modes, states, columns) maps from [x, u, 1] to the change."""
        return self.regression.standardiser.to_raw(self._solved(*moments, shrinkage))

    def standard_errors(self, shrinkage: Shrinkage) -> Floats:
        """Return each entry's, by a jackknife over stretches, since errors are correlated."""
        stretches = np.arange(len(self)) * 2 * _STRETCHES // max(len(self), 1) % _STRETCHES
        grams, crosses = map(
            np.array, zip(*(self._moments(stretches == k) for k in range(_STRETCHES)), strict=True)
        )
        others = zip(grams.sum(axis=0) - grams, crosses.sum(axis=0) - crosses, strict=True)
        return np.std([self.dynamics(own, shrinkage) for own in others], axis=0) * math.sqrt(
            _STRETCHES - 1
        )

    def _moments(self, rows: Bools | slice) -> tuple[Floats, Floats]:
        roots = np.sqrt(self._weights[rows])[:, None]
        weighted = self._regressors[rows] * roots
        return weighted.T @ weighted, weighted.T @ (self._changes[rows] * roots)

    def _solved(self, gram: Floats, cross: Floats, shrinkage: Shrinkage) -> Floats:
        columns = len(self.regression.gram)
        shared = np.tile(np.eye(columns), (self.modes, 1))
        counts = np.diag(gram)[columns - 1 :: columns]
        pull = shrinkage.to_rest * counts.sum() * (np.arange(columns) < columns - 1)
        pooled = solve_ridge(shared.T @ gram @ shared, shared.T @ cross, RIDGE + pull)
        if math.isinf(shrinkage.to_pooled) or self.modes == 1:
            return np.tile(pooled, (self.modes, 1, 1))
        ridges = np.repeat(RIDGE + shrinkage.to_pooled * counts, columns)
        own = solve_ridge(gram, cross - gram @ shared @ pooled.T, ridges)
        return pooled + own.reshape(-1, self.modes, columns).swapaxes(0, 1)

    def _reweigh(self) -> None:
        fit = (
            self._solved(*self.moments(), UNSHRUNK)
            .swapaxes(0, 1)
            .reshape(self._changes.shape[1], -1)
        )
        squares = (self._changes - self._regressors @ fit.T) ** 2
        trusted = self._shares * self._weights[:, None]
        noise = trusted.T @ squares * inverse(trusted.sum(axis=0))[:, None]
        noise += 1e-2 * noise.mean(axis=0) + 1e-12 * self._changes.var(axis=0)
        own = self._shares @ noise
        levels = (own * inverse(noise.mean(axis=0))).mean(axis=1)
        weights = inverse(levels * (_TAILS + (squares * inverse(own)).mean(axis=1)))
        self._weights = weights / weights.mean() if weights.any() else self._weights
