"""When a quadruped's feet are in the air, and where it means to go."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.skeleton import GRAVITY
from reno_ros.physics.urdf.stance import Stance

# A stride's seconds over the root of the hips' height in m, and its limits in seconds.
_PERIOD, _PERIOD_LIMITS = (0.6, 0.78), (0.3, 0.6)
# The share of a stride that a foot is in the air.
_SWING = (0.4, 0.45)
# Forward and sideways, as Froude numbers, and turning, in rad/s.
_SLOWEST, _FASTEST = np.array([-0.15, -0.08, -0.5]), np.array([0.3, 0.08, 0.5])
# In seconds: a stand, one leg of a walk, and the time to take on a new velocity.
_STAND, _LEG, _EASING = (0.8, 1.8), (1.5, 3.0), 0.5
_LEGS_OF_A_WALK = (2, 5)


class Beat(NamedTuple):
    """One period's plan. `velocity` is forward, sideways and turning.

    The feet in `swinging` have done `progress` of their swing. It is negative just before they
    lift, and over 1 just after they land.
    """

    velocity: Floats
    swinging: list[int]
    progress: float


class Footsteps:
    """An endless trot with stands, `rate` beats a second. `period` and `swing` are in seconds."""

    def __init__(self, stance: Stance, rate: float, random: np.random.Generator) -> None:
        natural = random.uniform(*_PERIOD) * np.sqrt(stance.hip_height)
        self._rows = round(float(np.clip(natural, *_PERIOD_LIMITS)) / 2 * rate)
        self.period = 2 * self._rows / rate
        self.swing = random.uniform(*_SWING) * self.period
        self._rate, self._random = rate, random
        speed = np.sqrt(GRAVITY * stance.hip_height)
        self._units, self._velocity = np.array([speed, speed, 1.0]), np.zeros(3)
        diagonal = (stance.feet - stance.feet.mean(axis=0))[:, :2].prod(axis=1) > 0
        self._pairs = [np.flatnonzero(pair).tolist() for pair in (diagonal, ~diagonal)]

    def __iter__(self) -> Iterator[Beat]:
        random, still = self._random, np.zeros(3)
        while True:
            self._velocity = still
            yield from [Beat(still, [], 0.0)] * round(random.uniform(*_STAND) * self._rate)
            for _ in range(random.integers(*_LEGS_OF_A_WALK)):
                velocity = self._units * random.uniform(_SLOWEST, _FASTEST)
                yield from self._trot(velocity, random.uniform(*_LEG))
            yield from self._trot(still, 3 * _EASING)

    def _trot(self, velocity: Floats, seconds: float) -> Iterator[Beat]:
        times = np.arange(self._rows) / self._rate - self.period / 4
        progresses = (0.5 + times / self.swing).tolist()
        for pair in self._pairs * round(seconds / self.period):
            for progress in progresses:
                change = (velocity - self._velocity) / (_EASING * self._rate)
                self._velocity = self._velocity + change
                yield Beat(self._velocity, pair, progress)
