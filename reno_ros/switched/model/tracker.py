"""Answers each sample with its mode, from that sample and earlier ones only."""

from collections import deque
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.steps import RowKind, Stepper, Steps
from reno_ros.switched.model.body_follower import BodyFollower
from reno_ros.switched.model.follower import Follower
from reno_ros.switched.model.parameters import ModelParameters

if TYPE_CHECKING:
    from reno_ros.body.readings import TipReadings

NO_MODE = -1
# A new model first goes over at most this many steps of the past.
_MOST_REPLAYED = 1000
# A running mean has forgotten its start after this many time constants.
_FORGOTTEN = 5


class ModeStatus(IntEnum):
    """Why an answer is, or is not, valid. The values are those of `Mode.msg`."""

    OK = 0
    NO_MODEL = 1
    NO_HISTORY = 2
    UNEXPLAINED = 3
    STALE = 4
    BAD_SAMPLE = 5


class Detections(NamedTuple):
    """One entry a row. Mode and contact are −1 where there is no guess at all."""

    modes: Ints
    contacts: Ints
    statuses: Ints
    probabilities: Floats


class Tracker:
    """Runs a model over rows that come in any number of batches.

    Where the models have a body, `readings` has the last batch's steps.
    """

    def __init__(
        self, channels: Channels, model: ModelParameters | None = None, has_body: bool = False
    ) -> None:
        self._stepper = Stepper(channels, has_body or bool(model and model.body))
        self.readings: TipReadings | None = None
        self._recent = deque[Steps](maxlen=_MOST_REPLAYED)
        self._last = np.array([NO_MODE, NO_MODE, ModeStatus.NO_HISTORY, 0.0])
        self._follower: Follower | BodyFollower | None = None
        self.use(model)

    def use(self, model: ModelParameters | None, is_successor: bool = False) -> None:
        """Change the model. A successor has the last one's numbers, so the last answer stands."""
        earlier = self._follower
        self._follower = (BodyFollower if model.body else Follower)(model) if model else None
        if model and self._follower and self._recent:
            # Its running means and its delay line need the recent past.
            longest = _FORGOTTEN * max(model.sampling.memory.steps, default=0)
            steps = max(self._follower.MEMORY_SECONDS / model.dt, longest)
            count = min(_MOST_REPLAYED, int(steps) + 20)
            self._follower(Steps.join(list(self._recent)[-count:])[-count:])
            if earlier and is_successor:
                self._follower.pairing.inherit(earlier.pairing)
        mode = int(self._last[0])
        if model and is_successor and 0 <= mode < len(model.active) and model.active[mode]:
            self._last[1] = model.contacts[mode]
        else:
            self._last[:] = NO_MODE, NO_MODE, ModeStatus.NO_HISTORY, 0.0

    @property
    def last_step(self) -> Steps | None:
        """The newest step, if there has been one."""
        return self._recent[-1][-1:] if self._recent else None

    @property
    def state(self) -> Floats:
        """The model's whole state after the newest step. It is empty while there is no guess."""
        if self._follower is None or self._last[0] == NO_MODE:
            return np.empty(0)
        return self._follower.pairing.state(self._recent[-1].after[-1])

    def push(
        self, times: Floats, states: Floats, applied: Floats
    ) -> tuple[Detections, Ints, Steps]:
        """Return the rows' answers, their `RowKind`s, and the steps that they complete."""
        kinds, steps = self._stepper.push(times, states, applied)
        if len(steps):
            self._recent.append(steps)
        if self._follower is None:
            guesses, is_bad = np.full(len(kinds), NO_MODE), kinds >= RowKind.MISSING.value
            statuses = np.where(is_bad, ModeStatus.BAD_SAMPLE.value, ModeStatus.NO_MODEL.value)
            return Detections(guesses, guesses, statuses, np.zeros(len(kinds))), kinds, steps
        contacts = self._follower.model.contacts
        found = _answer_rows(kinds, *self._follower(steps), contacts, self._last)
        if isinstance(self._follower, BodyFollower):
            self.readings = self._follower.readings
        return Detections(*found), kinds, steps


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
            mode, contact, status, probability = NO_MODE, NO_MODE, ModeStatus.NO_HISTORY.value, 0.0
        elif kind == RowKind.STEP or kind == RowKind.REST:
            mode, probability = _likeliest(beliefs[step], contact_of)
            contact, status = contact_of[mode], ModeStatus.NO_HISTORY.value
            if whole[step]:
                status = ModeStatus.OK.value if explained[step] else ModeStatus.UNEXPLAINED.value
            step += 1
        modes[row], contacts[row], probabilities[row] = mode, contact, probability
        statuses[row] = status
        if kind == RowKind.LATE:
            statuses[row] = ModeStatus.STALE.value
        elif kind >= RowKind.MISSING:
            statuses[row] = ModeStatus.BAD_SAMPLE.value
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
