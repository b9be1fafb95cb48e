"""Answers each sample with its mode, from that sample and earlier ones only."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Pairs
from reno_ros.signals.steps import RowKind, Stepper, Steps
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.misfits import compile_misfits
from reno_ros.switched.model import SwitchedModel

NO_MODE = -1


class Status(IntEnum):
    """Why an answer is, or is not, valid. The values are those of `Mode.msg`."""

    OK = 0
    NO_MODEL = 1
    NO_HISTORY = 2
    UNEXPLAINED = 3
    STALE = 4
    BAD_SAMPLE = 5


class Answers(NamedTuple):
    """One entry a row. Mode and contact are −1 where there is no guess at all."""

    modes: Ints
    contacts: Ints
    statuses: Ints
    probabilities: Floats


class Tracker:
    """Runs a model's filter over rows that come in any number of batches."""

    def __init__(self, channels: Channels, model: SwitchedModel | None = None) -> None:
        self._stepper = Stepper(channels)
        self._last_step = Steps.empty(len(channels.state), len(channels.input))
        self._belief = np.ones(1)
        self._last = np.array([NO_MODE, NO_MODE, Status.NO_HISTORY, 0.0])
        self.model: SwitchedModel | None = None
        self.use(model)

    def use(self, model: SwitchedModel | None, is_successor: bool = False) -> None:
        """Change the model. A successor has the last one's numbers, so beliefs carry over."""
        modes = len(model.matrices) if model else 1
        belief = np.full(modes, 1e-9)
        if is_successor and self.model:
            kept = min(modes, len(self._belief))
            belief[:kept] += self._belief[:kept]
        self._belief, self.model = belief / belief.sum(), model
        if (
            model
            and is_successor
            and 0 <= self._last[0] < modes
            and model.active[int(self._last[0])]
        ):
            self._last[1] = model.contacts[int(self._last[0])]
        else:
            self._last[:] = NO_MODE, NO_MODE, Status.NO_HISTORY, 0.0

    def push(self, times: Floats, states: Floats, applied: Floats) -> tuple[Answers, Ints, Steps]:
        """Return the rows' answers, their `RowKind`s, and the steps that they complete."""
        kinds, steps = self._stepper.push(times, states, applied)
        if self.model is None:
            guesses = np.full(len(kinds), NO_MODE)
            statuses = np.where(
                kinds >= RowKind.MISSING.value, Status.BAD_SAMPLE.value, Status.NO_MODEL.value
            )
            answers = Answers(guesses, guesses, statuses, np.zeros(len(kinds)))
        else:
            answers = self._answers(self.model, kinds, steps)
        if len(steps):
            self._last_step = steps[-1:]
        return answers, kinds, steps

    def _answers(self, model: SwitchedModel, kinds: Ints, steps: Steps) -> Answers:
        if model.sampling.rates and len(self._last_step):
            # A derived rate needs the step before.
            pairs, whole = model.sampling.pairs(Steps.join([self._last_step, steps]))
            pairs, whole = pairs[1:], whole[1:]
        else:
            pairs, whole = model.sampling.pairs(steps)
        beliefs = model.filter.follow(pairs, model.active_guard, self._belief)
        if len(steps):
            self._belief = beliefs[-1]
        explained = model.explains(pairs.points, pairs.changes)
        return Answers(*_answer_rows(kinds, beliefs, whole, explained, model.contacts, self._last))


@cache
def compile_tracker() -> None:
    """Compile the loops now, or load them from numba's cache, so that no sample waits for it."""
    row, matrix, flag = np.ones((1, 1)), np.ones((1, 1, 2)), np.ones(1, bool)
    kinds = Stepper(Channels(("x",))).push(row[0], row, row[:, :0])[0]
    mode_filter = ModeFilter(matrix, row, row, row, flag, 1.0, 1.0, 1.0, 1.0, 0.9, 0.5)
    beliefs = mode_filter.follow(Pairs(row, row, flag, row[0]), matrix)
    compile_misfits()
    _answer_rows(kinds, beliefs, flag, flag, kinds, np.zeros(4))


@njit(cache=True)
def _answer_rows(
    kinds: Ints, beliefs: Floats, whole: Bools, explained: Bools, contact_of: Ints, last: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    count = len(kinds)
    modes, contacts = np.empty(count, np.int64), np.empty(count, np.int64)
    statuses, probabilities = np.empty(count, np.int64), np.empty(count)
    mode, contact, status, probability = int(last[0]), int(last[1]), int(last[2]), last[3]
    step = 0
    for row in range(count):
        kind = kinds[row]
        if kind == RowKind.START:
            mode, contact, status, probability = NO_MODE, NO_MODE, Status.NO_HISTORY.value, 0.0
        elif kind == RowKind.STEP or kind == RowKind.REST:
            mode, probability = _likeliest(beliefs[step], contact_of)
            contact, status = contact_of[mode], Status.NO_HISTORY.value
            if whole[step]:
                status = Status.OK.value if explained[step] else Status.UNEXPLAINED.value
            step += 1
        modes[row], contacts[row], probabilities[row] = mode, contact, probability
        statuses[row] = status
        if kind == RowKind.LATE:
            statuses[row] = Status.STALE.value
        elif kind >= RowKind.MISSING:
            statuses[row] = Status.BAD_SAMPLE.value
    last[0], last[1], last[2], last[3] = mode, contact, status, probability
    return modes, contacts, statuses, probabilities


@njit(cache=True)
def _likeliest(belief: Floats, contact_of: Ints) -> tuple[int, float]:
    """Return the likeliest mode of the likeliest contact state, and that state's probability."""
    best, best_total = 0, -1.0
    for mode in range(len(belief)):
        total = 0.0
        for other in range(len(belief)):
            total += belief[other] if contact_of[other] == contact_of[mode] else 0.0
        if total > best_total or (total == best_total and belief[mode] > belief[best]):
            best, best_total = mode, total
    return best, min(best_total, 1.0)
