"""A switched model that is corrected by its own recent errors."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.switched.model.rollout import UNKNOWN_MODE, roll
from reno_ros.switched.model.switched_model import SwitchedModel


def refuse_body(model: SwitchedModel) -> None:
    """Raise for a model whose matrices hold at one pose only."""
    if model.body:
        raise RenoError("the controller needs a model without a URDF: give the identifier a state")


class Predictor:
    """Adds an offset to each mode's c, which takes the share `gain` of each one-step error there.

    That is a disturbance observer: it is what removes a steady tracking error. Each mode has its
    own, because what the model misses in contact says nothing of free motion.
    """

    def __init__(self, model: SwitchedModel, gain: float) -> None:
        refuse_body(model)
        self.model, self._gain = model, gain
        self._dynamics = model.dynamics.copy()
        self._last_mode = UNKNOWN_MODE

    def rollout(self, state: Floats, inputs: Floats) -> tuple[Floats, Ints]:
        """Return the state after each of the inputs, and the modes that the guard chose."""
        steps = len(inputs)
        paths, modes = roll(
            self._dynamics,
            self.model.active_guard,
            state[None],
            np.array([self._last_mode]),
            inputs,
            np.ones(steps),
            np.array([[0, steps]]),
            steps,
        )
        return paths[0], modes[0]

    def observe(self, before: Floats, applied: Floats, after: Floats) -> None:
        """Learn from one step."""
        (expected,), (self._last_mode,) = self.rollout(before, applied[None])
        self._dynamics[self._last_mode, :, -1] += self._gain * (after - expected)

    def succeeded_by(self, model: SwitchedModel, state: Floats, applied: Floats) -> "Predictor":
        """Return a predictor on a new model, which expects the same next state as this one."""
        successor = Predictor(model, self._gain)
        (expected,), _ = self.rollout(state, applied[None])
        if self._last_mode < len(model.active) and model.active[self._last_mode]:
            successor._last_mode = self._last_mode
        (fresh,), (mode,) = successor.rollout(state, applied[None])
        successor._dynamics[mode, :, -1] += expected - fresh
        return successor


def compile_rollout() -> None:
    """Compile the rollout now, or load it from numba's cache, so that no command waits for it."""
    matrix, row, first = np.ones((1, 1, 3)), np.ones((1, 1)), np.zeros(1, np.int64)
    roll(matrix, matrix, row, first, row, row[0], np.array([[0, 1]]))
