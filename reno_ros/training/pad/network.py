"""The pad's CNO: stages of gated blocks, each followed by a fresh look at the contact.

Nothing has a bias, so the answer is zero wherever, and whenever, nothing touches.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from reno_ros.operators.axes import synthesis_matrix
from reno_ros.physics.pad.problem import POINTS
from reno_ros.training.blocks import RESIDUAL_GAIN
from reno_ros.training.kernels import Mix
from reno_ros.training.pad.bands import AXIS, Grid, on_band, radial, square
from reno_ros.training.pad.head import Head
from reno_ros.training.pad.lift import FirstTouch, Scaling, Touch
from reno_ros.training.transforms import FixedMatrices


class PadStage(NamedTuple):
    """Blocks on one band, and then `touches` new features of the contact."""

    modes: int
    width: int
    gates: int
    blocks: int
    touches: int


STAGES = (
    PadStage(16, 16, 16, 2, 2),
    PadStage(16, 16, 16, 2, 2),
    PadStage(32, 8, 6, 1, 3),
    PadStage(48, 8, 1, 0, 0),
)
# Presses' sizes lie about this far either side of this, in thicknesses.
_MIDDLE_SIZE, _SIZE_SPREAD = 0.17, 0.1
# A contact covers little of the pad, so a unit state's products would start out too small.
_GATE_GAIN = 2.0


class PadNetwork(nn.Module):
    """Maps (batch, 1, 64, 64) penetrations to (batch, 4, 64, 64) fields."""

    def __init__(self, stages: Sequence[PadStage] = STAGES) -> None:
        super().__init__()
        last = stages[-1]
        self.scaling, self.first_touch = Scaling(), FirstTouch(last.modes)
        self.stages, features, previous = nn.ModuleList(), FirstTouch.channels, 0
        for stage in stages:
            self.stages.append(_PadBlocks(stage, features, previous, last.modes))
            features, previous = features + stage.touches, stage.width
        self.head = Head(last.modes, last.width)
        self.synthesis = FixedMatrices([synthesis_matrix(AXIS, last.modes, POINTS)] * 2)

    def forward(self, fields: Any) -> Any:
        scaled = self.scaling(fields)
        features, state = self.first_touch(scaled.values), None
        strain = (scaled.size - _MIDDLE_SIZE) * (1 / _SIZE_SPREAD)
        for stage in self.stages:
            state = stage(state, features, strain)
            if isinstance(stage.touch, Touch):
                features = torch.cat([features, stage.touch(scaled, state)], 1)
        return self.synthesis(square(self.head(state) * scaled.size))


class _PadBlocks(nn.Module):
    def __init__(self, stage: PadStage, features: int, previous: int, feature_modes: int) -> None:
        super().__init__()
        self.modes, width = stage.modes, stage.width
        gain = 0.5 if previous else 1.0
        self.skip = nn.Sequential(radial(self.modes, features), Mix(features, width, gain))
        self.carry = Mix(previous, width) if previous not in (0, width) else nn.Identity()
        self.blocks = nn.ModuleList(_Block(stage) for _ in range(stage.blocks))
        self.touch = (
            Touch(self.modes, width, feature_modes, stage.touches) if stage.touches else None
        )

    def forward(self, state: Any, features: Any, strain: Any) -> Any:
        fresh = self.skip(on_band(features, self.modes))
        state = fresh if state is None else fresh + on_band(self.carry(state), self.modes)
        for block in self.blocks:
            state = block(state, strain)
        return state


class _Block(nn.Module):
    """x + K₃((K₁ u + a + b · strain) · K₂ u), where u = x / (1 + ‖x‖)."""

    mean_mode: Tensor

    def __init__(self, stage: PadStage) -> None:
        super().__init__()
        modes, width, gates = stage.modes, stage.width, stage.gates
        self.gate, self.value = (
            nn.Sequential(Mix(width, gates, _GATE_GAIN), radial(modes, gates)) for _ in range(2)
        )
        self.levels = nn.Parameter(torch.randn(2, gates, 1) / 2)
        self.register_buffer("mean_mode", torch.eye(1, modes**2), persistent=False)
        self.grid = Grid(modes)
        self.last = nn.Sequential(radial(modes, gates), Mix(gates, width, RESIDUAL_GAIN))

    def forward(self, state: Any, strain: Any) -> Any:
        unit = state / (torch.linalg.vector_norm(state, dim=(1, 2), keepdim=True) + 1.0)
        gate = self.gate(unit) + (strain * self.levels[1] + self.levels[0]) @ self.mean_mode
        product = self.grid.up(gate) * self.grid.up(self.value(unit))
        return state + self.last(self.grid.down(product))
