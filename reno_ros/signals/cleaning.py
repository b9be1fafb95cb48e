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

# A channel spikes if it jumps out by this many times its usual largest change, and is back within
# this many rows. An impact jumps as far, but does not come back.
SPIKE_FACTOR = 20.0
SPIKE_ROWS = 10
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


def moving_steps(
    recordings: Sequence[Recording], keeps_rest: bool = False
) -> tuple[Steps, Counter[str]]:
    """Return the recordings' steps that show dynamics, and count the rows that gave none.

    With `keeps_rest`, the steps of a robot at rest are kept: its efforts still show touches.
    """
    parts, dropped = [], Counter[str]()
    for recording in recordings:
        stepper = Stepper(recording.channels, keeps_rest)
        kinds, steps = stepper.push(
            recording.times, recording.states, recording.applied, recording.labels
        )
        parts.append(steps if keeps_rest else steps.where(~steps.resting))
        dropped.update({cause: int((kinds == kind).sum()) for kind, cause in _CAUSES.items()})
    if keeps_rest:
        del dropped[_CAUSES[RowKind.REST]]
    return Steps.join(parts), dropped


def usual_changes(changes: Floats) -> Floats:
    """Return each column's usual largest change in a step.

    An encoder that seldom ticks, or a command that is mostly held, has its typical tick.
    """
    sizes = np.abs(changes)
    usual = np.percentile(sizes, USUAL_PERCENTILE, axis=0, method="lower")
    for column in np.flatnonzero(usual == 0):
        ticks = sizes[sizes[:, column] > 0, column]
        usual[column] = np.median(ticks) if len(ticks) else np.inf
    return usual


def clean(steps: Steps, timing: Timing) -> tuple[Steps, dict[str, int]]:
    """Return the steps without gaps, spikes and lone jumps, and how many each of those took."""
    surveyed = steps.where(spread_blocks(len(steps)))
    turns = np.diff(surveyed.inputs, axis=0, prepend=surveyed.inputs[:1])
    usual = usual_changes(np.hstack([surveyed.after - surveyed.before, turns]))
    spikes, jumps = _leaps(steps.after, steps.points, usual)
    gaps = timing.gaps(steps)
    spikes &= ~gaps
    jumps &= ~(gaps | spikes)
    jumps &= jumps.sum() <= steps.points.shape[1] + 1
    causes = {"steps across a gap": gaps, "steps at a spike": spikes, "lone jumps": jumps}
    counts = {cause: int(dropped.sum()) for cause, dropped in causes.items()}
    return steps.where(~(gaps | spikes | jumps)), counts


@njit(cache=True)
def _leaps(after: Floats, points: Floats, usual: Floats) -> tuple[Bools, Bools]:
    """Mark the steps that touch a spike, and those in which the state jumps."""
    count, states = after.shape
    spikes, jumps = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for row in range(count):
        for i in range(len(usual)):
            is_state = i < states
            start = points[row, i] if is_state else points[max(row - 1, 0), i]
            size = abs((after[row, i] if is_state else points[row, i]) - start)
            if not size > JUMP_FACTOR * usual[i]:
                continue
            jumps[row] |= is_state
            for last in range(row + 1, min(row + 1 + SPIKE_ROWS, count)):
                end = after[last, i] if is_state else points[last, i]
                if size > SPIKE_FACTOR * usual[i] and abs(end - start) < size / 2:
                    spikes[row : last + is_state] = True
                    break
    return spikes, jumps


def drop_causes(dropped: Counter[str]) -> str:
    """Return the end of an error's text, which says how many rows were dropped for each cause."""
    return "".join(f"; {number} {cause}" for cause, number in (+dropped).items())
