"""The robot's good samples, as the controller's state, and the commands that answered them."""

import math
from collections import deque
from statistics import median

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.layout import Layout
from reno_ros.control.screening import Finding, Screen
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.signals.rotations import Unwrapper
from reno_ros.signals.steps import RowKind, Stepper
from reno_ros.signals.timing import GAP_STEPS

# The period is the median of this many intervals.
INTERVALS = 31
COMMANDS_KEPT = 512
# `smoothed` forgets over this many seconds. A coarse encoder's velocity is mostly noise within it.
_SMOOTHING = 0.002
_NO_INPUTS = np.empty((1, 0))


class History:
    """`state` is in `layout`'s order, and unwrapped. `smoothed` has less noise and a little lag.

    It came `steps` periods after the one before, which is `before` if that is one period.
    `reported` holds the input channels over the last period, if there are any, in the order of
    the joints. `sent` has the command of each earlier period, the newest last.
    `flaw` says why the last sample was thrown out, and `jump` why it does not follow on.
    """

    def __init__(self, layout: Layout, has_inertia: bool = True) -> None:
        self._layout, names = layout, layout.channels.state
        self._screen, self._unwrap = Screen(layout, has_inertia), Unwrapper(names)
        self._stepper = Stepper(Channels(names))
        self._intervals: deque[float] = deque(maxlen=INTERVALS)
        self._is_zeroed = False
        self.time, self.period, self.steps = -math.inf, math.nan, 1
        self.state = self.smoothed = np.zeros(len(layout.names))
        self.before: Floats | None = None
        self.reported: Floats | None = None
        self.sent: deque[Floats] = deque(maxlen=COMMANDS_KEPT)
        self.flaw = self.jump = ""

    @property
    def is_settled(self) -> bool:
        """Whether there have been enough samples to know the period."""
        return len(self._intervals) == INTERVALS

    def add(self, sample: Sample) -> bool:
        """Take a sample, and return whether it is good news."""
        self.jump, rows = "", np.array([sample.state], float)
        self.flaw = self._cleaned(sample.time, rows)
        if self.flaw:
            return False
        measured, elapsed = rows[0], sample.time - self.time
        if elapsed < 0:
            self.jump = "the state's time went back"
        if elapsed > GAP_STEPS * self.period:
            self._screen.forget_stride()
        follows = 0 < elapsed < math.inf and not self.jump
        if follows:
            self._intervals.append(elapsed)
            self.period = median(self._intervals)
        self.steps = max(1, round(min(elapsed / self.period, COMMANDS_KEPT))) if follows else 1
        is_step = follows and self.steps == 1
        seconds = self.period if is_step else elapsed if follows else math.inf
        self.before = self.state if is_step else None
        rates = (measured - self.state[: len(measured)]) / seconds
        self.time, self.state = sample.time, np.concatenate([measured, rates])
        lag = 1 - seconds / _SMOOTHING
        self.smoothed = self.state + lag * (self.smoothed - self.state) if lag > 0 else self.state
        is_reported = sample.applied and math.isfinite(sum(sample.applied))
        self.reported = np.array(sample.applied)[self._layout.reports] if is_reported else None
        return True

    def _cleaned(self, time: float, rows: Floats) -> str:
        """Unwrap and mend one row in place, or return what is wrong with it."""
        size = sum(map(abs, rows[0].tolist()))
        if not math.isfinite(size + time):
            return "a value is not finite"
        if time == self.time:
            return "its stamp is repeated"
        if size:
            finding, channel = self._screen(rows[0])
            name = self._layout.names[channel]
            if finding > Finding.JUMP:
                return f"{name} " + ("has stopped dead" if finding == Finding.DEAD else "glitches")
            self.jump = f"{name} jumped" if finding else ""
        rows[:] = self._unwrap(rows)
        (kind,), _ = self._stepper.push(np.array([time]), rows, _NO_INPUTS)
        # The identifier comes to believe zeros that last. No feedback may.
        self._is_zeroed = not size and (self._is_zeroed or kind == RowKind.ZEROED.value)
        if self._is_zeroed:
            return "all its values are zero"
        if kind == RowKind.LATE.value:
            return "it is late"
        if not size and self._screen(rows[0])[0] > Finding.JUMP:
            return "all its values are zero"
        # A robot may rest, but none keeps a velocity and stays exactly where it is.
        is_same = (rows[0] == self.state[: rows.size]).all()
        return "it is stuck" if is_same and rows[0, self._layout.measured_velocities].any() else ""
