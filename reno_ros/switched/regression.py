"""Weighted least squares from points to changes, whatever the channels' units and offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.parallel import by_chunks, chunks, each
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.sums import add_to_rows, column_moments, standardised, weighted_gram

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
        mean, spread = _mean_and_spread(points)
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
    """Pairs prepared for many fits. Each fit is a correction to the one-mode model, `overall`.

    Weights are (states, columns), on the standardised `regressors`. Those and the `residuals` are
    stored only once they are asked for, which they never are of a long log.
    """

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        self.standardiser = Standardiser.of(pairs.points)

        def products(rows: slice) -> Floats:
            regressors = self.standardiser(pairs.points[rows])
            return np.hstack([regressors.T @ regressors, regressors.T @ pairs.changes[rows]])

        sums = np.sum(each(products, chunks(len(pairs))), axis=0)
        self.gram, cross = np.split(sums, [len(sums)], axis=1)
        self.overall = solve_ridge(self.gram, cross)

    def part(self, rows: slice) -> tuple[Floats, Floats]:
        """Return some pairs' regressors, and what `overall` leaves of their changes."""
        regressors = self.standardiser(self.pairs.points[rows])
        residuals = regressors @ -self.overall.T
        residuals += self.pairs.changes[rows]
        return regressors, residuals

    @cached_property
    def regressors(self) -> Floats:
        """The standardised points."""
        return self.standardiser(self.pairs.points)

    @cached_property
    def residuals(self) -> Floats:
        """What `overall` leaves of the changes."""
        return by_chunks(lambda rows: self.part(rows)[1], len(self.pairs))

    @cached_property
    def change_spread(self) -> Floats:
        """The root mean square of each channel's change about its mean."""
        return _mean_and_spread(self.pairs.changes)[1]

    def moments(self, groups: Sequence[Bools]) -> tuple[Floats, Floats, Floats]:
        """Return each group's ZᵀZ, ZᵀR and RᵀR's diagonal, for regressors Z and residuals R."""
        split, width = len(self.gram), len(self.gram) + self.pairs.states

        def of(rows: slice) -> Floats:
            both = self.part(rows)
            return np.array([weighted_gram(*both, own[rows].astype(float)) for own in groups])

        used = [rows for rows in chunks(len(self.pairs)) if any(own[rows].any() for own in groups)]
        whole = sum(each(of, used), np.zeros((len(groups), width, width)))
        squares = whole.diagonal(axis1=1, axis2=2)[:, split:]
        return whole[:, :split, :split], whole[:, :split, split:], squares


def _mean_and_spread(table: Floats) -> tuple[Floats, Floats]:
    pieces = [table[rows] for rows in chunks(len(table))]
    found = np.array(each(lambda piece: column_moments(np.ascontiguousarray(piece)), pieces))
    means, spreads = found[:, 0], found[:, 1]
    shares = np.array([len(piece) for piece in pieces]) / len(table)
    # Measured from the first, so that a constant column's mean is exact.
    mean = means[0] + shares @ (means - means[0])
    return mean, np.sqrt(shares @ (spreads**2 + (means - mean) ** 2))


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
