"""Throws out glitches and the readings of dead encoders, from past samples only."""

import math
from enum import IntEnum

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.control.layout import Layout
from reno_ros.signals.cleaning import SPIKE_FACTOR, SPIKE_ROWS
from reno_ros.signals.steps import FEW_TICKS

# However still it has been, a joint may move this far in a step, in rad or m, and its velocity
# may change by this much.
_LEAST_LEAP, _LEAST_SPEED_LEAP = 0.02, 2.0
# A velocity that stays where it leapt to was an impact, if that is within so many allowed leaps.
_IMPACT = 10.0
# The largest change is forgotten over about this many samples.
_MEMORY = 1 - 1e-4
# Braking makes a joint's last step at most a third of the one before. An encoder dies mid-stride.
_MID_STRIDE = 0.6
_LAST, _LARGEST, _TICK, _STEP, _STEP_BEFORE, _SUSPECTS = range(6)


class Finding(IntEnum):
    """A JUMP is a glitch that has lasted, and is believed from now on."""

    GOOD = 0
    JUMP = 1
    GLITCH = 2
    DEAD = 3


class Screen:
    """With `has_inertia`, a joint cannot stop dead. One that obeys position commands can."""

    def __init__(self, layout: Layout, has_inertia: bool) -> None:
        count = len(layout.channels.state)
        self._least, self._can_die = np.zeros(count), np.zeros(count, bool)
        self._least[layout.positions] = _LEAST_LEAP
        self._least[layout.measured_velocities] = _LEAST_SPEED_LEAP
        self._can_die[layout.positions[layout.motors]] = has_inertia
        self._memory = np.zeros((6, count))
        self._memory[_LAST], self._memory[_TICK] = np.nan, np.inf

    def __call__(self, row: Floats) -> tuple[int, int]:
        """Return a `Finding` and its channel. A glitch that is not a joint's is mended in place."""
        return _screened(row, self._least, self._can_die, self._memory)

    def forget_stride(self) -> None:
        """The last change spanned a gap, so a joint that rests now has not stopped dead."""
        self._memory[_STEP] = 0.0


@njit(cache=True)
def _screened(row: Floats, least: Floats, can_die: np.ndarray, memory: Floats) -> tuple[int, int]:
    finding, channel = Finding.GOOD.value, 0
    sizes, missed = np.abs(row - memory[_LAST]), memory[_SUSPECTS].max()
    for i in range(len(row)):
        if least[i] == _LEAST_LEAP and sizes[i] > math.pi:
            sizes[i] = abs(sizes[i] - 2 * math.pi)
        most, own = max(SPIKE_FACTOR * memory[_LARGEST, i], least[i]), Finding.GOOD.value
        if least[i] == _LEAST_SPEED_LEAP and memory[_SUSPECTS, i]:
            most *= _IMPACT
        most += missed * least[i]
        memory[_SUSPECTS, i] = memory[_SUSPECTS, i] + 1 if sizes[i] > most > 0 else 0
        if memory[_SUSPECTS, i] > SPIKE_ROWS:
            own = Finding.JUMP.value if least[i] else own
        elif memory[_SUSPECTS, i] and least[i]:
            own = Finding.GLITCH.value
        elif memory[_SUSPECTS, i]:
            row[i], sizes[i] = memory[_LAST, i], 0.0
        elif can_die[i] and sizes[i] == 0:
            step = memory[_STEP, i]
            if step > max(FEW_TICKS * memory[_TICK, i], _MID_STRIDE * memory[_STEP_BEFORE, i]):
                own = Finding.DEAD.value
        if own > finding:
            finding, channel = own, i
    if finding > Finding.JUMP.value:
        # The robot goes on moving while it is not seen.
        if finding == Finding.DEAD.value:
            memory[_LARGEST] += memory[_STEP] / SPIKE_FACTOR
        return finding, channel
    for i in range(len(row)):
        memory[_LAST, i] = row[i]
        if memory[_SUSPECTS, i] > SPIKE_ROWS and least[i]:
            memory[_SUSPECTS, i] = 0
        elif sizes[i] >= 0:
            memory[_LARGEST, i] = max(_MEMORY * memory[_LARGEST, i], sizes[i])
            memory[_STEP_BEFORE, i], memory[_STEP, i] = memory[_STEP, i], sizes[i]
            if sizes[i] > 1e-9 * abs(row[i]):
                memory[_TICK, i] = min(memory[_TICK, i], sizes[i])
    return finding, channel
