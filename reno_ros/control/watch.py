"""Watches what the robot and its commands do, whatever computes them."""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits

# A command may be at a limit for this many seconds more than it is off it.
LONGEST_SATURATION = 0.2
# An oscillation is this many reversals in a row of a command, which do not die away.
_REVERSALS, _DYING = 8, 0.6
# A swing counts from this share of the command's range, or of what it can slew in these seconds.
_LEAST_SWING, _SWING_SECONDS = 0.25, 0.1
# A joint must move once its command has changed by this share of its range, for these seconds.
# Where there are other joints, their braking can load one that friction holds, and so it is longer.
_MUST_MOVE, _STILL_SECONDS, _COUPLED_STILL_SECONDS = 0.25, 0.05, 0.15
_SATURATED, _PLACE, _ANCHOR, _PUSHED = range(4)
_PEAK, _TURN, _HEADING, _SINCE, _COUNT, _WIDEST = range(6)
_FAULTS = (
    "",
    "the command of {} stays saturated",
    "{} does not move, whatever its command: it is blocked, or its encoder is dead",
)


def usual_swings(limits: Limits) -> Floats:
    """Return each command's range, or if that is less, how far it can slew in a moment."""
    return np.minimum(limits.input_max - limits.input_min, limits.slew * _SWING_SECONDS)


class Reversals:
    """Counts the swings of each command, from `first` on. `count` of them are an oscillation."""

    def __init__(self, first: Floats, count: int = _REVERSALS) -> None:
        self._count = count
        self._memory = np.zeros((6, len(first)))
        self._memory[[_PEAK, _TURN]] = first

    def __call__(self, commands: Floats, least: Floats, seconds: float, half_period: float) -> int:
        """Return one that oscillates by over `least`, and within `half_period` a swing. Or −1."""
        return oscillating(commands, least, seconds, half_period, self._count, self._memory)


class Watch:
    """Begins at the present state. One that begins outside the limits may come back in.

    A state may pass its limits by the share `margin` of their range. Swings of a command that are
    smaller than `ignored` are meant.
    """

    def __init__(
        self, layout: Layout, limits: Limits, history: History, margin: float, ignored: Floats
    ) -> None:
        self._layout, self._reversals = layout, Reversals(history.sent[-1])
        self._least = np.maximum(_LEAST_SWING * usual_swings(limits), ignored)
        self._motors = layout.positions[layout.motors]
        spans = limits.state_max - limits.state_min
        self._margins = margin * np.where(np.isfinite(spans), spans, 0.0)
        self._excused = np.full(len(spans), np.inf if margin else 0.0)
        self._memory = np.zeros((4, len(layout.motors)))
        self._memory[_PLACE] = np.nan

    def trespass(self, history: History, limits: Limits) -> str:
        """Say which state channel has left its limits, if one has."""
        bounds = limits.state_min, limits.state_max, self._margins, self._excused
        channel = outside(history.smoothed, *bounds)
        return f"{self._layout.names[channel]} left its limits" if channel >= 0 else ""

    def fault(self, history: History, limits: Limits, rest: Floats, half_period: float) -> str:
        """Judge the newest command. Reversals up to `half_period` seconds apart are a series."""
        command, seconds = history.sent[-1], history.period * history.steps
        if (motor := self._reversals(command, self._least, seconds, half_period)) >= 0:
            return f"the command of {self._layout.commanded[motor]} oscillates"
        bounds, positions = (limits.input_min, limits.input_max), history.state[self._motors]
        fault, motor = judged(command, positions, seconds, *bounds, limits.slew, rest, self._memory)
        return _FAULTS[fault] and _FAULTS[fault].format(self._layout.commanded[motor])


@njit(cache=True)
def outside(state: Floats, low: Floats, high: Floats, margins: Floats, excused: Floats) -> int:
    """Return a channel that is further outside than it is allowed, or −1."""
    for i in range(len(state)):
        excess = max(state[i] - high[i], low[i] - state[i], 0.0)
        excused[i] = min(excused[i], excess)
        if excess > excused[i] + margins[i]:
            return i
    return -1


@njit(cache=True)
def judged(
    commands: Floats,
    positions: Floats,
    seconds: float,
    low: Floats,
    high: Floats,
    slew: Floats,
    rest: Floats,
    memory: Floats,
) -> tuple[int, int]:
    """Return the index of one of `_FAULTS`, and its command."""
    for i, command in enumerate(commands):
        own, span = memory[:, i], high[i] - low[i]
        # A solver leaves a command a hair inside its limit.
        is_saturated = min(high[i] - command, command - low[i]) < 1e-3 * span and command != rest[i]
        own[_SATURATED] = max(own[_SATURATED] + (seconds if is_saturated else -seconds), 0.0)
        if own[_SATURATED] > LONGEST_SATURATION:
            return 1, i
        if positions[i] != own[_PLACE]:
            own[_PLACE], own[_ANCHOR], own[_PUSHED] = positions[i], command, 0.0
        elif abs(command - own[_ANCHOR]) > _MUST_MOVE * min(span, slew[i]):
            own[_PUSHED] += seconds
            if own[_PUSHED] > (_COUPLED_STILL_SECONDS if len(commands) > 1 else _STILL_SECONDS):
                return 2, i
    return 0, 0


@njit(cache=True)
def oscillating(
    commands: Floats, least: Floats, seconds: float, half_period: float, count: int, memory: Floats
) -> int:
    """The loop of `Reversals`."""
    for i, command in enumerate(commands):
        own, onward = memory[:, i], command - memory[_PEAK, i]
        own[_SINCE] += seconds
        if onward * own[_HEADING] > 0:
            own[_PEAK] = command
        elif abs(onward) > least[i]:
            swing = abs(own[_PEAK] - own[_TURN])
            if own[_SINCE] > half_period or swing < _DYING * own[_WIDEST]:
                own[_COUNT] = own[_WIDEST] = 0.0
            own[_COUNT], own[_WIDEST] = own[_COUNT] + 1, max(own[_WIDEST], swing)
            own[_TURN], own[_PEAK] = own[_PEAK], command
            own[_HEADING], own[_SINCE] = np.sign(onward), 0.0
            if own[_COUNT] >= count:
                return i
    return -1
