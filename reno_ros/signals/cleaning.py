"""Drops the steps that show no dynamics, before a fit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.recording import Recording
from reno_ros.signals.steps import RowKind, Stepper, Steps
from reno_ros.signals.timing import Timing

# A sample is a spike if it jumps out and back by this many times the usual largest change.
# An impact jumps as far, but does not come back.
SPIKE_FACTOR = 20.0
USUAL_PERCENTILE = 99.0
# Jumps this large that are too few to fit a mode to are glitches or resets, not impacts.
JUMP_FACTOR = 8.0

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
    """Return the steps without gaps, spikes and lone jumps, and how many each of those took."""
    changes = steps.after - steps.before
    usual = np.percentile(np.abs(changes), USUAL_PERCENTILE, axis=0, method="lower")
    sizes = np.abs(changes) / np.where(usual > 0, usual, np.inf)
    gaps = timing.gaps(steps)
    spikes = _spike_steps(changes, sizes > SPIKE_FACTOR) & ~gaps
    jumps = (sizes > JUMP_FACTOR).any(axis=1) & ~(gaps | spikes)
    jumps &= jumps.sum() <= steps.points.shape[1] + 1
    causes = {"steps across a gap": gaps, "steps at a spike": spikes, "lone jumps": jumps}
    counts = {cause: int(dropped.sum()) for cause, dropped in causes.items()}
    return steps.where(~(gaps | spikes | jumps)), counts


def _spike_steps(changes: Floats, large: Bools) -> Bools:
    returns = np.abs(changes[:-1] + changes[1:]) < np.abs(changes[:-1]) / 2
    spikes = (large[:-1] & large[1:] & returns).any(axis=1)
    return np.append(spikes, False) | np.append(False, spikes)
