"""What a surrogate returns: a field and a status for each sample."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles


class Status(IntEnum):
    """Why a sample was refused. The numbers are those of the message `SurrogateAnswer`."""

    OK = 0
    NOT_FINITE = 1
    OUT_OF_RANGE = 2
    OUT_OF_BAND = 3
    BAD_REQUEST = 4
    EXPIRED = 5
    UNAVAILABLE = 6


class Refusal(NamedTuple):
    """One sample's status, and its cause in words."""

    status: Status
    reason: str


class Answers(NamedTuple):
    """The (samples, channels, *grid) fields. A refused sample is all NaN.

    The losses are each sample's RMS, in training deviations and in its worst channel: of the input
    outside the model's band, and of the answer outside what the asked grid can hold.
    """

    fields: Singles
    refusals: dict[int, Refusal]
    input_loss: Floats
    output_loss: Floats

    @property
    def status(self) -> list[Status]:
        """Each sample's status."""
        return [each.status for each in self._verdicts()]

    @property
    def reasons(self) -> list[str]:
        """Each sample's cause of refusal, which is empty where it was answered."""
        return [each.reason for each in self._verdicts()]

    @property
    def valid(self) -> np.ndarray:
        """Whether each sample was answered."""
        return np.array(self.status) == Status.OK

    def require_all(self) -> Singles:
        """Return the fields, or raise a `RenoError` if any sample was refused."""
        if self.refusals:
            first = min(self.refusals)
            others = f" (and {len(self.refusals) - 1} more)" if len(self.refusals) > 1 else ""
            raise RenoError(f"sample {first} is refused{others}: {self.refusals[first].reason}")
        return self.fields

    def _verdicts(self) -> list[Refusal]:
        passed = Refusal(Status.OK, "")
        return [self.refusals.get(index, passed) for index in range(len(self.fields))]
