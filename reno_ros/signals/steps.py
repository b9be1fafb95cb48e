"""Turns samples into steps, using past samples only, so that logs and live streams agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import chunks, each
from reno_ros.signals.channels import Channels
from reno_ros.signals.rotations import Unwrapper

# Drivers repeat a state while they wait for the next. One that stays the same for this long, in
# seconds and in rows, is a claim that the robot rests, and is judged as a step with no change.
REST_SECONDS = 0.5
REST_ROWS = 20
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


_TIME, _ELAPSED, _STARTS, _RESTING, _VALUES = range(5)
_HAS_PLACEHOLDERS = 7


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


class Stepper:
    """Sorts rows into steps, repeats, late rows and broken rows, one batch after another.

    One row from the past is late. A second that continues from it means that time jumped back,
    as when a bag loops, and starts a new episode.
    """

    def __init__(self, channels: Channels) -> None:
        self._state = np.zeros(len(channels.state))
        self._input_sum = np.zeros(len(channels.input))
        self._largest_steps = np.zeros(len(channels.state))
        self._memory = np.array([np.nan, np.nan, np.nan, 0.0, 0.0, 0.0, 0.0, 0.0])
        self._unwrap = Unwrapper(channels.state)

    def push(self, times: Floats, states: Floats, applied: Floats) -> tuple[Ints, Steps]:
        """Return each row's `RowKind`, and the steps that the rows complete."""
        kinds, count = np.empty(len(times), np.int64), 0
        table = np.empty((len(times), _VALUES + 2 * len(self._state) + len(self._input_sum)))
        pieces = chunks(len(times))
        if len(pieces) > 1:  # The first write to fresh memory is slow, and can be shared out.
            each(lambda rows: table[rows].fill(0), pieces)
        for rows in pieces:
            count += _step_rows(
                np.ascontiguousarray(times[rows]),
                self._unwrap(np.ascontiguousarray(states[rows])),
                np.ascontiguousarray(applied[rows]),
                self._state,
                self._input_sum,
                self._largest_steps,
                self._memory,
                kinds[rows],
                table[count:],
            )
        return kinds, Steps(table[:count], len(self._state))


@njit(cache=True)
def _step_rows(
    times: Floats,
    states: Floats,
    applied: Floats,
    state: Floats,
    input_sum: Floats,
    largest_steps: Floats,
    memory: Floats,
    kinds: Ints,
    table: Floats,
) -> int:
    """Fill in the rows' kinds and the first steps of the table, and return how many steps."""
    state_time, newest_time, late_time = memory[0], memory[1], memory[2]
    input_count, repeats, continues, zeroed = memory[3], memory[4], memory[5], memory[6]
    width, inputs = len(state), len(input_sum)
    count = 0
    for row in range(len(times)):
        time = times[row]
        # The input that follows a late or zeroed row is that row's, and is as wrong.
        if np.isnan(late_time) and not zeroed and _is_finite(applied, row):
            for column in range(inputs):
                input_sum[column] += applied[row, column]
            input_count += 1
        is_same, is_zero, was_zero, is_far = True, True, True, False
        for column in range(width):
            is_same &= states[row, column] == state[column]
            is_zero &= states[row, column] == 0
            was_zero &= state[column] == 0
            is_far |= abs(state[column]) > ZERO_JUMP * largest_steps[column]

        if not (np.isfinite(time) and _is_finite(states, row)):
            kinds[row] = RowKind.MISSING
            continue
        is_far = (is_far or memory[_HAS_PLACEHOLDERS] > 0) and not was_zero
        if is_zero and is_far and zeroed < MOST_ZEROED:
            kinds[row], zeroed = RowKind.ZEROED, zeroed + 1
            continue
        # Neither a believed jump to zero, nor one from a first row of zeros, is dynamics.
        has_jumped = (is_zero and is_far) or (was_zero and not is_zero and continues == 0)
        if zeroed:
            memory[_HAS_PLACEHOLDERS], zeroed = not is_zero, 0.0
        if time < newest_time and not time >= late_time:
            kinds[row], late_time = RowKind.LATE, time
            continue
        if has_jumped or not time >= newest_time:
            kind = RowKind.START
        elif input_count == 0:
            kind = RowKind.MISSING
        elif is_same:
            repeats += 1
            rests = repeats > REST_ROWS and (time - state_time > REST_SECONDS or continues == 2)
            kind = RowKind.REST if rests else RowKind.REPEAT
        else:
            kind = RowKind.STEP
        kinds[row] = kind

        if kind == RowKind.STEP or kind == RowKind.REST:
            step = table[count]
            count += 1
            step[_TIME] = time
            step[_ELAPSED] = time - (newest_time if kind == RowKind.REST else state_time)
            step[_STARTS] = continues == 0
            step[_RESTING] = kind == RowKind.REST
            for column in range(width):
                step[_VALUES + column] = states[row, column]
                step[_VALUES + width + column] = state[column]
                size = abs(states[row, column] - state[column])
                largest_steps[column] = max(_STEP_MEMORY * largest_steps[column], size)
            for column in range(inputs):
                step[_VALUES + 2 * width + column] = input_sum[column] / input_count
        newest_time, late_time = time, np.nan
        if kind != RowKind.REPEAT:
            # 0 at an episode's start, 1 after a step, 2 while at rest.
            continues = 2.0 if kind == RowKind.REST else 1.0 if kind == RowKind.STEP else 0.0
            repeats = repeats if kind == RowKind.REST else 0.0
            state_time, input_count = time, 0.0
            for column in range(width):
                state[column] = states[row, column]
            for column in range(inputs):
                input_sum[column] = 0.0
    memory[0], memory[1], memory[2] = state_time, newest_time, late_time
    memory[3], memory[4], memory[5], memory[6] = input_count, repeats, continues, zeroed
    return count


@njit(cache=True, inline="always")
def _is_finite(values: Floats, row: int) -> bool:
    finite = True
    for column in range(values.shape[1]):
        finite &= np.isfinite(values[row, column])
    return finite
