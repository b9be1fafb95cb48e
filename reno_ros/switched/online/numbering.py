"""Gives a refitted model's modes and contact states the numbers that they had before."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.steps import Steps
from reno_ros.switched.model.follower import step_modes
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.scoring import overlap
from reno_ros.switched.settings import MAX_MODES

# The richest earlier model breaks ties, for a contact state that vanished and has come back.
_RICHEST_WEIGHT = 0.5
# A new state takes an old one's number only if this share of it lies in the old one.
_LEAST_OVERLAP = 0.1


@dataclass(frozen=True)
class Numbering:
    """Published mode i is the fitted mode `sources[i]`, in the contact state `contacts[i]`."""

    sources: Ints
    active: Bools
    contacts: Ints

    @classmethod
    def of(cls, model: SwitchedModel) -> tuple["Numbering", SwitchedModel]:
        """Split a published model into its numbering and its active modes."""
        used = np.flatnonzero(model.active)
        sources = np.maximum(np.cumsum(model.active) - 1, 0)
        fitted = model.rearranged(used, model.active[used], model.contacts[used])
        return cls(sources, model.active, model.contacts), fitted

    def published(self, fitted: SwitchedModel) -> SwitchedModel:
        """Return the fitted model under these numbers."""
        return fitted.rearranged(self.sources, self.active, self.contacts)


def match(
    fitted: SwitchedModel,
    last: SwitchedModel,
    richest: SwitchedModel,
    steps: Steps,
    reserved: Collection[int],
) -> Numbering:
    """Number by overlap on the steps, or as labels did. No new state takes a `reserved` number."""
    new_modes, old_modes = step_modes(fitted, steps), step_modes(last, steps)
    contacts = fitted.contacts
    if fitted.evidence.source != "labels":
        shape = contacts.max() + 1, max(last.contacts.max(), richest.contacts.max()) + 1
        shared = overlap(contacts[new_modes], last.contacts[old_modes], shape)
        long_ago = richest.contacts[old_modes if richest is last else step_modes(richest, steps)]
        shared += _RICHEST_WEIGHT * overlap(contacts[new_modes], long_ago, shape)
        numbers = _assign(shared)
        spare = (n for n in count() if n not in reserved and n not in numbers.values())
        contacts = np.array([numbers[c] if c in numbers else next(spare) for c in range(shape[0])])[
            contacts
        ]

    shared = overlap(new_modes, old_modes, (len(contacts), len(last.contacts)))
    slots = _assign(shared * (contacts[:, None] == last.contacts))
    for mode in sorted(set(range(len(contacts))) - set(slots)):
        free = [slot for slot in range(MAX_MODES) if slot not in slots.values()]
        # A number that meant another contact state is the last resort.
        foreign = np.flatnonzero(last.contacts != contacts[mode])
        slots[mode] = next((slot for slot in free if slot not in foreign), free[0])

    # A retired number stands for the mode that took most of its steps.
    sources, active = np.zeros(MAX_MODES, np.int64), np.zeros(MAX_MODES, bool)
    sources[: len(last.contacts)] = shared.argmax(axis=0)
    sources[list(slots.values())], active[list(slots.values())] = list(slots), True
    size = max(slots.values()) + 1
    return Numbering(sources[:size], active[:size], contacts[sources[:size]])


def _assign(shared: Floats) -> dict[int, int]:
    """Pair rows with columns for the greatest overlap, leaving out pairs that hardly overlap."""
    rows, columns = linear_sum_assignment(shared, maximize=True)
    enough = shared[rows, columns] > _LEAST_OVERLAP * shared[rows].sum(axis=1)
    return dict(zip(rows[enough].tolist(), columns[enough].tolist(), strict=True))
