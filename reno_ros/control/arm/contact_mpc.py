"""The switched MPC of the tip's height above a surface.

    mass · acceleration = input − drag · speed + coupling · force

The force is 0 in the free mode, and that of the surface's spring in the other. Each stage of the
horizon takes its mode from where the last plan's inputs lead, so a plan holds the landing or the
lift-off before it happens. The goal is eased in, so that the tip arrives with no speed to spare.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.control.program import Program

# The horizon has so many stages, and lasts this many times the loop's time constant.
_STAGES, _HORIZON = 12, 4.0
# The goal is approached with two poles at this share of the bandwidth.
_EASING = 0.5
# A depth beyond the highest force costs this many times what another error of height does.
_EXCESS = 10.0


class HeightModel(NamedTuple):
    """The equation's terms, the surface's spring, and the bandwidth of the loop in rad/s."""

    mass: float
    drag: float
    coupling: float
    stiffness: float
    damping: float
    bandwidth: float


class ContactMpc:
    """`eased` is the height and the speed that are aimed at now. No aim is faster than `speed`."""

    def __init__(self, height: float, speed: float) -> None:
        self.eased, self._speed = np.array([height, 0.0]), speed
        self._program, self._plan = Program(2 * _STAGES, _STAGES + 1), np.zeros(_STAGES + 1)

    def solve(
        self,
        model: HeightModel,
        height: float,
        speed: float,
        goal: float,
        lowest: float,
        bounds: tuple[float, float],
        seconds: float,
    ) -> float:
        """Return the input for the next `seconds`, within `bounds`. `lowest` is a soft limit."""
        numbers = np.array([*model, height, speed, goal, lowest, *bounds, self._speed], float)
        *problem, aimed = _condensed(numbers, self.eased, self._plan)
        self._plan, (aim, aim_speed) = self._program.solve(*problem), self.eased
        self.eased[:] = ease(aim, aim_speed, goal, self._speed, model.bandwidth, seconds)
        return float(np.clip(aimed + model.mass * self._plan[0], *bounds))


@cache
def compile_contact_mpc() -> None:
    """Load the kernels, so that no sample waits for numba."""
    ContactMpc(0.0, 1.0).solve(HeightModel(*[1.0] * 6), 0, 0, 1.0, -1, (-1, 1), 1.0)


@njit(cache=True)
def ease(
    height: float, speed: float, goal: float, fastest: float, bandwidth: float, seconds: float
) -> tuple[float, float]:
    """Return the height and the speed that are aimed at after `seconds`."""
    rate = _EASING * bandwidth
    wanted = min(max(rate / 2 * (goal - height), -fastest), fastest)
    after = wanted + (speed - wanted) * np.exp(-2 * rate * seconds)
    return height + seconds * (speed + after) / 2, after


@njit(cache=True)
def _condensed(
    numbers: Floats,
    eased: Floats,
    last: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats, float]:
    """Return the program, and the first input that the eased goal itself needs.

    The unknowns are each stage's further input over the mass, and then the excess depth.
    """
    mass, drag, coupling, stiffness, damping, bandwidth = numbers[:6]
    height, speed, goal, lowest, least, most, fastest = numbers[6:]
    h, size = _HORIZON / bandwidth / _STAGES, _STAGES + 1
    hessian, gradient = np.eye(size), np.zeros(size)
    hessian[-1, -1] = _EXCESS * _STAGES
    rows, lower = np.eye(2 * _STAGES, size), np.empty(2 * _STAGES)
    upper, aim, aim_speed, first = np.full(2 * _STAGES, np.inf), eased[0], eased[1], 0.0
    # The height and the speed are affine in the unknowns. Their last entries are the constants.
    heights, speeds = np.zeros(size), np.zeros(size)
    heights[-1], speeds[-1], guess = height, speed, last.copy()
    guess[-1] = 1.0
    for stage in range(_STAGES):
        following, following_speed = ease(aim, aim_speed, goal, fastest, bandwidth, h)
        middle, pace = (aim + following) / 2, (aim_speed + following_speed) / 2
        pushed = max(-stiffness * middle - damping * pace, 0.0) * (middle < 0)
        aimed = mass * (following_speed - aim_speed) / h + drag * pace - coupling * pushed
        first = first if stage else aimed
        touching = coupling * (np.sum((heights + h / 2 * speeds) * guess) < 0)
        spring, resistance = touching * stiffness, drag + touching * (damping + stiffness * h / 2)
        change = -spring * heights - resistance * speeds
        change[stage] += mass
        change[-1] += aimed
        change *= h / (mass + h * resistance / 2)
        heights, speeds = heights + h * (speeds + change / 2), speeds + change
        aim, aim_speed = following, following_speed
        for row, wanted, weight in (
            (heights, aim, bandwidth**4),
            (speeds, aim_speed, bandwidth**2),
        ):
            for i in range(stage + 1):
                gradient[i] += weight * row[i] * (row[-1] - wanted)
                for j in range(stage + 1):
                    hessian[i, j] += weight * row[i] * row[j]
        lower[stage], upper[stage] = (least - aimed) / mass, (most - aimed) / mass
        for i in range(_STAGES):
            rows[_STAGES + stage, i] = bandwidth**2 * heights[i]
        rows[_STAGES + stage, -1] = 1.0
        lower[_STAGES + stage] = bandwidth**2 * (lowest - heights[-1])
    return hessian, gradient, rows, lower, upper, first
