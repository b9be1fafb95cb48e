"""Drops the steps that show no dynamics, before a fit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.blocks import spread_blocks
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
    surveyed = steps.where(spread_blocks(len(steps)))
    sizes = np.abs(surveyed.after - surveyed.before)
    usual = np.percentile(sizes, USUAL_PERCENTILE, axis=0, method="lower")
    spikes, jumps = _leaps(steps.after, steps.before, np.where(usual > 0, usual, np.inf))
    gaps = timing.gaps(steps)
    spikes &= ~gaps
    jumps &= ~(gaps | spikes)
    jumps &= jumps.sum() <= steps.points.shape[1] + 1
    causes = {"steps across a gap": gaps, "steps at a spike": spikes, "lone jumps": jumps}
    counts = {cause: int(dropped.sum()) for cause, dropped in causes.items()}
    return steps.where(~(gaps | spikes | jumps)), counts


@njit(cache=True)
def _leaps(after: Floats, before: Floats, usual: Floats) -> tuple[Bools, Bools]:
    """Mark the steps on to and off a spike, and those that jump."""
    spikes, jumps = np.zeros(len(after), np.bool_), np.zeros(len(after), np.bool_)
    for row in range(len(after)):
        for i in range(len(usual)):
            change = after[row, i] - before[row, i]
            if not abs(change) > JUMP_FACTOR * usual[i]:
                continue
            jumps[row], last = True, after[row - 1, i] - before[row - 1, i] if row else 0.0
            is_large = min(abs(change), abs(last)) > SPIKE_FACTOR * usual[i]
            if is_large and abs(last + change) < abs(last) / 2:
                spikes[row - 1] = spikes[row] = True
    return spikes, jumps
