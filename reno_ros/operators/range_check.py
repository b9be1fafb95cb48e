"""The checks on each sample, against limits that come from the model's training data."""

import math
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.operators.answers import Refusal, Status
from reno_ros.operators.fields import Singles
from reno_ros.operators.signature import LARGEST, Channel, Signature
from reno_ros.settings import Settings, setting

# In standard deviations. Smooth training data must not make rounding or light noise a fault.
HARMLESS_LOSS = 0.01
# Nor is a sensor's noise outside the band, which never reaches the answer. It may have this share
# of the channel's range, up to this many deviations.
SENSOR_NOISE, MOST_NOISE = 0.01, 0.25
# In standard deviations: the span of a channel that never varied.
_LEAST_SPAN = 1e-3
# An answer carries the model's own error, so it gets this much more margin than an input.
ANSWER_MARGIN = 0.25


@dataclass(frozen=True)
class RangeLimits(Settings):
    """How far a sample may stray from the training data."""

    range_margin: float = setting(
        0.1, "How far past the training range a value may lie, as a share of that range.", low=0
    )
    band_margin: float = setting(
        0.5, "How much more RMS outside the band than in training is allowed, as a share.", low=0
    )
    max_input_loss: float = setting(
        0.0, "Allow this RMS outside the band instead, in deviations. 0 uses band_margin.", low=0
    )
    max_error: float = setting(
        0.0, "Refuse an answer whose estimated error is above this. 0 is the certificate's.", low=0
    )

    def span(self, channel: Channel) -> tuple[float, float]:
        """Return the least and greatest value that a channel may take."""
        margin = self.range_margin * max(
            channel.high - channel.low, _LEAST_SPAN * channel.deviation
        )
        above = self.range_margin * channel.top_span or margin
        return max(channel.low - margin, -LARGEST), min(channel.high + above, LARGEST)

    def answer_span(self, channel: Channel) -> tuple[float, float]:
        """Return the least and greatest value that an output channel may take."""
        span = max(channel.high - channel.low, channel.deviation)
        margin = (self.range_margin + ANSWER_MARGIN) * span
        return channel.low - margin, channel.high + margin

    def loss(self, channel: Channel) -> float:
        """Return the most RMS that a channel may have outside the band, in deviations."""
        noise = SENSOR_NOISE * channel.span / channel.deviation
        harmless = HARMLESS_LOSS + min(noise, MOST_NOISE)
        return self.max_input_loss or channel.roughness * (1 + self.band_margin) + harmless


# For scoring, where a sample just outside the training range must still count.
NO_LIMITS = RangeLimits(range_margin=LARGEST, max_input_loss=LARGEST, max_error=LARGEST)


class RangeCheck:
    """Judges samples by their statistics. On so few numbers, plain floats beat arrays.

    `error_limit` is the certificate's limit on the estimated error.
    """

    def __init__(self, signature: Signature, limits: RangeLimits, error_limit: float) -> None:
        self._most_error = limits.max_error or error_limit
        self._inputs = [(c, *limits.span(c), limits.loss(c)) for c in signature.inputs]
        self._outputs = [(channel, *limits.answer_span(channel)) for channel in signature.outputs]
        self._parameters = [(channel, *limits.span(channel)) for channel in signature.parameters]

    def judge(
        self, statistics: Singles | Floats, parameters: Singles
    ) -> tuple[dict[int, Refusal], Floats, Floats]:
        """Return the refusals, the input losses and the errors. See `sample_statistics.py`."""
        refusals, losses, errors, count = {}, [], [], len(self._inputs)
        for index, (row, scalars) in enumerate(
            zip(statistics.tolist(), parameters.tolist(), strict=True)
        ):
            error = row.pop() if len(row) % 3 else None
            losses.append(max(row[2 * count : 3 * count]))
            errors.append(error)
            if why := self._refusal(row, scalars, count) or self._doubt(error):
                refusals[index] = why
        return refusals, np.array(losses), np.array(errors, float)

    def _doubt(self, error: float | None) -> Refusal | None:
        if error is None or error <= self._most_error:
            return None
        return Refusal(
            Status.UNCERTAIN,
            f"the estimated error is {error:.1%}, above the limit of {self._most_error:.1%}: "
            "the sample is unlike the training data (see max_error)",
        )

    def _refusal(self, row: list[float], scalars: list[float], count: int) -> Refusal | None:
        for index, (channel, least, most, most_loss) in enumerate(self._inputs):
            low, high, loss = row[index : 3 * count : count]
            if not least <= low <= high <= most:
                return _beyond(channel, least, most, low, high)
            if not loss <= most_loss:
                return _too_rough(channel, loss, most_loss)
        for index, (channel, least, most) in enumerate(self._parameters):
            if not least <= scalars[index] <= most:
                return _beyond(channel, least, most, scalars[index], scalars[index])
        if not math.isfinite(sum(row)):
            return Refusal(Status.NOT_FINITE, "the model's answer is not finite")
        for index, (channel, least, most) in enumerate(self._outputs):
            low, high, _ = row[3 * count + index :: len(self._outputs)]
            if low < least or high > most:
                status, reason = _beyond(channel, least, most, low, high)
                return Refusal(status, f"the answer's {reason}")
        return None


def _too_rough(channel: Channel, loss: float, most: float) -> Refusal:
    if not math.isfinite(loss):
        return Refusal(Status.NOT_FINITE, f"{channel.name} is not finite")
    return Refusal(
        Status.OUT_OF_BAND,
        f"{channel.name} has an RMS of {loss:.3g} deviations outside the model's band; "
        f"the limit is {most:.3g} (see max_input_loss)",
    )


def _beyond(channel: Channel, least: float, most: float, low: float, high: float) -> Refusal:
    if not (math.isfinite(low) and math.isfinite(high)):
        return Refusal(Status.NOT_FINITE, f"{channel.name} is not finite")
    return Refusal(
        Status.OUT_OF_RANGE,
        f"{channel.name} reaches {low if low < least else high:.4g}, beyond the training range "
        f"and its margin, {least:.4g} to {most:.4g} (see range_margin)",
    )
