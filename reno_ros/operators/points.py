"""A band-limited function's values and spatial gradients at any points, from its coefficients."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.fields import CHUNK_VALUES, as_singles
from reno_ros.operators.signature import Geometry

MAX_POINTS = 1 << 20
# A point on a wall may have been through a float32.
_ROUNDING = 1e-6


def checked_points(points: ArrayLike, geometry: Geometry) -> Floats:
    """Return (points, axes) positions as shares of the extent, or raise a `RenoError`."""
    axes = len(geometry.axes)
    shape = as_singles(points, "points", axes * MAX_POINTS).shape
    if (not (len(shape) == 2 and shape[1] == axes) and not (len(shape) == axes == 1)) or 0 in shape:
        raise RenoError(f"points must be (points, {axes}), not {shape}")
    shares = np.asarray(points, float).reshape(-1, axes) / geometry.extent
    inside = np.isfinite(shares) & (geometry.periodic | (abs(shares - 0.5) <= 0.5 + _ROUNDING))
    if not inside.all():
        first = inside.all(axis=1).argmin()
        raise RenoError(
            f"point {first}, {(shares[first] * geometry.extent).tolist()}, is outside the domain, "
            f"from 0 to {list(geometry.extent)}"
        )
    return shares


def sampled(
    coefficients: Floats, shares: Floats, geometry: Geometry
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield, for each run of points, the (..., points) values and (..., points, axes) gradients."""
    frame = geometry.output
    size = max(CHUNK_VALUES // max(math.prod(coefficients.shape[:-1]), *frame.modes), 1)
    for run in (slice(first, first + size) for first in range(0, len(shares), size)):
        values, slopes = coefficients, list[Floats]()
        for index, (axis, modes) in reversed(list(enumerate(frame))):
            contract = _contracted if slopes else np.matmul
            basis = axis.modes_at(shares[run, index], modes)
            rates = axis.slopes_at(shares[run, index], modes) / geometry.extent[index]
            slopes = [contract(values, rates), *(contract(each, basis) for each in slopes)]
            values = contract(values, basis)
        yield run, values, np.stack(slopes, axis=-1)


def _contracted(values: Floats, basis: Floats) -> Floats:
    return np.einsum("...mp,mp->...p", values, basis)
