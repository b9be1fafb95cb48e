"""The first and last layers of a CNO whose outputs have fronts or limits: a tanh, on a finer grid.

A front is a smooth function passed through a step, which products can only approach. A tanh is not
exactly alias-free, so the certificate measures these layers.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.arrays import Floats
from reno_ros.operators.fields import chunks
from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.operators.signature import Signature
from reno_ros.training.activations import oversampled
from reno_ros.training.dataset import Samples, filled
from reno_ros.training.kernels import Mix, Multiplier
from reno_ros.training.transforms import Transform, tensor

# Outputs are sharp if more RMS than this, in deviations, lies beyond this many modes an axis.
SHARP_LOSS, SHARP_MODES = 0.05, 32
# An output has limits if this share of it lies within this share of its range from each end.
PLATEAU_SHARE, PLATEAU_DEPTH = 0.03, 0.01
# Points a mode. Training uses the first, or the second if the outputs are sharp. Export goes on
# from there until the certificate holds.
OVERSAMPLINGS = (1.5, 2, 2.5, 3, 4, 6, 12)
# The head starts in the tanh's linear part, with little beside it.
_STEP_GAIN, _SMOOTH_GAIN = 0.3, 0.05
# The lift starts as tanh(1.5 x + 1), which is concave like a logarithm where most values are.
_LIFT_START = (1.5, 1.0)


class Fronts(NamedTuple):
    """The outputs' (2, channels) least and greatest values, standardised, and how to treat them."""

    levels: Floats
    sharp: bool
    oversampling: float


def fronts_in(samples: Samples, signature: Signature) -> list[Fronts]:
    """Return nothing for smooth outputs, and else their fronts at each oversampling to try."""
    outputs, band = filled(next(chunks(samples.outputs))), signature.geometry.output
    means, deviations = np.array([[each.mean, each.deviation] for each in signature.outputs]).T
    coarse = band.narrowed([SHARP_MODES] * len(band.axes))
    losses = coarse.aliasing_error(outputs).mean(axis=0)
    sharp = coarse != band and bool((losses > SHARP_LOSS * deviations).any())
    values = outputs.swapaxes(0, 1).reshape(len(means), -1)
    low, inner_low, inner_high, high = np.quantile(
        values, [0, PLATEAU_SHARE, 1 - PLATEAU_SHARE, 1], axis=1
    )
    has_limits = np.maximum(inner_low - low, high - inner_high) < PLATEAU_DEPTH * (high - low)
    if not (sharp or has_limits.any()):
        return []
    levels = (np.array([low, high]) - means) / deviations
    return [Fronts(levels, sharp, each) for each in OVERSAMPLINGS[sharp:]]


class Saturation(nn.Module):
    """P tanh, of (batch, channels, modes) coefficients, between learned filters."""

    def __init__(self, frame: Frame, oversampling: float) -> None:
        super().__init__()
        grid = oversampled(frame, oversampling)
        self.up, self.down = (Transform(frame, grid, role) for role in (SYNTHESIS, ANALYSIS))

    def forward(self, coefficients: Any) -> Any:
        return self.down(torch.tanh(self.up(coefficients)))


class SaturatingLift(nn.Module):
    """Adds to each standardised input x the channel tanh(a x + b), which has no long tails."""

    mean_mode: Tensor

    def __init__(self, frame: Frame, channels: int, oversampling: float) -> None:
        super().__init__()
        self.saturation = Saturation(frame, oversampling)
        self.gains, self.offsets = (
            nn.Parameter(torch.full((channels, 1), start)) for start in _LIFT_START
        )
        self.register_buffer("mean_mode", torch.eye(1, math.prod(frame.modes)), persistent=False)

    def forward(self, inputs: Any) -> Any:
        saturated = self.saturation(inputs * self.gains + self.offsets * self.mean_mode)
        return torch.cat([inputs, saturated], 1)


class SaturatingHead(nn.Module):
    """Gives each output as a tanh from its least value to its greatest, plus a smooth part."""

    height: Tensor
    middle: Tensor
    start: Tensor

    def __init__(self, frame: Frame, extent: Sequence[float], width: int, fronts: Fronts) -> None:
        super().__init__()
        (low, high), mean_mode = fronts.levels[..., None], np.eye(1, math.prod(frame.modes))
        self.multiplier = Multiplier(frame, extent, width)
        self.step, self.smooth = (Mix(width, len(low), g) for g in (_STEP_GAIN, _SMOOTH_GAIN))
        self.saturation = Saturation(frame, fronts.oversampling)
        height, middle = ((high - low) / 2).clip(1), (high + low) / 2
        start = np.arctanh((-middle / height).clip(-0.9, 0.9))  # Where the tanh gives the mean.
        fixed = {"height": height, "middle": middle * mean_mode, "start": start * mean_mode}
        for name, array in fixed.items():
            self.register_buffer(name, tensor(array), persistent=False)

    def forward(self, state: Any) -> Any:
        filtered = self.multiplier(state)
        steps = self.saturation(self.step(filtered) + self.start)
        return steps * self.height + self.middle + self.smooth(filtered)
