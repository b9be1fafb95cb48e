"""Commands that need no model: the safe behaviour, and the excitation that gathers data."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.settings import ControlSettings

# The share of the random effort that one step keeps. Its bandwidth is then a twenty-fifth of the
# sample rate, which a slew limit lets through and feedback cannot explain.
_MEMORY = 0.78


class Behaviours:
    """Each takes the commanded joints' values, and returns a command before the limits."""

    def __init__(self, settings: ControlSettings, seed: int) -> None:
        self.constant, self._kind = settings.each("safe_effort"), settings.safe_behaviour
        self._stiffness, self._damping = settings.each("stiffness"), settings.each("damping")
        self._deviations, self._random = settings.each("excitation"), np.random.default_rng(seed)
        self._noise = np.zeros_like(self.constant)

    def safe(self, errors: Floats, velocities: Floats) -> Floats:
        """`errors` are the positions less those to hold."""
        if self._kind == "constant":
            return self.constant
        return self._spring(errors * (self._kind == "hold"), velocities)

    def exciting(self, errors: Floats, velocities: Floats) -> Floats:
        """`errors` are the positions less the reference's."""
        fresh = self._deviations * self._random.standard_normal(len(errors))
        self._noise = _MEMORY * self._noise + np.sqrt(1 - _MEMORY**2) * fresh
        return self._spring(errors, velocities) + self._noise

    def _spring(self, errors: Floats, velocities: Floats) -> Floats:
        return self.constant - self._stiffness * errors - self._damping * velocities
