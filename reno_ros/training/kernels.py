"""The two convolutions K of a CNO layer. Both map coefficients to coefficients on one frame."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.operators.axes import Axis, analysis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.training.transforms import BUMPS, along_axes, bumps, flattened, tensor
import os
MG=float(os.environ.get("MG",1)); MI=float(os.environ.get("MI",0.5))

def mixing(inputs: int, outputs: int, gain: float = 1.0) -> nn.Parameter:
    """Return an (outputs, inputs) channel mix that scales a signal's RMS by about `gain`."""
    return nn.Parameter(torch.randn(outputs, inputs) * gain / math.sqrt(inputs))


class Multiplier(nn.Module):
    """Gives (channels, modes) factors m_c(|k|), each a smooth curve in log |k|."""

    bumps: Tensor

    def __init__(self, frame: Frame, extent: Sequence[float], channels: int) -> None:
        super().__init__()
        self.register_buffer("bumps", tensor(bumps(frame.frequencies(extent))), persistent=False)
        self.heights = nn.Parameter((1 + MI * torch.randn(channels, BUMPS))/MG)

    def forward(self) -> Tensor:
        return (MG*self.heights) @ self.bumps


class SpectralKernel(nn.Module):
    """A channel mix W and a multiplier m: m · (W x), or W (m · x) if `mix_last`."""

    def __init__(
        self, frame: Frame, extent: Sequence[float], mix: nn.Parameter, mix_last: bool = False, gain=1.0, pad=True
    ) -> None:
        super().__init__()
        self.mix, self.mix_last, self.gain, self.pad = mix, mix_last, gain, pad
        self.multiplier = Multiplier(frame, extent, mix.shape[mix_last])

    def forward(self, coefficients: Any) -> Any:
        if self.mix_last:
            return mixed(nn.functional.pad(self.mix*self.gain,(0,0,int(self.pad),0)), coefficients * self.multiplier())
        return mixed(self.mix*self.gain, coefficients) * self.multiplier()


class DiscreteKernel(nn.Module):
    """The paper's kernel: (K f)(x) = Σ_j W_j f(x + j h), with j in {−1, 0, 1} on each axis.

    h is the spacing of the band's own grid. Periodic axes wrap, and bounded ones repeat their edge.
    """

    shifts: Tensor

    def __init__(self, frame: Frame, mix: nn.Parameter) -> None:
        super().__init__()
        self.modes = frame.modes
        for index, (axis, modes) in enumerate(frame):
            inner = Axis(axis.periodic)
            taps = [inner.modes_at(inner.points(modes) + j / modes, modes) for j in (-1, 0, 1)]
            shifts = tensor(np.array(taps) @ analysis_matrix(inner, modes, modes))
            self.register_buffer(f"shifts{index}", shifts, persistent=False)
        self.taps = list(np.ndindex(*[3] * len(frame.axes)))
        self.mix = mixing(mix.shape[1] * len(self.taps), mix.shape[0], float(mix.detach().norm()) / math.sqrt(len(mix)))

    def forward(self, coefficients: Any) -> Any:
        values = coefficients.reshape(-1, coefficients.shape[1], *self.modes)
        moved = [
            along_axes(values, [self.get_buffer(f"shifts{axis}")[j] for axis, j in enumerate(tap)])
            for tap in self.taps
        ]
        return mixed(self.mix, flattened(torch.cat(moved, 1)))


def mixed(mix: Tensor, coefficients: Any) -> Any:
    """Apply an (outputs, inputs) mix to the channels of (batch, inputs, modes) coefficients."""
    if isinstance(coefficients, Tensor):
        # `mix @ coefficients` would copy the batch to transpose it, in both passes.
        return torch.bmm(mix.expand(len(coefficients), -1, -1), coefficients)
    return mix @ coefficients
