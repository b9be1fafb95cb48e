"""A CNO's residual blocks.

A block maps (batch, 1 + width, modes) coefficients to the same. Channel 0 is the constant 1, and
stays so. It gives every mix a bias, and makes the norm √(1 + ‖x‖²), which is never zero.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from reno_ros.operators.frames import Frame
from reno_ros.training.activations import FUNCTIONS, FilteredPointwise, Pointwise
from reno_ros.training.kernels import Mix, Multiplier, Taps
from reno_ros.training.settings import Architecture

# A block starts as a small change to its input.
RESIDUAL_GAIN = 0.1


class Block(nn.Module):
    """x + K₂ Σ(K₁ x / ‖x‖), where Σ ∘ K₁ is the paper's layer. A gate has two kernels K₁.

    The norm is one number a sample, so it cannot alias. It stops the products from exploding.
    """

    def __init__(
        self,
        frame: Frame,
        extent: Sequence[float],
        width: int,
        hidden: int,
        architecture: Architecture,
    ) -> None:
        super().__init__()
        function, oversampling = FUNCTIONS[architecture.activation], architecture.points_per_mode
        arguments = range(2 if architecture.activation == "gate" else 1)
        gain, axes = math.sqrt(width), len(frame.axes)
        self.activation: nn.Module
        if architecture.kernel == "discrete":
            taps = 3**axes
            first = [(Taps(frame), Mix(taps * (width + 1), hidden, gain)) for _ in arguments]
            self.activation = Pointwise(function, frame, oversampling)
            last = Taps(frame), Mix(taps * hidden, width, RESIDUAL_GAIN, spare=True)
            self.kernels = nn.ModuleList(nn.Sequential(*parts) for parts in first)
            self.last = nn.Sequential(*last)
            return
        self.kernels = nn.ModuleList(
            nn.Sequential(Mix(width + 1, hidden, gain), Multiplier(frame, extent, hidden))
            for _ in arguments
        )
        # In 1D a gate starts as f g′, which advects. With more axes, that start learned slower.
        odd = axes == 1
        self.activation = FilteredPointwise(function, frame, oversampling, len(arguments), odd)
        self.last = nn.Sequential(
            Multiplier(frame, extent, hidden), Mix(hidden, width, RESIDUAL_GAIN, spare=True)
        )

    def forward(self, state: Any) -> Any:
        unit = state / torch.linalg.vector_norm(state, dim=(1, 2), keepdim=True)
        return state + self.last(self.activation(*(kernel(unit) for kernel in self.kernels)))
