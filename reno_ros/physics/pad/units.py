"""The user's own pad: between SI units and the thicknesses and shear moduli of the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.physics.pad import shapes
from reno_ros.physics.pad.problem import POINTS, PRESSURE, cell_centres, total_force
from reno_ros.settings import Settings, setting


class Contact(NamedTuple):
    """The top's (..., 3, x, y) displacement in m and (..., x, y) pressure in Pa; the force in N."""

    displacement: Floats
    pressure: Floats
    force: Floats

    @property
    def peak_pressure(self) -> Floats:
        """The greatest smoothed pressure, in Pa."""
        return self.pressure.max(axis=(-2, -1))


@dataclass(frozen=True)
class Pad(Settings):
    """A pad six thicknesses square. Young's modulus is 2.98 shear moduli."""

    thickness: float = setting(3e-3, "In m.", low=1e-9, high=10)
    shear_modulus: float = setting(1e5, "In Pa.", low=1e-3, high=1e12)

    def cells(self, points: int = POINTS) -> tuple[Floats, Floats]:
        """Return the (points, points) x and y of the cells, in m from the pad's centre."""
        axis = self.thickness * cell_centres(points)
        x, y = np.meshgrid(axis, axis, indexing="ij")
        return x, y

    def ball(self, radius: float, depth: float = 0.0, centre: Sequence[float] = (0, 0)) -> Floats:
        """Return the (x, y) penetration of a ball. All are in m."""
        scale = self.thickness
        return scale * shapes.sphere(radius / scale, depth / scale, [c / scale for c in centre])

    def inputs(self, penetration: ArrayLike) -> Floats:
        """Map (x, y) or (samples, x, y) penetrations in m to a batch of the model's inputs."""
        values = np.atleast_2d(penetration) / self.thickness
        return values.reshape(-1, 1, *values.shape[-2:])

    def contact(self, fields: ArrayLike) -> Contact:
        """Map the model's or the solver's (..., 4, x, y) fields to SI units."""
        force = self.shear_modulus * self.thickness**2 * total_force(fields)
        values = np.asarray(fields, float)
        displacement = self.thickness * values[..., :PRESSURE, :, :]
        return Contact(displacement, self.shear_modulus * values[..., PRESSURE, :, :], force)
