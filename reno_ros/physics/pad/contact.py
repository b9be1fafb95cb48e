"""Frictionless contact: ½ · penalty · area · ⟨u_z + d(x + u_x, y + u_y)⟩₊² at each top node."""

from typing import Any

import numpy as np
from scipy import ndimage

from reno_ros.arrays import Floats
from reno_ros.physics.pad.elements import compiled

# The spline reaches this many cells past a wall.
_APRON = 2


class Indenter:
    """The penetration d as an interpolating cubic B-spline, mirrored at the walls."""

    def __init__(self, penetration: Floats) -> None:
        inner = ndimage.spline_filter(penetration, 3, mode="reflect")
        self.coefficients = np.pad(inner, _APRON, mode="symmetric")
        # A spline lies below its 4 × 4 coefficients, which rules most nodes out at a glance.
        ceiling = self.coefficients
        for step in 1, 2:
            ceiling = np.maximum(ceiling[step:], ceiling[:-step])
            ceiling = np.maximum(ceiling[:, step:], ceiling[:, :-step])
        self.ceiling = ceiling


@compiled
def _weights(t: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the four cubic B-splines at t in [0, 1], and their slopes."""
    s = 1 - t
    values = s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6
    return values, (-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2)


@compiled
def add_contact_forces(
    top: Any, coefficients: Any, ceiling: Any, slip: float, springs: Any, forces: Any, load: Any
) -> None:
    """Add the penalty's gradient to the (3, x, y) `forces`, and put its z part in `load`.

    `slip` is 1 / the pad's width, or 0 to read d where each node began, as the linear theory does.
    """
    elements = top.shape[1] - 1
    rows, columns = ceiling.shape[0] - 1, ceiling.shape[1] - 1
    for i in range(elements + 1):
        for j in range(elements + 1):
            load[i, j] = 0
            x = min(max(i / elements + top[0, i, j] * slip, 0.0), 1.0) * rows + 0.5
            y = min(max(j / elements + top[1, i, j] * slip, 0.0), 1.0) * columns + 0.5
            row, column = int(x), int(y)
            if top[2, i, j] + ceiling[row, column] <= 0:
                continue
            (along_x, slopes_x), (along_y, slopes_y) = _weights(x - row), _weights(y - column)
            overlap, slope_x, slope_y = float(top[2, i, j]), 0.0, 0.0
            for a in range(4):
                for b in range(4):
                    coefficient = coefficients[row + a, column + b]
                    overlap += coefficient * along_x[a] * along_y[b]
                    slope_x += coefficient * slopes_x[a] * along_y[b]
                    slope_y += coefficient * along_x[a] * slopes_y[b]
            load[i, j] = push = springs[i, j] * max(overlap, 0.0)
            forces[0, i, j] += push * slope_x * rows * slip
            forces[1, i, j] += push * slope_y * columns * slip
            forces[2, i, j] += push
