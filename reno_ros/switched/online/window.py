"""The bounded memory of a stream, which keeps what is rare."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Bools, Ints
from reno_ros.signals.steps import Steps
from reno_ros.switched.regression import inverse

BLOCK = 100
# A block is still when no state channel varies by more than this share of its range in motion.
STILL_SPREAD = 0.1
# A robot that rests for hours must not push its motion out: still blocks get at most this share.
STILL_SHARE = 0.5
# Each contact state keeps this share of the window, however long ago it was last seen.
RESERVED_SHARE = 0.04
# Steps that have labels keep this share, so that every refit learns from them.
LABELLED_SHARE = 0.5


@dataclass
class StepWindow:
    """Up to `capacity` steps in order of arrival. Whole blocks leave, to keep episodes intact."""

    steps: Steps
    capacity: int

    def add(self, steps: Steps) -> None:
        """Append steps. The window may be over its capacity until `trim`."""
        self.steps = Steps.join([self.steps, steps])

    @property
    def is_overfull(self) -> bool:
        """Whether enough has to go to be worth labelling the whole window."""
        return len(self.steps) >= self.capacity + max(BLOCK, self.capacity // 20)

    def trim(self, contacts: Ints) -> None:
        """Drop the excess, given each step's contact state."""
        blocks = len(self.steps) // BLOCK
        excess = (len(self.steps) - self.capacity) // BLOCK
        counts = np.eye(contacts.max() + 1)[contacts[: blocks * BLOCK].reshape(blocks, BLOCK)].sum(
            1
        )
        still, kept = self._still(blocks), np.ones(blocks, bool)
        labelled = (self.steps.labels[: blocks * BLOCK] >= 0).reshape(blocks, BLOCK).sum(axis=1) > 0
        for _ in range(excess):
            spare = counts[kept].sum(axis=0) - RESERVED_SHARE * self.capacity
            is_reserved = ((counts > 0) & (counts > spare)).any(axis=1)
            is_surplus = still & (still[kept].sum() * BLOCK > STILL_SHARE * self.capacity)
            is_reserved |= labelled & (
                labelled[kept].sum() * BLOCK <= LABELLED_SHARE * self.capacity
            )
            # The oldest block of the lowest rank goes.
            kept[np.where(kept, 2 * is_reserved + ~is_surplus, 4).argmin()] = False
        keep = np.ones(len(self.steps), bool)
        keep[: blocks * BLOCK] = np.repeat(kept, BLOCK)
        self.steps = self.steps.where(keep)

    def _still(self, blocks: int) -> Bools:
        spreads = self.steps.after[: blocks * BLOCK].reshape(blocks, BLOCK, -1).std(axis=1)
        in_motion = np.percentile(spreads, 90, axis=0)
        # A channel that holds only noise is as lively at rest as in motion, so it has no vote.
        has_vote = np.percentile(spreads, 5, axis=0) < STILL_SPREAD * in_motion
        shares = (spreads * inverse(in_motion))[:, has_vote]
        return (shares < STILL_SPREAD).all(axis=1) & has_vote.any()
