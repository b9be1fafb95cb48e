"""Regression pairs: a point [x, u], and the change of the state over one `dt` from there."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import by_chunks
from reno_ros.signals.channels import Channels
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing


@dataclass(frozen=True)
class Pairs:
    """`points` is (pairs, states + inputs) and `changes` (pairs, states).

    `starts` marks each pair that does not follow on from the one before. `lengths` says how many
    `dt` each step took.
    """

    points: Floats
    changes: Floats
    starts: Bools
    lengths: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice) -> "Pairs":
        return Pairs(self.points[rows], self.changes[rows], self.starts[rows], self.lengths[rows])

    def where(self, keep: Bools) -> "Pairs":
        """Keep some pairs. One that follows a dropped pair starts a new run."""
        starts = self.starts | np.concatenate([[True], ~keep[:-1]])[: len(keep)]
        rows = slice(None) if keep.all() else np.flatnonzero(keep)
        return Pairs(self.points[rows], self.changes[rows], starts[rows], self.lengths[rows])

    @property
    def states(self) -> int:
        """The length of the state vector."""
        return int(self.changes.shape[1])

    @property
    def ends(self) -> Floats:
        """Where each step leads, as [x⁺, u]."""
        ends = self.points.copy()
        ends[:, : self.states] += self.changes
        return ends

    @property
    def runs(self) -> Ints:
        """The number of the unbroken run that each pair lies in."""
        return np.cumsum(self.starts)


@dataclass(frozen=True)
class Sampling:
    """How steps become a model's pairs.

    `rates` lists the measured channels whose backward difference, per second, is appended to the
    state. That is what makes a state of data that has positions but no velocities.
    """

    timing: Timing
    rates: tuple[int, ...] = ()

    def state_names(self, channels: Channels) -> tuple[str, ...]:
        """Name the whole state: the measured channels, then the derived rates."""
        return channels.state + tuple(f"rate({channels.state[i]})" for i in self.rates)

    def pairs(self, steps: Steps) -> tuple[Pairs, Bools]:
        """Return one pair a step, and which of them are whole: no gap, and enough history."""
        timing, starts = self.timing, steps.starts
        lengths, whole = timing.lengths(steps), ~timing.gaps(steps)
        after, before = steps.after, steps.before
        changes = by_chunks(
            lambda rows: (after[rows] - before[rows]) / lengths[rows, None], len(steps)
        )
        if not self.rates:
            return Pairs(steps.points, changes, starts, lengths), whole
        rates = changes[:, self.rates] / timing.dt
        earlier = np.where(starts[:, None], rates, np.roll(rates, 1, axis=0))
        points = np.hstack([steps.before, earlier, steps.inputs])
        follows = ~starts & np.concatenate([[False], whole[:-1]])[: len(steps)]
        return Pairs(
            points, np.hstack([changes, rates - earlier]), starts, lengths
        ), whole & follows

    def whole_pairs(self, steps: Steps) -> Pairs:
        """Return only the pairs that are whole."""
        pairs, whole = self.pairs(steps)
        return pairs.where(whole)
