"""The last few samples of a robot, as the controller's state."""

import math
from collections import deque
from statistics import median

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.layout import Layout
from reno_ros.signals.alignment import Sample

# The period is the median of this many intervals.
INTERVALS = 31
# A step that is this many periods long skipped a sample.
_GAP_PERIODS = 1.5
COMMANDS_KEPT = 256


class History:
    """`state` is in `layout`'s order. `before` is the one a step earlier, or None after a gap.

    `reported` holds the input channels over that step, if there are any. `sent` has the command
    that answered each earlier sample, the newest last.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._intervals: deque[float] = deque(maxlen=INTERVALS)
        self.time, self.period = -math.inf, math.nan
        self.state = np.zeros(len(layout.names))
        self.before: Floats | None = None
        self.reported: Floats | None = None
        self.sent: deque[Floats] = deque(maxlen=COMMANDS_KEPT)
        self.has_jumped_back = False

    @property
    def is_settled(self) -> bool:
        """Whether there have been enough samples to know the period."""
        return len(self._intervals) == INTERVALS

    def add(self, sample: Sample) -> bool:
        """Take a sample, and return whether it is news. A stuck driver's repeats are not."""
        measured, last = np.array(sample.state), self.state[: len(sample.state)]
        elapsed = sample.time - self.time
        # A robot may rest, but none keeps a velocity and stays exactly where it is.
        is_stuck = (measured == last).all() and measured[self._layout.measured_velocities].any()
        if not np.isfinite(measured).all() or elapsed == 0 or is_stuck:
            return False
        self.has_jumped_back = elapsed < 0
        follows = 0 < elapsed < math.inf
        if follows:
            self._intervals.append(elapsed)
            self.period = median(self._intervals)
        is_step = follows and elapsed < _GAP_PERIODS * self.period
        rates = (measured - last) / (self.period if is_step else elapsed if follows else math.inf)
        self.before = self.state if is_step else None
        self.time, self.state = sample.time, np.concatenate([measured, rates])
        reported = np.array(sample.applied)
        self.reported = reported if reported.size and np.isfinite(reported).all() else None
        return True
