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
    chooser, labels = shipped_chooser(), steps.labels
    numbers, known = (
        taught_states(labels),
        last.contact_states if last and last.evidence.source == "labels" else [],
    )
    if (
        last
        and isinstance(last.detector, Detector)
        and known
        and not set(known) <= set(numbers.tolist())
    ):
        numbers = np.zeros(last.detector.classes, np.int64)
        numbers[last.classes[last.active]] = last.contacts[last.active]
        return _by_detector(last.detector, numbers, steps, timing)
    if len(numbers) > 1:
        shares = (labels[:, None] == numbers).astype(float)
        delay = fine.delayed(
            fine.fitter.given(
                np.where(shares.any(axis=1), shares.argmax(axis=1), -1)[fine.slow.centres],
                [fine.smooth],
            )
        ).delay
        return _by_detector(
            teach(fine.motion, shares, delay, chooser.trust[2]), numbers, steps, timing
        )
    shares, strength, merit, delay = discover(fine, states, chooser)
    classes, count = shares.argmax(axis=1), shares.shape[1]
    trust = chooser.trust[0] + chooser.trust[1] * merit
    detector = teach(fine.motion, shares, delay, trust) if count > 1 else None
    return Contacts(
        classes,
        np.arange(count),
        detector,
        ContactEvidence("setting" if states else "stream", strength),
    )


def _by_detector(detector: Detector, numbers: Ints, steps: Steps, timing: Timing) -> Contacts:
    """A step keeps its label if it has one."""
    given = steps.labels[:, None] == numbers
    chances = (
        given
        if given.any(axis=1).all()
        else 2 * given + DetectorRun(detector, steps.states)(steps, timing)
    )
    return Contacts(chances.argmax(axis=1), numbers, detector, ContactEvidence("labels", 1.0))
