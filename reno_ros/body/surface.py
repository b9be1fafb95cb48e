"""A plane that a tip presses on: normal force = stiffness · depth + damping · rate of depth."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.body.conditioning import low_pass_step

# Joint angles place a tip to about this share of the reach.
PLACEMENT = 5e-4
# A touch stays on a surface while the filter remembers this much of being near it.
_REMEMBERED = 0.01


class Touches(NamedTuple):
    """Rows in which one tip presses on something. `pieces` numbers short, unbroken runs of them."""

    points: Floats
    velocities: Floats
    forces: Floats
    pieces: Ints

    def take(self, rows: np.ndarray) -> "Touches":
        """Keep some rows."""
        return Touches._make(column[rows] for column in self)


@dataclass(frozen=True, eq=False)
class Surface:
    """In the root link's frame and SI units. `normal` points out of the surface.

    `point` is where the origin of the link `tip`, or its tool point, is when the touch begins. If
    `is_hard`, the surface gave too little to measure, and `stiffness` is a lower bound. `friction`
    is None until the tip has slid. A touch is on this surface if its normal force is within
    `tolerance` of the model's. `seconds` is how long it was touched for in the fit. One that is not
    `active` has been taken away.
    """

    tip: str
    normal: Floats
    point: Floats
    stiffness: float
    damping: float
    friction: float | None
    is_hard: bool
    tolerance: float
    seconds: float
    active: bool = True

    def depths(self, points: Floats) -> Floats:
        """Return how far inside the surface each point is."""
        return (self.point - points) @ self.normal

    def misfits(self, touches: Touches) -> Floats:
        """Return each touch's error of normal force, in tolerances. Under 1 is on the surface."""
        model = self.stiffness * self.depths(touches.points)
        model -= self.damping * touches.velocities @ self.normal
        pressing = touches.forces @ self.normal
        return np.where(pressing > 0, np.abs(pressing - model) / self.tolerance, np.inf)

    @property
    def row(self) -> Floats:
        """For compiled code: the normal, and then the columns that are named below."""
        numbers = self.stiffness, self.damping, self.friction or 0.0, self.is_hard, self.tolerance
        return np.r_[self.normal, self.normal @ self.point, numbers]

    def __str__(self) -> str:
        normal, point = (", ".join(f"{x:.3f}" for x in v) for v in (self.normal, self.point))
        spring = (
            f"stiffness at least {self.stiffness:.2g} N/m"
            if self.is_hard
            else f"stiffness {self.stiffness:.0f} N/m, damping {self.damping:.0f} N·s/m"
        )
        friction = "not yet known" if self.friction is None else f"{self.friction:.2f}"
        plane = f"the plane through ({point}) with the normal ({normal})"
        return f"{self.tip} on {plane}, {spring}, friction {friction}"


HEIGHT, STIFFNESS, DAMPING, FRICTION, IS_HARD, TOLERANCE, COLUMNS = range(3, 10)
# What `follow_surfaces` keeps of each: the last depth, force and nearness, and the filter's past.
MEMORY = (4, 3)


@njit(cache=True, nogil=True)
def follow_surfaces(
    surfaces: Floats,
    points: Floats,
    forces: Floats,
    is_pressing: np.ndarray,
    weights: Floats,
    dt: float,
    reach: float,
    memory: Floats,
) -> Ints:
    """Return which surface each row's touch is on, or −1, and bring its force up to date.

    The estimate of a force lags by the filter. The unfiltered `points` do not, so on a soft surface
    the change of the spring's force since then is added.
    """
    found = np.full(len(points), -1)
    for row in range(len(points)):
        best, lead = 1.0, 0.0
        for number, surface in enumerate(surfaces):
            past, depth, pressing = memory[number], surface[HEIGHT], 0.0
            for i in range(3):
                depth -= surface[i] * points[row, i]
                pressing += surface[i] * forces[row, i]
            for i in range(1, 3):
                low_pass_step(weights, past, i)
            middle, rate = (depth + past[0, 0]) / 2, (depth - past[0, 0]) / dt
            spring = max(surface[STIFFNESS] * middle + surface[DAMPING] * rate, 0.0) * (depth > 0)
            past[0, 0], past[0, 1], past[0, 2] = depth, spring, depth > -PLACEMENT * reach
            misfit = math.fabs(pressing - past[1, 1]) / surface[TOLERANCE]
            if is_pressing[row] and misfit <= best and max(past[0, 2], past[1, 2]) > _REMEMBERED:
                found[row], best = number, misfit
                lead = 0.0 if surface[IS_HARD] else max(spring - past[1, 1], -max(pressing, 0.0))
        if lead:
            forces[row] += lead * surfaces[found[row], :3]
    return found
