"""Turns samples into steps, using past samples only, so that logs and live streams agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import CHUNK_ROWS
from reno_ros.signals.channels import Channels
from reno_ros.signals.labels import UNLABELLED
from reno_ros.signals.rotations import Unwrapper, unwrap

# Drivers repeat a state while they wait for the next. One that stays the same for this long, in
# seconds and in rows, is a claim that the robot rests, and is judged as a step with no change.
REST_SECONDS = 0.5
REST_ROWS = 20
# A stiff arm can be pressed on while its encoders stand still.
_STIFF_REST = (0.03, 2)
# An encoder that is read faster than it ticks repeats itself too, and those rows are true samples.
# They follow a step of at most this many ticks. A tick is a smallest change that recurs this often.
FEW_TICKS = 8.5
_TICK_SIGHTINGS = 5
# A row of exact zeros is a second publisher's placeholder if reaching it takes this many times the
# recent largest step, or if such a publisher has shown itself before. After this many in a row it
# is believed, as when a simulator resets.
ZERO_JUMP = 6.0
_STEP_MEMORY = 0.8
MOST_ZEROED = 20


class RowKind(IntEnum):
    """What a row turned out to be. STEP and REST rows each give one step."""

    STEP = 0
    REST = 1
    START = 2
    REPEAT = 3
    LATE = 4
    MISSING = 5
    ZEROED = 6


_TIME, _ELAPSED, _STARTS, _RESTING, _LABEL, _VALUES = range(6)
_NEW, _MOVING, _AT_REST = range(3)
# What a `Stepper` remembers between rows, of the stream and of each state channel.
_STREAM = np.dtype(
    [
        ("state_time", "f8"),
        ("moved_time", "f8"),
        ("newest_time", "f8"),
        ("late_time", "f8"),
        ("inputs_summed", "i8"),
        ("repeats", "i8"),
        ("zeroed", "i8"),
        ("phase", "i8"),
        ("has_placeholders", "?"),
        ("is_ticking", "?"),
    ],
    align=True,
)
_LAST, _LARGEST_STEP, _TICK, _SIGHTINGS = range(4)


@dataclass(frozen=True)
class Steps:
    """Steps (x, u) → x⁺ in order of arrival. One table, so that it is cheap to cut and to send."""

    table: Floats
    states: int

    @classmethod
    def empty(cls, states: int, inputs: int) -> "Steps":
        """No steps, of this width."""
        return cls(np.empty((0, _VALUES + 2 * states + inputs)), states)

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        """Put runs of steps end to end."""
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.table for part in parts]), parts[0].states)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice) -> "Steps":
        return Steps(self.table[rows], self.states)

    def where(self, keep: Bools) -> "Steps":
        """Keep some steps. One that follows a dropped step starts a new episode."""
        if keep.all():
            return self
        table = self.table.compress(keep, axis=0)
        table[np.concatenate([[False], ~keep[:-1]])[keep], _STARTS] = 1
        return Steps(table, self.states)

    def labelled(self, labels: Ints) -> "Steps":
        """Return the steps with these labels."""
        table = self.table.copy()
        table[:, _LABEL] = labels
        return Steps(table, self.states)

    @property
    def times(self) -> Floats:
        """When each step ended, in seconds."""
        return self.table[:, _TIME]

    @property
    def elapsed(self) -> Floats:
        """How long each step took by its stamps, in seconds."""
        return self.table[:, _ELAPSED]

    @property
    def starts(self) -> Bools:
        """Whether each step is the first of an episode."""
        return self.table[:, _STARTS] != 0

    @property
    def resting(self) -> Bools:
        """Whether each step comes from a long run of repeats, and so shows no dynamics."""
        return self.table[:, _RESTING] != 0

    @property
    def labels(self) -> Ints:
        """The contact state that a user gave for each step, or `UNLABELLED`."""
        return self.table[:, _LABEL].astype(np.int64)

    @property
    def after(self) -> Floats:
        """x⁺, as (steps, states)."""
        return self.table[:, _VALUES : _VALUES + self.states]

    @property
    def before(self) -> Floats:
        """x, as (steps, states)."""
        return self.table[:, _VALUES + self.states : _VALUES + 2 * self.states]

    @property
    def inputs(self) -> Floats:
        """u, as (steps, inputs)."""
        return self.table[:, _VALUES + 2 * self.states :]

    @property
    def points(self) -> Floats:
        """[x, u], as (steps, states + inputs)."""
        return self.table[:, _VALUES + self.states :]


@njit(cache=True)
def values_of(table: Floats, states: int) -> tuple[Floats, Floats, Floats]:
    """Return x⁺, x and u of a table of `Steps`, for compiled code."""
    values = table[:, _VALUES:]
    return values[:, :states], values[:, states : 2 * states], values[:, 2 * states :]


@njit(cache=True, nogil=True)
def step_clock(
    table: Floats, dt: float, shortest: float, longest: float
) -> tuple[Bools, Bools, Floats]:
    """Return which steps start an episode, which span a gap, and their lengths in units of `dt`."""
    starts, gaps = np.empty(len(table), np.bool_), np.empty(len(table), np.bool_)
    lengths = np.empty(len(table))
    for row in range(len(table)):
        elapsed = table[row, _ELAPSED]
        starts[row], gaps[row] = table[row, _STARTS] != 0, elapsed > longest
        lengths[row] = elapsed / dt if elapsed > shortest else 1.0
    return starts, gaps, lengths


class Stepper:
    """Sorts rows into steps, repeats, late rows and broken rows, one batch after another.

    One row from the past is late. A second that continues from it means that time jumped back,
    as when a bag loops, and starts a new episode. With `is_stiff`, repeats are rest sooner.
    """

    def __init__(self, channels: Channels, is_stiff: bool = False) -> None:
        self._states = len(channels.state)
        rest = _STIFF_REST if is_stiff else (REST_SECONDS, REST_ROWS)
        stream, own = np.zeros(1, _STREAM), np.zeros((4, self._states))
        stream["newest_time"] = stream["late_time"] = np.nan
        own[_TICK] = np.inf
        self._unwrapping = Unwrapper(channels.state).arguments
        self._memory = stream, own, np.zeros(len(channels.input)), *rest

    def push(
        self, times: Floats, states: Floats, applied: Floats, labels: Ints | None = None
    ) -> tuple[Ints, Steps]:
        """Return each row's `RowKind`, and the steps that the rows complete."""
        times, states, applied = map(np.ascontiguousarray, (times, states, applied))
        kinds, table = _stepped(times, states, applied, self._unwrapping, self._memory)
        if labels is not None:
            table[:, _LABEL] = labels[kinds <= RowKind.REST.value]
        return kinds, Steps(table, self._states)


