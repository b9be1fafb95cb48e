"""A CNO's residual blocks.

A block maps (batch, 1 + width, modes) coefficients to the same. Channel 0 is the constant 1, and
stays so. It gives every mix a bias.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.training.activations import FUNCTIONS, Pointwise, oversampled
from reno_ros.training.kernels import Mix, Multiplier, Taps
from reno_ros.training.settings import Architecture, Stage
from reno_ros.training.transforms import Transforms

# A block starts as a small change to its input.
RESIDUAL_GAIN = 0.1


class SpectralBlocks(nn.Module):
    """A stage's blocks, each x + K₂ Σ(K₁ u), where u is x normalised. A gate has two K₁.

    Σ ∘ K₁ is the paper's layer. A kernel is a mix, a multiplier, and a filter along each axis.
    """

    def __init__(
        self, stage: Stage, extent: Sequence[float], architecture: Architecture, steps: bool
    ) -> None:
        super().__init__()
        frame, width, hidden, count = stage
        self.function, arguments = _activation(architecture)
        self.blocks: Any = nn.ModuleList()
        for _ in range(count):
            first = [
                nn.Sequential(
                    Mix(width + 1, hidden, math.sqrt(width)), Multiplier(frame, extent, hidden)
                )
                for _ in range(arguments)
            ]
            last = Multiplier(frame, extent, hidden), Mix(hidden, width, RESIDUAL_GAIN, spare=True)
            self.blocks.append(nn.ModuleList([*first, nn.Sequential(*last)]))
        starts = (_slopes(len(frame.axes), index, steps)[-arguments:] for index in range(count))
        slopes = [axis for each in starts for axis in each]
        grid = oversampled(frame, architecture.points_per_mode)
        self.ups = Transforms(frame, grid, SYNTHESIS, slopes)
        self.downs = Transforms(frame, grid, ANALYSIS, [None] * count)

    def forward(self, state: Any) -> Any:
        ups = iter(self.ups())
        for (*first, last), down in zip(self.blocks, self.downs(), strict=True):
            unit = _unit(state)
            state = state + last(down(self.function(*(next(ups)(each(unit)) for each in first))))
        return state


class DiscreteBlock(nn.Module):
    """One block, whose kernels are the paper's three taps an axis."""

    def __init__(self, stage: Stage, architecture: Architecture) -> None:
        super().__init__()
        frame, width, hidden, _ = stage
        (function, arguments), taps = _activation(architecture), 3 ** len(frame.axes)
        self.kernels = nn.ModuleList(
            nn.Sequential(Taps(frame), Mix(taps * (width + 1), hidden, math.sqrt(width)))
            for _ in range(arguments)
        )
        self.activation = Pointwise(function, frame, architecture.points_per_mode)
        self.last = nn.Sequential(Taps(frame), Mix(taps * hidden, width, RESIDUAL_GAIN, spare=True))

    def forward(self, state: Any) -> Any:
        unit = _unit(state)
        return state + self.last(self.activation(*(kernel(unit) for kernel in self.kernels)))


def stage_blocks(
    stage: Stage, extent: Sequence[float], architecture: Architecture, steps: bool
) -> nn.Module:
    """Return a stage's blocks as one layer."""
    if architecture.kernel == "spectral" and stage.blocks:
        return SpectralBlocks(stage, extent, architecture, steps)
    return nn.Sequential(*(DiscreteBlock(stage, architecture) for _ in range(stage.blocks)))


def _slopes(axes: int, block: int, steps: bool) -> tuple[int | None, int | None]:
    """Return the axis along which each of a gate's factors starts as a derivative, if any.

    In 1D that is f g′, which advects. In a time step with more axes, two blocks start as the two
    halves of f_x g_y − f_y g_x, which do. Other problems learned no faster from that start.
    """
    if axes == 1:
        return None, 0
    first, second = block // 2 % axes, (block // 2 + 1) % axes
    return (None, None) if not steps else (second, first) if block % 2 else (first, second)


def _activation(architecture: Architecture) -> tuple[Callable[..., Any], int]:
    return FUNCTIONS[architecture.activation], 2 if architecture.activation == "gate" else 1


def _unit(state: Any) -> Any:
    """Scale by a norm, which is one number a sample and so cannot alias.

    It stops the products from exploding. The constant beside it keeps what happens in one place
    from depending much on the rest of the field.
    """
    norm = torch.linalg.vector_norm(state, dim=(1, 2), keepdim=True)
    return state * (2.0 / (norm + 2 * math.sqrt(state.shape[1])))
