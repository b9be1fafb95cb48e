"""The state and the disturbance that the MPC plans from."""

import math
from collections import deque
from itertools import islice
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.control.control_model import ControlModel
from reno_ros.switched.model.misfits import mode_misfits
from reno_ros.switched.model.rollout import UNKNOWN_MODE, chosen_mode

# A step may also be mispredicted by this share of its change, which the gain margin bears.
_EXCUSED_CHANGE = 0.25


class Corrections(NamedTuple):
    """The shares of a step's error that correct the state, and the disturbance."""

    state: float
    disturbance: float


class StateEstimator:
    """x̂ ← A x̂ + B u + c + d, and then x̂ += α e and d += β e, where e = y − x̂.

    The disturbance d is what removes a steady tracking error. Each contact state has its own,
    because what the model misses in contact says nothing of free motion. With the same shares in
    every channel the observer is stable in every mode, so a switch needs no new gain.
    """

    def __init__(
        self, model: ControlModel, corrections: Corrections, measured: Floats, sent: deque[Floats]
    ) -> None:
        self.model, self.corrections, self.mode = model, corrections, UNKNOWN_MODE
        self.state = model.settled(measured, sent[-1])
        self.offsets = np.zeros((len(model.matrices), len(measured)))
        self._raw = self.state.copy()

    def observe(self, measured: Floats, sent: deque[Floats], steps: int) -> bool:
        """Take a sample that came `steps` periods after the last, and return if it is explained."""
        model, late = self.model, math.floor(self.model.delay)
        steps = min(steps, len(sent) - late - 1)
        commands = np.array([sent[k] for k in range(-late - steps - 1, -late)])
        fraction, tolerance = model.delay - late, model.source.certificate.tolerance
        offset = self.offsets[self.mode]
        found = steps > 1 or is_explained(
            model.witnesses, self._raw, commands, fraction, measured, offset, tolerance
        )
        given = model.matrices, model.guard, self.offsets, self.state
        self.mode = advanced(*given, self.mode, commands, fraction)
        state_share, disturbance_share = self.corrections
        shares = 1 - (1 - state_share) ** steps, disturbance_share / steps
        corrected(self.state, self.offsets, model.contacts, self.mode, measured, *shares)
        self._raw = np.concatenate([measured, self.state[len(measured) :]])
        return found

    def ahead(self, sent: deque[Floats]) -> tuple[Floats, int]:
        """Return the state at which the next command begins to act, and the mode that led there."""
        model, state = self.model, self.state.copy()
        late = math.floor(model.delay)
        commands = np.array(list(islice(reversed(sent), late + 1))[::-1])
        given = model.matrices, model.guard, self.offsets, state, self.mode
        return state, advanced(*given, commands, model.delay - late)

    def take_over(self, last: "StateEstimator", sent: deque[Floats]) -> None:
        """Expect the same next state as another estimator does, so that no command jumps."""
        count, command = self.offsets.shape[1], np.array([sent[-1]] * 2)
        self.state[:count] = last.state[:count]
        ends = last.state.copy(), self.state.copy()
        for each, end in zip((last, self), ends, strict=True):
            model = each.model
            mode = advanced(model.matrices, model.guard, each.offsets, end, each.mode, command, 0.0)
        alike = self.model.contacts == self.model.contacts[mode]
        self.offsets[alike] += ends[0][:count] - ends[1][:count]


@njit(cache=True)
def advanced(
    matrices: Floats,
    guard: Floats,
    offsets: Floats,
    state: Floats,
    mode: int,
    commands: Floats,
    fraction: float,
) -> int:
    """Move `state` a step for each command but the first, and return the last mode."""
    states, point = len(state), np.ones(matrices.shape[2])
    for step in range(1, len(commands)):
        point[:states] = state
        point[states:-1] = commands[step] + fraction * (commands[step - 1] - commands[step])
        mode = chosen_mode(guard, mode, point)
        state[:] = matrices[mode] @ point
        state[: offsets.shape[1]] += offsets[mode]
    return mode


@njit(cache=True)
def corrected(
    state: Floats,
    offsets: Floats,
    contacts: Ints,
    mode: int,
    measured: Floats,
    state_share: float,
    disturbance_share: float,
) -> None:
    """Correct `state`, and the `offsets` of the mode's contact state."""
    error = measured - state[: len(measured)]
    state[: len(measured)] += state_share * error
    for each in range(len(offsets)):
        if contacts[each] == contacts[mode]:
            offsets[each] += disturbance_share * error


@njit(cache=True)
def is_explained(
    matrices: Floats,
    before: Floats,
    commands: Floats,
    fraction: float,
    measured: Floats,
    offset: Floats,
    tolerance: Floats,
) -> bool:
    """Whether some mode, with the disturbance or without, predicts a step within the tolerance."""
    tolerance = tolerance + _EXCUSED_CHANGE * np.abs(measured - before[: len(measured)])
    acting = commands[-1] + fraction * (commands[-2] - commands[-1])
    point = np.concatenate((before, acting, np.ones(1)))
    misses = np.empty((1, len(matrices), len(measured)))
    for mode in range(len(matrices)):
        own = measured - matrices[mode] @ point
        misses[0, mode] = np.minimum(np.abs(own), np.abs(own - offset))
    return mode_misfits(np.zeros((1, len(measured))), misses, tolerance).min() <= 1
