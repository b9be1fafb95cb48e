"""The first and last layers of a CNO whose outputs have fronts: a tanh, on a finer grid.

A front is a smooth function passed through a step, which products can only approach. A tanh is not
exactly alias-free, so the certificate measures these layers.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.training.activations import oversampled
from reno_ros.training.kernels import Mix, Multiplier
from reno_ros.training.transforms import Transform

# Points a mode. Training uses the first, and export the first at which the certificate holds.
OVERSAMPLINGS = (2, 2.5, 3, 4, 6, 12)
# The head starts in the tanh's linear part, with little beside it.
_STEP_GAIN, _SMOOTH_GAIN = 0.3, 0.05
# The lift starts as tanh(1.5 x + 1), which is concave like a logarithm where most values are.
_LIFT_START = (1.5, 1.0)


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
    """Gives each output as a smooth part, plus the tanh of another."""

    def __init__(
        self, frame: Frame, extent: Sequence[float], sizes: tuple[int, int], oversampling: float
    ) -> None:
        super().__init__()
        self.multiplier = Multiplier(frame, extent, sizes[0])
        self.step = nn.Sequential(Mix(*sizes, _STEP_GAIN), Saturation(frame, oversampling))
        self.smooth = Mix(*sizes, _SMOOTH_GAIN)

    def forward(self, state: Any) -> Any:
        filtered = self.multiplier(state)
        return self.step(filtered) + self.smooth(filtered)
