"""Contact labels from a channel: its whole numbers, or whether it passes a threshold."""

import math
import re
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.signals.channels import Channels

UNLABELLED = -1
MAX_LABEL = 15


@dataclass(frozen=True)
class LabelRule:
    """`CHANNEL`, `CHANNEL>5` or `CHANNEL<5`. `side` is +1 for above, −1 for below, and else 0."""

    channel: str
    side: int = 0
    threshold: float = 0.0

    @classmethod
    def parse(cls, text: str) -> "LabelRule":
        """Read what a user typed."""
        channel, *comparison = (part.strip() for part in re.split("([<>])", text, maxsplit=1))
        try:
            threshold = float(comparison[1]) if comparison else 0.0
        except ValueError:
            threshold = math.nan
        if not channel or not math.isfinite(threshold):
            raise RenoError(
                f"labels must be CHANNEL, CHANNEL>NUMBER or CHANNEL<NUMBER, not {text!r:.200}"
            )
        return cls(channel, {">": 1, "<": -1}[comparison[0]] if comparison else 0, threshold)

    @staticmethod
    def check(channels: Channels) -> None:
        """Raise if a rule's glob has matched more than one channel."""
        if len(channels.state) > 1:
            raise RenoError(f"labels must be one channel, not {', '.join(channels.state)}")

    def __call__(self, values: Floats) -> Ints:
        """Return the labels of the channel's values."""
        if self.side:
            values = np.where(np.isnan(values), np.nan, self.side * (values - self.threshold) > 0)
        return whole_labels(values)


def whole_labels(values: Floats) -> Ints:
    """Check that values are contact states. A negative or missing one is unknown."""
    known = np.where(np.isnan(values), UNLABELLED, values)
    wrong = known[(known != np.round(known)) | (known > MAX_LABEL)]
    if len(wrong):
        raise RenoError(
            f"a label must be a whole number up to {MAX_LABEL}, not {wrong[0]:g}: "
            "to make labels from a force, write 'CHANNEL>5'"
        )
    return np.maximum(known, UNLABELLED).astype(np.int64)


def held_labels(stamps: Floats, labels: Ints, times: Floats) -> Ints:
    """Return the newest label at each of `times`. One holds until its successor is overdue."""
    if np.array_equal(stamps, times):
        return labels
    order = np.argsort(stamps, kind="stable")
    stamps, labels = stamps[order], labels[order]
    period, step = (
        float(np.median(np.diff(each))) if len(each) > 1 else 0.0 for each in (stamps, times)
    )
    newest = np.searchsorted(stamps, times, side="right") - 1
    # Where both come at one rate, that is no longer than the label's own row.
    is_fresh = (newest >= 0) & (times - stamps[newest] <= 0.99 * max(2 * period - step, period))
    return np.where(is_fresh, labels[newest], UNLABELLED)
