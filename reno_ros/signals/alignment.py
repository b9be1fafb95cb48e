"""Lines up values that arrive on different topics, at different rates, into samples."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

# Two sources share a clock if their stamps lead the receive time by the same to within this, in
# seconds. Otherwise only receive times are compared, so that a clock offset invents no delay.
SAME_CLOCK = 0.1
# No sample is received before it is taken, so a stamp that leads by this much is on another clock.
_IMPOSSIBLE_LEAD = 0.012
# A state value older than this share of its period has a nearer successor on the way.
# It is above one half so that sources half a period apart do not wait for each other for ever.
NEAREST_SHARE = 0.6
INPUT_HISTORY = 256


class Sample(NamedTuple):
    """A whole state, and the input that acted over the step that ended in it."""

    time: float
    state: list[float]
    applied: list[float]


class _Moment(NamedTuple):
    stamp: float
    received: float

    def clock_shared_with(self, other: "_Moment") -> int:
        """Return the index of the field by which the two can be compared."""
        mine, theirs = self.stamp - self.received, other.stamp - other.received
        is_ahead = (mine > _IMPOSSIBLE_LEAD) != (theirs > _IMPOSSIBLE_LEAD)
        return 0 if abs(mine - theirs) < (_IMPOSSIBLE_LEAD if is_ahead else SAME_CLOCK) else 1


class Aligner:
    """Makes a sample each time that every state channel has a new value.

    An input that comes with the state acts from that sample to the next, as in a log's row.
    Any other input holds its last value, and a step takes the one in force at its midpoint:
    a controller's reply to a sample belongs to the step that follows it.
    """

    def __init__(self, states: int, inputs: int) -> None:
        self._states = states
        self._state = [math.nan] * states
        self._moments: list[_Moment | None] = [None] * states
        self._periods = [math.inf] * states
        self._pending = set(range(states))
        self._row_inputs = [math.nan] * inputs
        self._applied = [math.nan] * inputs
        self._commands: dict[int, deque[tuple[_Moment, float]]] = {}
        self._last: _Moment | None = None
        self.last_received = [-math.inf] * (states + inputs)

    def push(
        self, values: Sequence[tuple[int, float]], stamp: float | None, received: float
    ) -> Sample | None:
        """Take one message's (channel index, value) pairs. Inputs are numbered after states."""
        now = _Moment(received if stamp is None else stamp, received)
        states, whole_states, received_at = 0, 0, self.last_received
        for index, value in values:
            if math.isfinite(value):
                received_at[index] = received
                whole_states += index < self._states
            states += index < self._states
        if whole_states < states:
            return Sample(now.stamp, [math.nan] * self._states, [math.nan] * len(self._applied))
        moments, pending = self._moments, self._pending
        for index, value in values:
            if (column := index - self._states) < 0:
                if (before := moments[index]) is not None and now[0] > before[0]:
                    self._periods[index] = now[0] - before[0]
                self._state[index], moments[index] = value, now
                pending.discard(index)
            elif states and column not in self._commands:
                self._row_inputs[column] = value
            else:
                self._commands.setdefault(column, deque(maxlen=INPUT_HISTORY)).append((now, value))
        if pending or not states or (states < self._states and self._is_skewed(now)):
            return None
        return self._sample(now)

    def _is_skewed(self, now: _Moment) -> bool:
        for moment, period in zip(self._moments, self._periods, strict=True):
            assert moment is not None
            clock = now.clock_shared_with(moment)
            if now[clock] - moment[clock] > NEAREST_SHARE * period:
                return True
        return False

    def _sample(self, now: _Moment) -> Sample:
        applied, self._applied = self._applied, self._row_inputs.copy()
        last = self._last or now
        for column, history in self._commands.items():
            clock = now.clock_shared_with(history[-1][0])
            midpoint = (last[clock] + now[clock]) / 2
            earlier = (value for moment, value in reversed(history) if moment[clock] <= midpoint)
            applied[column] = next(earlier, math.nan)
        self._last = now
        self._pending = set(range(self._states))
        return Sample(now.stamp, self._state.copy(), applied)
