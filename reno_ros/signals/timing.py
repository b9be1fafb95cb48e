"""The one step length of a model, and how a step with other stamps is read."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.period import OFTEN_LOST, measure_period, row_period
from reno_ros.signals.recording import Recording
from reno_ros.signals.steps import Steps, step_clock

# A step of more than this many dt is a gap. Two lost samples in a row still make a step.
GAP_STEPS = 3.5
# A model that ignores the stamps takes a log whose period is within this factor of its own.
_SAME_RATE = 1.5
# A step that is stamped shorter than this share of dt is misdated, and is taken as whole.
SHORTEST_SHARE = 0.25
# The stamps are followed unless they roughen the changes by more than rounding does.
MOST_ROUGHENING = 1e-3


@dataclass(frozen=True)
class Timing:
    """`dt` and `longest_step` are in seconds.

    Where `follows_stamps`, a step's change is rescaled from its stamped length to `dt`.
    Otherwise the stamps jitter more than the sampling does, and each step counts as one `dt`.
    """

    dt: float
    longest_step: float
    follows_stamps: bool

    @classmethod
    def measure(cls, steps: Steps) -> "Timing":
        """Find the step length, and whether the stamps explain the sizes of the changes."""
        steps = steps.where(spread_blocks(len(steps)))
        dt, wait, losses = measure_period(steps.elapsed, steps.after - steps.before)
        if dt <= 0:
            raise RenoError("time stands still: most samples have the stamp of the one before")
        longest = max(GAP_STEPS * dt, 1.25 * wait)
        # Uneven stamps are not followed, so a short loss would pass for a whole step.
        if wait and losses.mean() > OFTEN_LOST:
            longest = min(longest, (wait + float(steps.elapsed[losses].min())) / 2)
        even, stamped = cls(dt, longest, False), cls(dt, longest, True)
        roughening = stamped._roughness(steps) - even._roughness(steps)
        return stamped if roughening < MOST_ROUGHENING else even

    def check_scale(self, recording: Recording) -> None:
        """Raise if the recording's time is on another scale than a model with this timing."""
        times, columns = recording.times, list(recording.states.T)
        factor = GAP_STEPS if self.follows_stamps else _SAME_RATE
        period = row_period(times, columns)
        # A driver may repeat each state, and then the model's step spans several rows.
        if period > factor * self.dt or (
            period < self.dt / factor and row_period(times, columns, True) < self.dt / factor
        ):
            raise RenoError(
                f"the log has a step of {period:.6g} s, but the model's dt is {self.dt:.6g} s. "
                "Check --time and --time-unit, or identify a model at this rate"
            )

    @property
    def bounds(self) -> tuple[float, float, float]:
        """`dt`, and the seconds under which a step counts as one `dt`, and over which as a gap."""
        shortest = SHORTEST_SHARE * self.dt if self.follows_stamps else self.longest_step
        return float(self.dt), float(shortest), float(self.longest_step)

    def gaps(self, steps: Steps) -> Bools:
        """Mark the steps that span a gap in the data."""
        return step_clock(steps.table, *self.bounds)[1]

    def lengths(self, steps: Steps) -> Floats:
        """Return each step's length in units of `dt`."""
        return step_clock(steps.table, *self.bounds)[2]

    def _roughness(self, steps: Steps) -> float:
        """How much successive changes differ for their size, free of the channels' units."""
        changes = ((steps.after - steps.before) / self.lengths(steps)[:, None])[~self.gaps(steps)]
        sizes = np.abs(changes).sum(axis=0)
        moving = sizes > 0
        jumps = np.abs(np.diff(changes, axis=0)).sum(axis=0)
        return float(np.log(jumps[moving] / sizes[moving] + 1e-12).sum())
