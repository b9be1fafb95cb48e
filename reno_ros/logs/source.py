"""What a table, a bag and a join of files have in common."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.logs.series import Series
from reno_ros.signals.channels import ChannelNames, Channels
from reno_ros.signals.recording import Recording, TimeBase


class ChannelSummary(NamedTuple):
    """`rate` is in Hz, and NaN if unknown. `missing` is the share of samples with no value."""

    rate: float
    low: float
    high: float
    missing: float

    @classmethod
    def of(cls, values: Floats, rate: float) -> "ChannelSummary":
        """Describe a channel's values."""
        known = values[np.isfinite(values)]
        low, high = (known.min(), known.max()) if len(known) else (np.nan, np.nan)
        return cls(rate, low, high, 1 - len(known) / max(len(values), 1))


class Survey(NamedTuple):
    """The channels that hold numbers, where their time comes from, and what was left out."""

    channels: dict[str, ChannelSummary]
    time_bases: list[TimeBase]
    notes: list[str]


class EmptyChannelsError(RenoError):
    """Some chosen channels, the `names`, hold no value at all."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        super().__init__(f"no finite value for {', '.join(self.names)}")


class MoreChannelsError(RenoError):
    """Reading has shown that the channels are others than they seemed, so choose again."""


class LogSource(Protocol):
    """A table, a bag, or several that are joined."""

    def names(self, patterns: Sequence[str] = ()) -> ChannelNames:
        """Offer the channels that show near the start: all, or at least those of the patterns."""

    def look_further(self, patterns: Sequence[str]) -> None:
        """Search the whole log for these channels, or raise with the reason for their lack."""

    def filled_names(self) -> list[str]:
        """List the channels that have a finite value near the start."""

    def read(self, channels: Channels) -> Recording:
        """Read channels as samples."""

    def series(self, names: Sequence[str]) -> list[Series]:
        """Read channels, each on its own time."""

    def survey(self) -> Survey:
        """Describe every channel."""

    def robot_description(self) -> str:
        """Return the URDF that was recorded, or nothing."""
