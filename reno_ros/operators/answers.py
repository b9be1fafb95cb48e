"""What a surrogate returns: fields, rollouts or gradients, and a status for each sample."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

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
    UNCERTAIN = 7


class Refusal(NamedTuple):
    """One sample's status, and its cause in words."""

    status: Status
    reason: str


def expired(timeout: float) -> Refusal:
    """Return the refusal of a sample that was not answered in time."""
    return Refusal(Status.EXPIRED, f"the timeout of {timeout:.3g} s passed")


class Verdicts:
    """The status of each sample of a batch, which follows from the `refusals` by index."""

    refusals: dict[int, Refusal]
    error: Floats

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

    def refusals_from(self, first: int) -> dict[int, Refusal]:
        """Return the refusals, numbered as in a larger batch where this part starts at `first`."""
        return {first + index: why for index, why in self.refusals.items()}

    def raise_if_refused(self) -> None:
        """Raise a `RenoError` if any sample was refused."""
        if self.refusals:
            first = min(self.refusals)
            others = f" (and {len(self.refusals) - 1} more)" if len(self.refusals) > 1 else ""
            raise RenoError(f"sample {first} is refused{others}: {self.refusals[first].reason}")

    def _verdicts(self) -> list[Refusal]:
        passed = Refusal(Status.OK, "")
        return [self.refusals.get(index, passed) for index in range(len(self.error))]


@dataclass
class Answers(Verdicts):
    """The (samples, channels, *grid) fields. A refused sample is all NaN.

    The losses are each sample's RMS, in training deviations and in its worst channel: of the input
    outside the model's band, and of the answer outside what the asked grid can hold.
    `error` bounds each answer's relative error nine times in ten. It is NaN where there is none.
    """

    fields: Singles
    refusals: dict[int, Refusal]
    input_loss: Floats
    output_loss: Floats
    error: Floats

    def require_all(self) -> Singles:
        """Return the fields, or raise a `RenoError` if any sample was refused."""
        self.raise_if_refused()
        return self.fields


@dataclass
class PointAnswers(Verdicts):
    """The (samples, channels, points) values, and their (..., axes) gradients in space.

    A refused sample is all NaN.
    """

    values: Singles
    gradients: Singles
    refusals: dict[int, Refusal]
    error: Floats


class Rollout(Verdicts, np.ndarray):
    """The (samples, steps, channels, *grid) states: an array that has a status for each sample.

    A sample is NaN from the step at which it is refused. `error`, (samples, steps), is what each
    step adds. The certificate states how errors grow over the first `tested_steps`.
    """

    tested_steps: int

    @classmethod
    def of(
        cls, states: Singles, refusals: dict[int, Refusal], error: Floats, tested_steps: int
    ) -> "Rollout":
        """Attach the verdicts to the states."""
        rollout = states.view(cls)
        rollout.refusals, rollout.error, rollout.tested_steps = refusals, error, tested_steps
        return rollout

    @property
    def states(self) -> Singles:
        """The plain array."""
        return self.view(np.ndarray)

    # The verdicts do not describe a part of the states, nor anything computed from them.
    def __getitem__(self, index: Any) -> Any:
        return self.states[index]

    def __array_wrap__(self, array: Any, *_: Any) -> Any:
        return array.view(np.ndarray)[()]


class _Slopes(Verdicts):
    @property
    def arrays(self) -> tuple[Singles, ...]:
        """The gradients, each with a row for each sample."""
        raise NotImplementedError

    def refuse(self, rows: slice, cotangent: Singles, refusals: dict[int, Refusal]) -> None:
        """Blank the rows whose answers were refused, or whose cotangent or result is not finite."""
        results = [("the gradient", each[rows]) for each in self.arrays]
        for name, array in ("the cotangent", cotangent), *results:
            finite = np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
            why = Refusal(Status.NOT_FINITE, f"{name} is not finite")
            refusals = (
                dict.fromkeys((rows.start + np.flatnonzero(~finite)).tolist(), why) | refusals
            )
        for array in self.arrays:
            array[list(refusals)] = np.nan
        self.refusals.update(refusals)


class _GradientPair(NamedTuple):
    inputs: Singles
    parameters: Singles


class Gradients(_Slopes, _GradientPair):
    """The gradients of a scalar, shaped as the inputs, and as (samples, parameters).

    They are NaN for a refused sample. `error` is that of the answers.
    """

    @classmethod
    def of(
        cls, inputs: Singles, parameters: Singles, refusals: dict[int, Refusal], error: Floats
    ) -> "Gradients":
        """Attach the verdicts to the gradients."""
        gradients = cls(inputs, parameters)
        gradients.refusals, gradients.error = refusals, error
        return gradients

    @property
    def arrays(self) -> tuple[Singles, ...]:
        return self.inputs, self.parameters


@dataclass
class RolloutGradients(_Slopes):
    """The gradients of a scalar by the first state, and by each step's controls and parameters.

    The last two are (samples, steps, ...). All are NaN for a refused sample.
    """

    inputs: Singles
    controls: Singles
    parameters: Singles
    refusals: dict[int, Refusal]
    error: Floats

    @property
    def arrays(self) -> tuple[Singles, ...]:
        return self.inputs, self.controls, self.parameters
