"""Planes that tips touch, and the settings that make MuJoCo's contact a spring in N/m."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.mjcf import numbers

# A hard surface gives by so many metres under a firm contact, and is damped over so many seconds.
_HARD_DEFLECTION, _HARD_RELAXATION = 6e-5, 2.5e-3
# A tip that sticks loses its speed at this rate, in 1/s.
_GRIP = 400.0


@dataclass(frozen=True)
class TrueSurface:
    """A plane that pushes with stiffness · depth + damping · rate, and has Coulomb friction.

    `normal` points out of it, and a tip's origin is in the plane of `point` at first touch.
    """

    normal: Floats
    point: Floats
    stiffness: float
    damping: float
    friction: float

    def height(self, position: Floats) -> float:
        """Return how far a tip's origin is from touching, in m."""
        return float(self.normal @ (position - self.point))


def hard_spring(force: float) -> tuple[float, float]:
    """Return a hard surface's stiffness and damping, for a robot that presses with this force."""
    stiffness = force / _HARD_DEFLECTION
    return stiffness, _HARD_RELAXATION * stiffness


def plane_geoms(surfaces: Sequence[TrueSurface], radius: float) -> str:
    """Return the planes' MJCF, for tips that are spheres of this radius."""
    return "".join(
        f'<geom name="surface{index}" type="plane" size="0 0 1" zaxis="{numbers(surface.normal)}" '
        f'pos="{numbers(surface.point - radius * surface.normal)}"/>'
        for index, surface in enumerate(surfaces)
    )


def contact_pairs(surfaces: Sequence[TrueSurface], tips: int, step: float) -> str:
    """Return the MJCF that pairs every tip with every plane. A tip's `invweight0` must be 1.

    With an impedance d and solref (−K, −B), MuJoCo's normal force is
    (K · depth + B · rate − d · acceleration) / (1 − d). The usual d, near 1, makes the stiffness
    go with the robot's inertia at the tip. A small one leaves the same spring in any pose.
    """
    pairs = ""
    for index, surface in enumerate(surfaces):
        mass = _contact_mass(surface, step)
        impedance = mass / (1 + mass)
        spring = -(1 - impedance) * np.array([surface.stiffness, surface.damping])
        pairs += "".join(
            f'<pair geom1="surface{index}" geom2="tip{tip}" condim="3" solref="{numbers(spring)}" '
            f'solimp="{numbers([impedance, impedance, 1])}" '
            f'solreffriction="{numbers([0, -_GRIP * impedance])}" '
            f'friction="{numbers([surface.friction] * 2)} 0 0 0"/>'
            for tip in range(tips)
        )
    return pairs


def friction_ratio(surfaces: Sequence[TrueSurface], mass: float, step: float) -> float:
    """Return the `impratio` with which friction holds a robot of this mass, in spite of a small d.

    It also keeps a sliding tip from being lifted, as MuJoCo's cone would otherwise do.
    """
    return max((mass / _contact_mass(surface, step) for surface in surfaces), default=1.0)


def _contact_mass(surface: TrueSurface, step: float) -> float:
    """Return d / (1 − d), in kg: enough to keep the spring stable under the lightest tip."""
    return max(2e-4, (surface.stiffness * step**2 + 2 * surface.damping * step) / 4)
