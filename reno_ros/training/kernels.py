"""The two convolutions K of a CNO layer. Both map coefficients to coefficients on one frame."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.operators.axes import Axis, analysis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.training.transforms import BUMPS, along_axes, bumps, flattened, from_the_left, tensor

# Channels start with different filters, or their products would all be alike.
MULTIPLIER_SPREAD = 0.5


class Mix(nn.Module):
    """Mixes the channels of (batch, channels, modes) coefficients, scaling their RMS by `gain`.

    With `spare`, the result has one more channel in front, which is zero.
    """

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, spare: bool = False) -> None:
        super().__init__()
        self.spare = spare
        self.weights = nn.Parameter(torch.randn(outputs, inputs) * gain / math.sqrt(inputs))

    def forward(self, coefficients: Any) -> Any:
        weights = nn.functional.pad(self.weights, (0, 0, 1, 0)) if self.spare else self.weights
        return from_the_left(weights, coefficients)


class Multiplier(nn.Module):
    """The spectral kernel: scales channel c's modes by m_c(k), a smooth curve in log |k|.

    It starts the same in every direction of k, and stays so if it is `isotropic`.
    """

    bumps: Tensor

    def __init__(
        self,
        frame: Frame,
        extent: Sequence[float],
        channels: int,
        spread: float = MULTIPLIER_SPREAD,
        isotropic: bool = False,
    ) -> None:
        super().__init__()
        radial, axes = bumps(frame.frequencies(extent)), len(frame.axes)
        grids = np.meshgrid(*(a.frequencies(m) ** 2 for a, m in frame), indexing="ij")
        squares = np.reshape(grids, (axes, 1, -1))
        leanings = (axes * squares - squares.sum(axis=0)) / squares.sum(axis=0).clip(1e-9)
        shapes = np.concatenate([radial, *(radial * leanings[1 : 1 if isotropic else None])])
        self.register_buffer("bumps", tensor(shapes), persistent=False)
        heights = 1 + spread * torch.randn(channels, BUMPS)
        self.heights = nn.Parameter(nn.functional.pad(heights, (0, len(shapes) - BUMPS)))

    def forward(self, coefficients: Any) -> Any:
        return coefficients * (self.heights @ self.bumps)


class Taps(nn.Module):
    """Stacks f(x + j h) as channels, for j in {−1, 0, 1} on each axis.

    A `Mix` of these is the paper's discrete kernel, Σ_j W_j δ(x + j h). h is the spacing of the
    band's own grid. Periodic axes wrap, and bounded ones repeat their edge.
    """

    def __init__(self, frame: Frame) -> None:
        super().__init__()
        self.modes = frame.modes
        self.taps = list(np.ndindex(*[3] * len(frame.axes)))
        for index, (axis, modes) in enumerate(frame):
            inner = Axis(axis.periodic)
            moved = [inner.modes_at(inner.points(modes) + j / modes, modes) for j in (-1, 0, 1)]
            shifts = tensor(np.array(moved) @ analysis_matrix(inner, modes, modes))
            self.register_buffer(f"shifts{index}", shifts, persistent=False)

    def forward(self, coefficients: Any) -> Any:
        values = coefficients.reshape(-1, coefficients.shape[1], *self.modes)
        moved = [
            along_axes(values, [self.get_buffer(f"shifts{axis}")[j] for axis, j in enumerate(tap)])
            for tap in self.taps
        ]
        return flattened(torch.cat(moved, 1))
