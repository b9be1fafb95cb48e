"""Weighted least squares from points to changes, whatever the channels' units and offsets."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.pairs import Pairs

# In standardised units. It settles directions that the data never excited, and biases no other.
RIDGE = 1e-6
# A channel that varies by less than this share of its size holds only rounding error.
_ROUNDING = 1e-12
# Rows that are weighted at a time, so that they stay in the cache.
_CHUNK = 136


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
        mean, spread = column_moments(points)
        return cls(mean, np.where(spread > _ROUNDING * np.abs(mean), spread, 0.0))

    @cached_property
    def inverse_spread(self) -> Floats:
        """1 / spread, and 0 for a constant channel."""
        return inverse(self.spread)

    def __call__(self, points: Floats) -> Floats:
        return _standardised(np.ascontiguousarray(points), self.mean, self.inverse_spread)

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
    """Pairs prepared for many fits. Each fit is a correction to the one-mode model, `overall`.

    Weights are (states, columns), on the standardised `regressors`.
    """

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.standardiser = Standardiser.of(pairs.points)
        self.regressors = self.standardiser(pairs.points)
        gram = self.regressors.T @ self.regressors
        self.overall = solve_ridge(gram, self.regressors.T @ pairs.changes)
        self.residuals = self.regressors @ -self.overall.T
        self.residuals += pairs.changes

    @cached_property
    def change_spread(self) -> Floats:
        """The root mean square of each channel's change about its mean."""
        return column_moments(self.pairs.changes)[1]

    def moments(self, weights: Floats | Bools) -> "Moments":
        """Sum over the pairs, each with its weight."""
        return weighted_moments(self.regressors, self.residuals, weights)


class Moments(NamedTuple):
    """ZᵀWZ, ZᵀWR and the diagonal of RᵀWR, for regressors Z and residuals R."""

    gram: Floats
    cross: Floats
    squares: Floats


def weighted_moments(regressors: Floats, residuals: Floats, weights: Floats | Bools) -> Moments:
    """Rows of weight 0 cost nothing."""
    columns, whole = regressors.shape[1], _gram(regressors, residuals, np.asarray(weights, float))
    return Moments(whole[:columns, :columns], whole[:columns, columns:], whole.diagonal()[columns:])


def column_moments(rows: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and deviation. numpy's own are slow on narrow tables."""
    return _column_moments(np.ascontiguousarray(rows))


def solve_ridge(gram: Floats, cross: Floats, ridge: float | Floats = RIDGE) -> Floats:
    """Return the weights (..., outputs, columns) of (gram + ridge·I) Wᵀ = cross."""
    return np.swapaxes(np.linalg.solve(gram + ridge * np.eye(gram.shape[-1]), cross), -1, -2)


def apply_affine(weights: Floats, points: Floats) -> Floats:
    """Return weights (modes, outputs, columns) times each [point, 1]: (points, modes, outputs)."""
    modes, outputs, columns = weights.shape
    flat = weights.reshape(modes * outputs, columns)
    products = points @ flat[:, :-1].T
    products += flat[:, -1]
    return products.reshape(len(points), modes, outputs)


def inverse(scales: Floats) -> Floats:
    """Return 1 / scale, and 0 where the scale is 0."""
    return np.divide(1.0, scales, out=np.zeros_like(scales), where=scales > 0)


@njit(cache=True)
def _column_moments(rows: Floats) -> tuple[Floats, Floats]:
    count, columns = rows.shape
    sums, squares = np.zeros(columns), np.zeros(columns)
    for row in range(count):
        for i in range(columns):
            sums[i] += rows[row, i] - rows[0, i]
    mean = rows[0] + sums / count
    for row in range(count):
        for i in range(columns):
            squares[i] += (rows[row, i] - mean[i]) ** 2
    return mean, np.sqrt(squares / count)


@njit(cache=True)
def _standardised(points: Floats, mean: Floats, scale: Floats) -> Floats:
    columns = np.empty((len(points), len(mean) + 1))
    for row in range(len(points)):
        for i in range(len(mean)):
            columns[row, i] = (points[row, i] - mean[i]) * scale[i]
        columns[row, -1] = 1.0
    return columns


@njit(cache=True, fastmath={"reassoc", "contract"})
def _gram(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Return the weighted Gram matrix of [left, right]. Of right's own block, the diagonal."""
    split, width = left.shape[1], left.shape[1] + right.shape[1]
    gram, chunk, filled = np.zeros((width, width)), np.empty((width, _CHUNK)), 0
    for row in range(len(weights)):
        if weights[row] > 0:
            root = np.sqrt(weights[row])
            for i in range(split):
                chunk[i, filled] = left[row, i] * root
            for i in range(split, width):
                chunk[i, filled] = right[row, i - split] * root
            filled += 1
        if filled == _CHUNK or row == len(weights) - 1:
            for i in range(width):
                for j in range(i, width if i < split else i + 1):
                    total = 0.0
                    for k in range(filled):
                        total += chunk[i, k] * chunk[j, k]
                    gram[j, i] = gram[i, j] = gram[i, j] + total
            filled = 0
    return gram
