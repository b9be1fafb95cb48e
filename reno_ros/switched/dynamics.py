"""Each mode's matrices: least squares, shrunk toward one linear model as far as rollouts gain."""

import math
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.holdout import Holdout
from reno_ros.switched.regression import RIDGE, Regression, inverse, solve_ridge


class Shrinkage(NamedTuple):
    """Ridges, for each pair: of a mode toward the one-mode model, and of that toward no change.

    An infinite `to_pooled` gives every mode the one-mode model itself.
    """

    to_pooled: float
    to_rest: float = 0.0


UNSHRUNK, ONE_LINEAR_MODEL = Shrinkage(0.0), Shrinkage(math.inf)
# In order of preference. The last ones tame a least-squares fit that is unstable.
SHRINKAGES = (
    ONE_LINEAR_MODEL,
    *map(Shrinkage, (0.0, 1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)),
    *(Shrinkage(to_pooled, to_rest) for to_rest in (0.01, 0.1) for to_pooled in (0.1, math.inf)),
)
# Shrinking may raise a channel's one-step error by this factor at most. Where modes plainly
# differ, they keep their own matrices even if no guard can foresee the switches.
MOST_ONE_STEP_LOSS = 1.6
# A smaller held-out gain often turns into a loss on later data.
LEAST_REAL_GAIN = 1.15
# Where modes plainly differ, their matrices are biased only to tame a rollout this much worse.
LEAST_TAMING_GAIN = 1.5


class ModeFits:
    """Least squares for each mode, on the pairs that `keep` marks."""

    def __init__(self, regression: Regression, labels: Ints, modes: int, keep: Bools) -> None:
        self._regression = regression
        members = [keep & (labels == mode) for mode in range(modes)]
        self.counts = np.array([np.count_nonzero(own) for own in members])
        self._grams, self._crosses, self._squares = regression.moments(members)

    def dynamics(self, shrinkage: Shrinkage) -> Floats:
        """Return the (modes, states, columns) maps from [x, u, 1] to the change."""
        weights = self._regression.overall + self._corrections(shrinkage)
        return self._regression.standardiser.to_raw(weights)

    def square_errors(self, shrinkage: Shrinkage) -> Floats:
        """Return the sums of squared residuals, as (modes, states)."""
        weights = self._corrections(shrinkage)
        explained = (weights * (2 * np.swapaxes(self._crosses, 1, 2) - weights @ self._grams)).sum(
            2
        )
        return np.maximum(self._squares - explained, 0)

    def deviations(self, shrinkage: Shrinkage) -> Floats:
        """Return the residuals' standard deviations, as (modes, states)."""
        freedom = np.maximum(self.counts - self._grams.shape[1], 1)
        return np.sqrt(self.square_errors(shrinkage) / freedom[:, None])

    def standard_errors(self) -> Floats:
        """Return each least-squares entry's standard error, if residuals were independent."""
        columns = self._grams.shape[1]
        to_raw = self._regression.standardiser.to_raw(np.eye(columns))
        covariances = to_raw.T @ np.linalg.inv(self._grams + RIDGE * np.eye(columns)) @ to_raw
        sizes = np.sqrt(np.abs(np.diagonal(covariances, axis1=1, axis2=2)))
        return self.deviations(UNSHRUNK)[:, :, None] * sizes[:, None, :]

    def effects(self) -> Floats:
        """Return what each column's own variation does in a step, in deviations of the noise.

        It is (modes, columns), for the channel that shows it best.
        """
        sizes = np.abs(self.dynamics(UNSHRUNK)) / np.maximum(self.standard_errors(), 1e-150)
        return sizes.max(axis=1) / np.sqrt(np.maximum(self.counts, 1))[:, None]

    def _corrections(self, shrinkage: Shrinkage) -> Floats:
        gram, overall = self._grams.sum(axis=0), self._regression.overall
        pull = shrinkage.to_rest * self.counts.sum() * (np.arange(len(gram)) < len(gram) - 1)
        pooled = solve_ridge(gram, self._crosses.sum(axis=0) - (overall * pull).T, RIDGE + pull)
        if math.isinf(shrinkage.to_pooled):
            return np.tile(pooled, (len(self.counts), 1, 1))
        ridges = (RIDGE + shrinkage.to_pooled * self.counts)[:, None, None]
        return pooled + solve_ridge(self._grams, self._crosses - self._grams @ pooled.T, ridges)


def choose_shrinkage(fits: ModeFits, guard: Floats, holdout: Holdout) -> Shrinkage:
    """Return the first shrinkage that no other clearly beats on held-out rollouts."""
    scale = inverse(fits.square_errors(UNSHRUNK).sum(axis=0))
    errors = {
        shrinkage: holdout.error(fits.dynamics(shrinkage), guard)
        for shrinkage in SHRINKAGES
        if (fits.square_errors(shrinkage).sum(axis=0) * scale).max() <= MOST_ONE_STEP_LOSS**2
    }
    gain = LEAST_REAL_GAIN if ONE_LINEAR_MODEL in errors else LEAST_TAMING_GAIN
    good_enough = gain * min(errors.values())
    return next(shrinkage for shrinkage, error in errors.items() if error <= good_enough)
