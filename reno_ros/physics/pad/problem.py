"""The pad: a 6 × 6 × 1 layer with a bonded base and roller walls, and the fields on its top.

Array axis 0 is x and axis 1 is y, both from the pad's centre. z points out of the pad.
"""

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError

WIDTH = 6.0
POINTS = 64
INPUTS = ("penetration:thickness",)
OUTPUTS = ("u_x:thickness", "u_y:thickness", "u_z:thickness", "pressure:shear modulus")
TANGENTIAL, NORMAL, PRESSURE = slice(0, 2), 2, 3
# Pressure has a sharp edge, which no band holds, so it is reported through a Gaussian this wide.
PRESSURE_BLUR = 0.25


def cell_centres(points: int = POINTS) -> Floats:
    """Return where one axis's cells lie."""
    return WIDTH * ((np.arange(points) + 0.5) / points - 0.5)


def total_force(fields: ArrayLike) -> Floats:
    """Return the normal force, in μ · thickness², of (..., 4, x, y) fields."""
    values = np.asarray(fields)
    if values.ndim < 3 or values.shape[-3] != len(OUTPUTS):
        raise RenoError(f"the pad's fields are (..., {len(OUTPUTS)}, x, y), not {values.shape}")
    return WIDTH**2 * values[..., PRESSURE, :, :].mean(axis=(-2, -1), dtype=float)


def relative_errors(fields: np.ndarray, truth: np.ndarray) -> dict[str, Floats]:
    """Return each sample's relative L2 errors, for (samples, 4, x, y) fields on one grid."""

    def error(channels: int | slice) -> Floats:
        difference, size = (
            np.linalg.norm(each[:, channels].reshape(len(each), -1), axis=1)
            for each in (fields - truth, truth)
        )
        return difference / size

    parts = {"normal": error(NORMAL), "tangential": error(TANGENTIAL), "pressure": error(PRESSURE)}
    return parts | {"force": np.abs(total_force(fields) / total_force(truth) - 1)}
