"""Labels the pairs with contact states, and makes the detector, from whatever the user has."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing
from reno_ros.switched.detection.chooser import shipped_chooser
from reno_ros.switched.detection.discovery import discover
from reno_ros.switched.detection.teaching import teach
from reno_ros.switched.detection.view import View
from reno_ros.switched.model.certificate import ContactEvidence
from reno_ros.switched.model.detector import Detector, DetectorRun
from reno_ros.switched.model.parameters import ModelParameters

# A label teaches once it has been seen on this many steps.
LEAST_LABELS = 5


class Contacts(NamedTuple):
    """`classes` has each pair's class of the detector, and `numbers` each class's contact state."""

    classes: Ints
    numbers: Ints
    detector: Detector | None
    evidence: ContactEvidence


def taught_states(labels: Ints) -> Ints:
    """Return the contact states that the labels show often enough."""
    return np.flatnonzero(np.bincount(labels[labels >= 0]) >= LEAST_LABELS)


def find_contacts(
    fine: View, steps: Steps, timing: Timing, states: int, last: ModelParameters | None = None
) -> Contacts:
    """Use the steps' labels, else a `last` detector that labels taught, else the stream alone."""
    chooser, numbers = shipped_chooser(), taught_states(steps.labels)
    was_taught = last is not None and last.evidence.source == "labels"
    if last and was_taught and isinstance(last.detector, Detector):
        known = np.zeros(last.detector.classes, np.int64)
        known[last.classes[last.active]] = last.contacts[last.active]
        if not np.isin(known, numbers).all():
            return _by_detector(last.detector, known, steps, timing)
    if len(numbers) > 1:
        shares = (steps.labels[:, None] == numbers).astype(float)
        first = np.where(shares[fine.slow.centres, 0] > 0, 0, -1)
        delay = fine.delayed(fine.fitter.given(first, [fine.smooth])).delay
        detector = teach(fine.motion, shares, delay, chooser.trust[2])
        return _by_detector(detector, numbers, steps, timing)
    shares, strength, merit, delay = discover(fine, states, chooser)
    trust, count = chooser.trust[0] + chooser.trust[1] * merit, shares.shape[1]
    return Contacts(
        shares.argmax(axis=1),
        np.arange(count),
        teach(fine.motion, shares, delay, trust) if count > 1 else None,
        ContactEvidence("setting" if states else "stream", strength),
    )


def _by_detector(detector: Detector, numbers: Ints, steps: Steps, timing: Timing) -> Contacts:
    """A step keeps its label if it has one."""
    given, run = steps.labels[:, None] == numbers, DetectorRun(detector, steps.states)
    chances = run(steps, timing.lengths(steps), steps.starts)
    return Contacts(
        (2 * given + chances).argmax(axis=1), numbers, detector, ContactEvidence("labels", 1.0)
    )
