"""The activation Σ = P σ P of a CNO layer: upsample, activate, downsample."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.operators.layers import LEAST_OVERSAMPLING
from reno_ros.training.transforms import FixedMatrices, flattened

# Rows of a multiple of this many floats fill SIMD registers.
LANES = 8
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "gate": lambda first, second: first * second,
    "square": lambda values: values * values,
    "silu": nn.functional.silu,
    "tanh": torch.tanh,
    "leaky_relu": nn.functional.leaky_relu,
}


def oversampled(frame: Frame, oversampling: float) -> Shape:
    """Return the grid with at least this many points a mode. From 1.5 on, no product aliases.

    A product holds frequencies up to 2K, and a grid of more than 3K points a cycle folds those
    beyond K onto others beyond K, which the projection removes.
    """
    lanes = LANES if oversampling >= LEAST_OVERSAMPLING else 1
    return tuple(lanes * math.ceil(oversampling * modes / lanes) for modes in frame.modes)


class Pointwise(nn.Module):
    """Applies any function of (batch, channels, *grid) values to coefficients, on a finer grid.

    This is the part to build an input lift or an output head from. The function may use
    arithmetic, `torch.cat` on channels, relu, leaky_relu, sigmoid, silu, softplus and tanh.
    """

    def __init__(self, function: Callable[..., Any], frame: Frame, oversampling: float) -> None:
        super().__init__()
        self.function, self.modes = function, frame.modes
        grid = oversampled(frame, oversampling)
        sizes = [(Axis(axis.periodic), m, n) for (axis, m), n in zip(frame, grid, strict=True)]
        self.up = FixedMatrices([synthesis_matrix(a, m, n) for a, m, n in sizes], SYNTHESIS)
        self.down = FixedMatrices([analysis_matrix(a, n, m) for a, m, n in sizes], ANALYSIS)

    def forward(self, *arguments: Any) -> Any:
        values = [self.up(each.reshape(-1, each.shape[1], *self.modes)) for each in arguments]
        return flattened(self.down(self.function(*values)))
