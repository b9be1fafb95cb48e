"""Weighted least squares from points to changes, whatever the channels' units and offsets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.sums import add_to_rows, column_moments, standardised

# In standardised units. It settles directions that the data never excited, and biases no other.
RIDGE = 1e-6
# A channel that varies by less than this share of its size holds only rounding error.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Maps points to columns of mean 0 and deviation 1, with a last column of ones.

    `spread` is 0 for a constant channel, which then has no part in any fit.
    """

    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, points: Floats) -> "Standardiser":
        """Measure the points' columns."""
        mean, spread = column_moments(np.ascontiguousarray(points))
        return cls(mean, np.where(spread > _ROUNDING * np.abs(mean), spread, 0.0))

    @cached_property
    def inverse_spread(self) -> Floats:
        """1 / spread, and 0 for a constant channel."""
        return inverse(self.spread)

    def __call__(self, points: Floats) -> Floats:
        return standardised(np.ascontiguousarray(points), self.mean, self.inverse_spread)

    def to_raw(self, weights: Floats) -> Floats:
        """Convert weights (..., columns) on standardised points to weights on [point, 1]."""
        slopes = weights[..., :-1] * self.inverse_spread
        return np.concatenate([slopes, (weights[..., -1] - slopes @ self.mean)[..., None]], axis=-1)

    def from_raw(self, weights: Floats) -> Floats:
        """The inverse of `to_raw`."""
        slopes = weights[..., :-1]
        offsets = weights[..., -1] + slopes @ self.mean
        return np.concatenate([slopes * self.spread, offsets[..., None]], axis=-1)


class Regression:
    """Pairs prepared for many fits. `overall` (states, columns) is the one-mode model."""

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.standardiser = Standardiser.of(pairs.points)
        self.regressors = self.standardiser(pairs.points)
        self.gram = self.regressors.T @ self.regressors
        self.overall = solve_ridge(self.gram, self.regressors.T @ pairs.changes)


def solve_ridge(gram: Floats, cross: Floats, ridge: float | Floats = RIDGE) -> Floats:
    """Return the weights (..., outputs, columns) of (gram + ridge·I) Wᵀ = cross."""
    return np.swapaxes(np.linalg.solve(gram + ridge * np.eye(gram.shape[-1]), cross), -1, -2)


def apply_affine(weights: Floats, points: Floats) -> Floats:
    """Return weights (modes, outputs, columns) times each [point, 1]: (points, modes, outputs)."""
    modes, outputs, columns = weights.shape
    flat = weights.reshape(modes * outputs, columns)
    products = points @ flat[:, :-1].T
    add_to_rows(products, flat[:, -1].copy())
    return products.reshape(len(points), modes, outputs)


def inverse(scales: Floats) -> Floats:
    """Return 1 / scale, and 0 where the scale is 0."""
    return np.divide(1.0, scales, out=np.zeros_like(scales), where=scales > 0)
