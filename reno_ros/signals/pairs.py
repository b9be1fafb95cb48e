"""Regression pairs: a point [x, u], and the change of the state over one `dt` from there."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.delay_line import DelayLine, delayed
from reno_ros.signals.memory import NO_MEMORY, Memory, remembered
from reno_ros.signals.steps import Steps, step_clock, values_of
from reno_ros.signals.timing import Timing


@dataclass(frozen=True)
class Pairs:
    """`points` has the columns [x, u], then any means of the `memory`. `changes` is that of x.

    `starts` marks each pair that does not follow on from the one before. `lengths` says how many
    `dt` each step took.
    """

    points: Floats
    changes: Floats
    starts: Bools
    lengths: Floats
    memory: Memory = NO_MEMORY

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Ints) -> "Pairs":
        arrays = self.points[rows], self.changes[rows], self.starts[rows], self.lengths[rows]
        return Pairs(*arrays, self.memory)

    def where(self, keep: Bools) -> "Pairs":
        """Keep some pairs. One that follows a dropped pair starts a new run."""
        starts = self.starts | np.concatenate([[True], ~keep[:-1]])[: len(keep)]
        return replace(self, starts=starts)[slice(None) if keep.all() else np.flatnonzero(keep)]

    @property
    def states(self) -> int:
        """The length of the state vector."""
        return int(self.changes.shape[1])

    @property
    def channels(self) -> int:
        """The length of [x, u]."""
        return int(self.points.shape[1]) - len(self.memory)

    @property
    def inputs(self) -> Floats:
        """u, as a table of its own."""
        return np.ascontiguousarray(self.points[:, self.states : self.channels])

    def origins(self, rows: Ints) -> Floats:
        """Return [x, means] of these pairs, from which a rollout starts."""
        return np.delete(self.points[rows], np.s_[self.states : self.channels], axis=1)

    @property
    def ends(self) -> Floats:
        """Where each step leads, as [x⁺, u]."""
        ends = self.points.copy()
        ends[:, : self.states] += self.changes
        return ends

    @property
    def runs(self) -> Ints:
        """The number of the unbroken run that each pair lies in."""
        return np.cumsum(self.starts)


@dataclass(frozen=True)
class Sampling:
    """How steps become a model's pairs.

    `rates` lists the measured channels whose backward difference, per second, is appended to the
    state. That is what makes a state of data that has positions but no velocities. A pair's inputs
    are those of `delay` steps earlier, and the `memory` follows those.
    """

    timing: Timing
    rates: tuple[int, ...] = ()
    delay: float = 0.0
    memory: Memory = NO_MEMORY

    def state_names(self, channels: Channels) -> tuple[str, ...]:
        """Name a pair's state: the measured channels, then the derived rates."""
        return channels.state + tuple(f"rate({channels.state[i]})" for i in self.rates)

    def pairs(self, steps: Steps) -> tuple[Pairs, Bools]:
        """Return one pair a step, and which of them are whole: no gap, and enough history."""
        return Pairing(self, steps.inputs.shape[1])(steps)

    def whole_pairs(self, steps: Steps) -> Pairs:
        """Return only the pairs that are whole."""
        pairs, whole = self.pairs(steps)
        return pairs.where(whole)


class Pairing:
    """Makes the pairs of a stream, from one batch of steps after another.

    `arguments` are what `paired` takes after a table of steps and its number of states.
    """

    def __init__(self, sampling: Sampling, inputs: int) -> None:
        self.sampling, line = sampling, DelayLine(sampling.delay, inputs)
        rates, self._inputs = np.array(sampling.rates, np.int64), line.empty()
        # The last rates, and then the steps since the last start or gap.
        self._last, self._means = np.zeros(len(rates) + 1), sampling.memory.empty()
        history = max(math.ceil(sampling.delay), int(bool(sampling.rates)))
        self.arguments = (
            sampling.timing.bounds,
            (rates, self._last, history),
            (self._inputs, *line.weights),
            (*sampling.memory.arguments, self._means),
        )

    def __call__(self, steps: Steps) -> tuple[Pairs, Bools]:
        """Return one pair a step, and which of them are whole."""
        found = paired(steps.table, steps.states, *self.arguments)
        return Pairs(*found[:4], self.sampling.memory), found[4]

    def state(self, measured: Floats) -> Floats:
        """Return the whole state after the last step, which ended in these measured values."""
        return np.concatenate([measured, self._last[:-1], self._means, self._inputs[1:].ravel()])

    def inherit(self, other: "Pairing") -> None:
        """Take over the means of a pairing that has seen more of the same stream."""
        mine, theirs = self.sampling, other.sampling
        if mine.rates == theirs.rates and mine.memory.has_means_of(theirs.memory):
            self._means[:] = other._means


@njit(cache=True, nogil=True)
def paired(
    table: Floats, measured: int, bounds: Any, rating: Any, line: Any, memory: Any
) -> tuple[Floats, Floats, Bools, Floats, Bools, Bools]:
    """Return the arrays of `Pairs`, and then which pairs are whole and which span a gap."""
    starts, gaps, lengths = step_clock(table, *bounds)
    points, changes, whole = _differenced(
        table, measured, starts, gaps, lengths, bounds[0], *rating
    )
    if line[0][1:].size:
        acting = delayed(values_of(table, measured)[2].copy(), starts, *line)
        for row in range(len(acting)):
            for i in range(acting.shape[1]):
                points[row, changes.shape[1] + i] = acting[row, i]
    if len(memory[0]):
        points = remembered(points, starts, *memory)
    return points, changes, starts, lengths, whole, gaps


@njit(cache=True, nogil=True)
def _differenced(
    table: Floats,
    measured: int,
    starts: Bools,
    gaps: Bools,
    lengths: Floats,
    dt: float,
    rates: Ints,
    last: Floats,
    history: int,
) -> tuple[Floats, Floats, Bools]:
    after, before, inputs = values_of(table, measured)
    count, states = len(table), measured + len(rates)
    points, changes = np.empty((count, states + inputs.shape[1])), np.empty((count, states))
    whole = np.empty(count, np.bool_)
    for row in range(count):
        age = 0.0 if starts[row] else last[-1]
        for i in range(measured):
            points[row, i] = before[row, i]
            changes[row, i] = (after[row, i] - before[row, i]) / lengths[row]
        for i, column in enumerate(rates):
            rate = changes[row, column] / dt
            points[row, measured + i] = last[i] if age else rate
            changes[row, measured + i], last[i] = rate - points[row, measured + i], rate
        for i in range(inputs.shape[1]):
            points[row, states + i] = inputs[row, i]
        whole[row], last[-1] = age >= history and not gaps[row], 0.0 if gaps[row] else age + 1
    return points, changes, whole
