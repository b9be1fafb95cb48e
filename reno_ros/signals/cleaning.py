"""Drops the steps that show no dynamics, before a fit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Bools
from reno_ros.signals.recording import Recording
from reno_ros.signals.steps import RowKind, Stepper, Steps
from reno_ros.signals.timing import Timing

# A sample is a spike if it jumps out and back by this many times the usual largest change.
# An impact jumps as far, but does not come back.
SPIKE_FACTOR = 20.0
USUAL_PERCENTILE = 99.0

_CAUSES = {
    RowKind.REPEAT: "repeated rows",
    RowKind.REST: "rows at rest",
    RowKind.LATE: "late rows",
    RowKind.MISSING: "rows with a missing value",
    RowKind.ZEROED: "rows of zeros, as from a second publisher",
}


def moving_steps(recordings: Sequence[Recording]) -> tuple[Steps, Counter[str]]:
    """Return the recordings' steps that show dynamics, and count the rows that gave none."""
    parts, dropped = [], Counter[str]()
    for recording in recordings:
        stepper = Stepper(recording.channels)
        kinds, steps = stepper.push(recording.times, recording.states, recording.applied)
        parts.append(steps.where(~steps.resting))
        dropped.update({cause: int((kinds == kind).sum()) for kind, cause in _CAUSES.items()})
    return Steps.join(parts), dropped


def clean(steps: Steps, timing: Timing) -> tuple[Steps, dict[str, int]]:
    """Return the steps without gaps and spikes, and how many each of those took."""
    gaps = timing.gaps(steps)
    spikes = _spike_steps(steps) & ~gaps
    counts = {"steps across a gap": int(gaps.sum()), "steps at a spike": int(spikes.sum())}
    return steps.where(~(gaps | spikes)), counts


def _spike_steps(steps: Steps) -> Bools:
    changes = steps.after - steps.before
    sizes = np.abs(changes)
    usual = np.percentile(sizes, USUAL_PERCENTILE, axis=0, method="lower")
    large = (sizes > SPIKE_FACTOR * usual) & (usual > 0)
    returns = np.abs(changes[:-1] + changes[1:]) < sizes[:-1] / 2
    spikes = (large[:-1] & large[1:] & returns).any(axis=1)
    return np.append(spikes, False) | np.append(False, spikes)
