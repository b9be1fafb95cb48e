"""The excitation that gathers data."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.settings import ControlSettings

# The random command forgets itself over this many seconds, which feedback cannot explain.
_MEMORY = 0.02
# It is drawn at most this often, in seconds, and is straight in between.
_DRAW_PERIOD = 0.005
# Of the slew limit. The rest is left to the feedback.
_SLEW_SHARE = 0.7
# With velocity commands and no stiffness, the speed for each unit of error, in 1/s.
_HOMING = 3.0


class Excitation:
    """Follows the reference with no model, and adds a random command."""

    def __init__(self, settings: ControlSettings, layout: Layout, seed: int) -> None:
        self._interface, self._rest = settings.command_interface, settings.each("safe_effort")
        self._stiffness, self._damping = settings.each("stiffness"), settings.each("damping")
        if self._interface == "velocity" and not settings.stiffness:
            self._stiffness += _HOMING
        self._deviations, self._random = settings.each("excitation"), np.random.default_rng(seed)
        self._slew = _SLEW_SHARE * settings.each("slew")
        self._positions = layout.positions[layout.motors]
        self._velocities = layout.velocities[layout.motors]
        self._noise = self._change = np.zeros_like(self._rest)
        self._steps_left = 0

    def __call__(self, history: History, goal: Goal) -> Floats:
        """Return the next command, before the limits."""
        wanted, noise = goal.at(history.time), self._next_noise(history.period)
        if self._interface == "position":
            return wanted[self._positions] + noise
        pull = self._stiffness * (wanted - history.state)[self._positions] + noise
        if self._interface == "velocity":
            return wanted[self._velocities] + pull
        return self._rest + pull - self._damping * history.smoothed[self._velocities]

    def _next_noise(self, period: float) -> Floats:
        if not self._steps_left:
            self._steps_left = steps = max(1, round(_DRAW_PERIOD / period))
            kept, reach = math.exp(-steps * period / _MEMORY), self._slew * period
            fresh = self._deviations * self._random.standard_normal(len(self._rest))
            change = (kept - 1) * self._noise + math.sqrt(1 - kept**2) * fresh
            self._change = np.clip(change / steps, -reach, reach)
        self._steps_left -= 1
        self._noise = self._noise + self._change
        return self._noise
