"""The servo of an arm that takes position commands."""

from collections import deque

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.scenario import Scenario

# In rad/s.
_BANDWIDTH = (40.0, 70.0)
_DAMPING_RATIO = 0.8
# The integral term's corner, as a share of the bandwidth.
_INTEGRAL = 0.1
# Drives smooth their commands, over about so many seconds.
_SMOOTHING = (0.008, 0.03)


class PositionServo:
    """A PID loop on the URDF's inertia and gravity, behind a filter. The seed tunes both."""

    def __init__(
        self, model: NominalModel, scenario: Scenario, random: np.random.Generator
    ) -> None:
        self._model, self._dt = model, 1 / scenario.rate
        self._bandwidth = random.uniform(*_BANDWIDTH)
        self._pace = 1 - np.exp(-self._dt / random.uniform(*_SMOOTHING))
        self._targets = deque[Floats](maxlen=scenario.delay + 1)
        self._aim: Floats | None = None
        self._integral: Floats | float = 0.0

    def efforts(self, targets: Floats, positions: Floats, velocities: Floats) -> Floats:
        """Return the efforts for the next period. The targets act the scenario's delay late."""
        last, bandwidth = positions if self._aim is None else self._aim, self._bandwidth
        self._targets.append(targets)
        self._aim = last + self._pace * (self._targets[0] - last)
        errors, slips = self._aim - positions, (self._aim - last) / self._dt - velocities
        self._integral += _INTEGRAL * bandwidth * self._dt * errors
        self._model.move(positions)
        pull = bandwidth * (errors + self._integral) + 2 * _DAMPING_RATIO * slips
        return self._model.efforts(0.0, bandwidth * pull)
