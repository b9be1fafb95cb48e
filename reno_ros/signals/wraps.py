"""Names the channels that still wrap after the known kinds of rotation were made continuous."""

from collections.abc import Sequence

import numpy as np

from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.rotations import may_wrap
from reno_ros.signals.steps import Steps

# A wrap crosses this share of the range, between steps that go the other way by under the rest.
_CROSSED = 0.9
_LEAST_WRAPS = 2


def wrap_notes(steps: Steps, names: Sequence[str]) -> list[str]:
    """Return a note for each state channel that runs off one end of its range, in at the other."""
    steps, notes = steps.where(spread_blocks(len(steps))), []
    for name, before, after in zip(names, steps.before.T, steps.after.T, strict=True):
        span, changes = np.ptp(after), after - before
        rows = np.flatnonzero(np.abs(changes[1:-1]) > _CROSSED * span) + 1
        shares = -np.array([changes[rows - 1], changes[rows + 1]]) / changes[rows]
        count = int(((shares > 0) & (shares < 1 - _CROSSED)).all(axis=0).sum())
        if count >= _LEAST_WRAPS and may_wrap(name):
            notes.append(
                f"{name} seems to wrap, {count} times, over a range of about {span:.4g}. The model "
                "takes those for jumps: convert the channel to radians, degrees or whole ticks"
            )
    return notes