@njit(cache=True, nogil=True)
def _stepped(
    times: Floats, states: Floats, applied: Floats, unwrapping: Any, memory: Any
) -> tuple[Ints, Floats]:
    kinds, count = np.empty(len(times), np.int64), 0
    table = np.empty((len(times), _VALUES + 2 * states.shape[1] + applied.shape[1]))
    for first in range(0, len(times), CHUNK_ROWS):
        last = first + CHUNK_ROWS
        rows = times[first:last], unwrap(states[first:last], *unwrapping), applied[first:last]
        count += _step_rows(*rows, kinds[first:last], table[count:], *memory)
    return kinds, table[:count]


@njit(cache=True)
def _step_rows(
    times: Floats,
    states: Floats,
    applied: Floats,
    kinds: Ints,
    table: Floats,
    stream: np.ndarray,
    channels: Floats,
    input_sum: Floats,
    rest_seconds: float,
    rest_rows: int,
) -> int:
    """Fill in the rows' kinds and the first steps of the table, and return how many steps."""
    memory, state, count = stream[0], channels[_LAST], 0
    width, inputs = len(state), len(input_sum)
    for row in range(len(times)):
        time = times[row]
        # The input that follows a late or zeroed row is that row's, and is as wrong.
        if np.isnan(memory.late_time) and not memory.zeroed and _is_finite(applied, row):
            for column in range(inputs):
                input_sum[column] += applied[row, column]
            memory.inputs_summed += 1
        is_same, is_zero, was_zero, is_far = True, True, True, False
        for column in range(width):
            is_same &= states[row, column] == state[column]
            is_zero &= states[row, column] == 0
            was_zero &= state[column] == 0
            is_far |= abs(state[column]) > ZERO_JUMP * channels[_LARGEST_STEP, column]

        if not (np.isfinite(time) and _is_finite(states, row)):
            kinds[row] = RowKind.MISSING
            continue
        is_far = (is_far or memory.has_placeholders) and not was_zero
        if is_zero and is_far and memory.zeroed < MOST_ZEROED:
            kinds[row] = RowKind.ZEROED
            memory.zeroed += 1
            continue
        # Neither a believed jump to zero, nor one from a first row of zeros, is dynamics.
        has_jumped = (is_zero and is_far) or (was_zero and not is_zero and memory.phase == _NEW)
        if memory.zeroed:
            memory.has_placeholders, memory.zeroed = not is_zero, 0
        if time < memory.newest_time and not time >= memory.late_time:
            kinds[row], memory.late_time = RowKind.LATE, time
            continue
        if has_jumped or not time >= memory.newest_time:
            kind = RowKind.START
        elif memory.inputs_summed == 0:
            kind = RowKind.MISSING
        elif is_same:
            memory.repeats += 1
            has_lasted = time - memory.moved_time > rest_seconds or memory.phase == _AT_REST
            if memory.repeats > rest_rows and has_lasted:
                kind = RowKind.REST
            else:
                is_fresh = memory.is_ticking and time > memory.newest_time
                kind = RowKind.STEP if is_fresh else RowKind.REPEAT
        else:
            kind = RowKind.STEP
        kinds[row] = kind

        if kind == RowKind.STEP or kind == RowKind.REST:
            step = table[count]
            count += 1
            step[_TIME] = time
            step[_ELAPSED] = time - (memory.newest_time if is_same else memory.state_time)
            step[_STARTS] = memory.phase == _NEW
            step[_RESTING], step[_LABEL] = kind == RowKind.REST, UNLABELLED
            for column in range(width):
                step[_VALUES + column] = states[row, column]
                step[_VALUES + width + column] = state[column]
            for column in range(inputs):
                step[_VALUES + 2 * width + column] = input_sum[column] / memory.inputs_summed
            is_ticking = _measure_step(states, row, channels)
            memory.is_ticking = memory.is_ticking if is_same else is_ticking
        memory.newest_time, memory.late_time = time, np.nan
        if kind != RowKind.REPEAT:
            is_step = kind == RowKind.STEP
            memory.phase = _AT_REST if kind == RowKind.REST else _MOVING if is_step else _NEW
            if not is_same or memory.phase == _NEW:
                memory.repeats, memory.moved_time = 0, time
            memory.state_time, memory.inputs_summed = time, 0
            for column in range(width):
                state[column] = states[row, column]
            for column in range(inputs):
                input_sum[column] = 0.0
    return count


@njit(cache=True, inline="always")
def _measure_step(states: Floats, row: int, channels: Floats) -> bool:
    """Note the size of each channel's change, and return whether all were a few ticks."""
    is_ticking = True
    for column in range(states.shape[1]):
        size, tick = abs(states[row, column] - channels[_LAST, column]), channels[_TICK, column]
        channels[_LARGEST_STEP, column] = max(_STEP_MEMORY * channels[_LARGEST_STEP, column], size)
        # Less than this is the rounding of a value that was computed, such as a difference.
        if size > 1e-9 * abs(states[row, column]):
            if size < 0.9 * tick:
                channels[_TICK, column], channels[_SIGHTINGS, column] = size, 0
            channels[_SIGHTINGS, column] += size < 1.1 * tick
            is_ticking &= (
                channels[_SIGHTINGS, column] >= _TICK_SIGHTINGS and size < FEW_TICKS * tick
            )
    return is_ticking


@njit(cache=True, inline="always")
def _is_finite(values: Floats, row: int) -> bool:
    finite = True
    for column in range(values.shape[1]):
        finite &= np.isfinite(values[row, column])
    return finite
