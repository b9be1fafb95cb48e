"""Tells when a tracking error keeps growing."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits
from reno_ros.control.regulator import Regulator
from reno_ros.errors import RenoError

# A joint may move away from its goal by its braking distance, plus this share of its limits' range
# or, if that is less, this many deviations of the motion that the model was fitted to.
_RECEDING_SHARE, _RECEDING_SPREADS = 0.15, 3.0


class ErrorWatch:
    """Only a tracked joint's own motion away from its goal counts, since a goal may jump."""

    def __init__(self, regulator: Regulator, limits: Limits, layout: Layout) -> None:
        model, positions = regulator.model, layout.positions.tolist()
        own = [i for i, at in enumerate(model.columns) if at in positions and regulator.weights[i]]
        self._columns = [model.columns[i] for i in own]
        self._joints = [layout.joints[positions.index(column)] for column in self._columns]
        self._bounds = low, high = limits.state_min[self._columns], limits.state_max[self._columns]
        spreads = model.source.scale.spread[own]
        self._leeway = np.minimum(_RECEDING_SHARE * (high - low), _RECEDING_SPREADS * spreads)
        self._receded, self._braking = np.zeros(len(own)), np.zeros(len(own))
        self._last: Floats | None = None

    def check(self, history: History, goal: Goal, seconds: float, braking_seconds: float) -> None:
        """Take the state, `seconds` after the last, and raise if a joint has got away."""
        here = history.state[self._columns]
        errors = here - goal.at(history.time)[self._columns].clip(*self._bounds)
        moved, self._last = here - (here if self._last is None else self._last), here
        braking = np.abs(moved) * (braking_seconds / seconds)
        self._braking = np.where(self._receded > 0, self._braking, braking)
        receded = np.maximum(self._receded + np.sign(errors) * moved, 0)
        self._receded = np.minimum(receded, np.abs(errors))
        if (is_lost := self._receded > self._leeway + self._braking).any():
            raise RenoError(f"the tracking error of {self._joints[is_lost.argmax()]} keeps growing")
