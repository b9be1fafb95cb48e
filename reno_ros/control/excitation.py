"""The excitation that gathers data."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.settings import ControlSettings

# The share of the random effort that one step keeps. Its bandwidth is then a twenty-fifth of the
# sample rate, which a slew limit lets through and feedback cannot explain.
_MEMORY = 0.78


class Excitation:
    """A spring and a damper about the reference, plus random effort."""

    def __init__(self, settings: ControlSettings, seed: int) -> None:
        self._rest = settings.each("safe_effort")
        self._stiffness, self._damping = settings.each("stiffness"), settings.each("damping")
        self._deviations, self._random = settings.each("excitation"), np.random.default_rng(seed)
        self._noise = np.zeros_like(self._rest)

    def __call__(self, errors: Floats, velocities: Floats) -> Floats:
        """`errors` are the positions less the reference's."""
        fresh = self._deviations * self._random.standard_normal(len(errors))
        self._noise = _MEMORY * self._noise + np.sqrt(1 - _MEMORY**2) * fresh
        return self._rest - self._stiffness * errors - self._damping * velocities + self._noise
