"""The activation Σ = P σ P of a CNO layer: upsample, activate, downsample."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.training.transforms import FixedMatrices, Transform, flattened

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "gate": lambda first, second: first * second,
    "square": lambda values: values * values,
    "silu": nn.functional.silu,
    "tanh": torch.tanh,
    "leaky_relu": nn.functional.leaky_relu,
}


def oversampled(frame: Frame, oversampling: float) -> Shape:
    """Return the grid with this many points a mode. From 1.5 on, no product aliases into the band.

    A product holds frequencies up to 2K, and a grid of more than 3K points a cycle folds those
    beyond K onto others beyond K, which the projection removes.
    """
    return tuple(math.ceil(oversampling * modes) for modes in frame.modes)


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


class FilteredPointwise(nn.Module):
    """As `Pointwise`, with a learned filter along each axis on the way up and on the way down.

    With `odd`, the last argument's filter starts odd, like a derivative.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        frame: Frame,
        oversampling: float,
        arguments: int,
        odd: bool,
    ) -> None:
        super().__init__()
        self.function = function
        grid = oversampled(frame, oversampling)
        starts = [*[False] * (arguments - 1), odd]
        self.ups = nn.ModuleList(Transform(frame, grid, SYNTHESIS, odd=each) for each in starts)
        self.down = Transform(frame, grid, ANALYSIS)

    def forward(self, *arguments: Any) -> Any:
        values = [up(each) for up, each in zip(self.ups, arguments, strict=True)]
        return self.down(self.function(*values))
