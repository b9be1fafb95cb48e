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
# In standard deviations: the span of a channel that never varied.
_LEAST_SPAN = 1e-3


@dataclass(frozen=True)
class Limits(Settings):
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

    def span(self, channel: Channel) -> tuple[float, float]:
        """Return the least and greatest value that a channel may take."""
        margin = self.range_margin * max(
            channel.high - channel.low, _LEAST_SPAN * channel.deviation
        )
        return max(channel.low - margin, -LARGEST), min(channel.high + margin, LARGEST)

    def loss(self, channel: Channel) -> float:
        """Return the most RMS that a channel may have outside the band, in deviations."""
        return self.max_input_loss or channel.roughness * (1 + self.band_margin) + HARMLESS_LOSS


# For scoring, where a sample just outside the training range must still count.
NO_LIMITS = Limits(range_margin=LARGEST, max_input_loss=LARGEST)


class Screen:
    """Finds the samples to refuse. On so few numbers, plain floats are faster than arrays."""

    def __init__(self, signature: Signature, limits: Limits) -> None:
        self._spans = [(c, *limits.span(c)) for c in (*signature.inputs, *signature.parameters)]
        self._losses = [(channel, limits.loss(channel)) for channel in signature.inputs]

    def out_of_range(self, inputs: Singles, parameters: Singles) -> dict[int, Refusal]:
        """Refuse the samples with a value or a parameter that is not finite, or not in range."""
        flat = inputs.reshape(len(inputs), len(self._losses), -1)
        lows, highs = np.minimum.reduce(flat, 2).tolist(), np.maximum.reduce(flat, 2).tolist()
        refusals = {}
        for index, scalars in enumerate(parameters.tolist()):
            found = zip(self._spans, lows[index] + scalars, highs[index] + scalars, strict=True)
            for (channel, least, most), low, high in found:
                if not least <= low <= high <= most:
                    refusals[index] = _beyond(channel, least, most, low, high)
                    break
        return refusals

    def out_of_band(self, energies: Floats, refusals: dict[int, Refusal]) -> Floats:
        """Add to `refusals`, given each channel's energy outside the band. Return the losses."""
        losses = []
        for index, row in enumerate(energies.tolist()):
            worst = math.nan if index in refusals else 0.0
            for (channel, most), energy in zip(self._losses, row, strict=True):
                loss = math.sqrt(max(energy, 0.0)) / channel.deviation
                worst = max(worst, loss)
                if loss > most and index not in refusals:
                    refusals[index] = Refusal(
                        Status.OUT_OF_BAND,
                        f"{channel.name} has an RMS of {loss:.3g} deviations outside the model's "
                        f"band; the limit is {most:.3g} (see max_input_loss)",
                    )
            losses.append(worst)
        return np.array(losses)


def _beyond(channel: Channel, least: float, most: float, low: float, high: float) -> Refusal:
    if not (math.isfinite(low) and math.isfinite(high)):
        return Refusal(Status.NOT_FINITE, f"{channel.name} is not finite")
    return Refusal(
        Status.OUT_OF_RANGE,
        f"{channel.name} reaches {low if low < least else high:.4g}, beyond the training range "
        f"and its margin, {least:.4g} to {most:.4g} (see range_margin)",
    )
