"""What accelerations each contact state expects, as a smooth function of the motion."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.switched.regression import inverse

# Student-t degrees of freedom. Tails this heavy keep an impact from earning a state of its own.
TAILS = 2.0
# In standard deviations. Products stop growing here, so far motion is extrapolated linearly.
_REACH = 3.0
# In standard deviations of a velocity: the width of dry friction's step at rest.
_SLIP = 0.05


@dataclass(frozen=True, eq=False)
class Terms:
    """Maps rows of a motion table, [points, accelerations], to standardised regressors and targets.

    The regressors are 1, the points, the sign of each column in `signs`, and then one product for
    each row of `products`, which indexes three of those.
    """

    mean: Floats
    scale: Floats
    signs: Ints
    products: Ints

    @property
    def affine(self) -> int:
        """How many of the first regressors make an affine model."""
        return 1 + len(self.mean) - len(self.signs)

    @property
    def width(self) -> int:
        """The number of regressors."""
        return 1 + len(self.mean) + len(self.products)

    def to_raw(self, weights: Floats) -> Floats:
        """Convert the affine part of a difference of weights to one on [points, 1]."""
        points = self.affine - 1
        slopes = weights[:, 1 : self.affine] * self.scale[:points]
        raw = np.c_[slopes, weights[:, 0] - slopes @ self.mean[:points]]
        return raw * inverse(self.scale[points:])[:, None]

    def poses(self, positions: int) -> Ints:
        """Return the regressors that depend on the first `positions` points alone."""
        own = np.flatnonzero(self.products.max(axis=1, initial=0) <= positions)
        return np.r_[: 1 + positions, 1 + len(self.mean) + own]

    def __call__(self, table: Floats) -> tuple[Floats, Floats]:
        """Return the regressors (width, rows) and the targets (accelerations, rows)."""
        return expanded(table, self.mean, self.scale, self.signs, self.products)


@dataclass(frozen=True, eq=False)
class Regimes:
    """In state k, whitening[k] · (targets − weights[k] · regressors) is a standard Student-t."""

    weights: Floats
    whitening: Floats

    @property
    def noise(self) -> Floats:
        """What each state leaves unexplained, as a share of the typical acceleration."""
        return np.exp(-np.log(np.diagonal(self.whitening, axis1=1, axis2=2)).mean(axis=1))

    @property
    def sees_forces(self) -> bool:
        """Whether some state explains half of the accelerations. Else they are mostly noise."""
        return bool(self.noise.min() < 0.5)

    def residuals(self, regressors: Floats, targets: Floats) -> Floats:
        """Return what each state leaves unexplained, as (states, targets, rows)."""
        return targets - self.weights @ regressors


@njit(cache=True, nogil=True, fastmath={"contract"})
def expanded(
    table: Floats, mean: Floats, scale: Floats, signs: Ints, products: Ints
) -> tuple[Floats, Floats]:
    count, points, base = len(table), len(mean) - len(signs), 1 + len(mean)
    regressors, targets = np.empty((base + len(products), count)), np.empty((len(signs), count))
    for row in range(count):
        regressors[0, row] = 1.0
        for i in range(points):
            regressors[1 + i, row] = (table[row, i] - mean[i]) * scale[i]
        for i, column in enumerate(signs):
            targets[i, row] = (table[row, points + i] - mean[points + i]) * scale[points + i]
            speed = table[row, column] * scale[column] / _SLIP
            regressors[1 + points + i, row] = min(max(speed, -1.0), 1.0)
    near = np.minimum(np.maximum(regressors[:base], -_REACH), _REACH)
    for i in range(len(products)):
        first, second, third = near[products[i, 0]], near[products[i, 1]], near[products[i, 2]]
        for row in range(count):
            regressors[base + i, row] = first[row] * second[row] * third[row]
    return regressors, targets
