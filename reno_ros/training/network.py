"""The convolutional neural operator: a lift, stages of blocks on ever wider bands, and a head."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from reno_ros.operators.axes import analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.operators.signature import Channel, Signature
from reno_ros.training.blocks import stage_blocks
from reno_ros.training.kernels import Mix, Multiplier
from reno_ros.training.saturation import Fronts, SaturatingHead, SaturatingLift
from reno_ros.training.settings import Architecture, Stage
from reno_ros.training.transforms import (
    FixedMatrices,
    Transform,
    flattened,
    from_the_left,
    resized,
    tensor,
)

# Given the input band, a module from the inputs' coefficients, in their own units, to features'.
Lift = Callable[[Frame], nn.Module]
# Given the output band and a number of channels, a module from their coefficients to the outputs',
# which are in standard deviations about their means.
Head = Callable[[Frame, int], nn.Module]

# The modes, on a bounded axis, of the learned field that tells a stage where the walls are.
POSITION_MODES = 6
# The first answers are near the mean.
HEAD_GAIN = 0.3
# In deviations. A smaller mean is left to the biases, which saves the graph a node.
NEGLIGIBLE_MEAN = 0.1


class CNO(nn.Module):
    """Maps (batch, inputs, *grid) fields and (batch, parameters) scalars to output fields.

    All are in the user's units. Inside, a function is its coefficients on a band.
    With `fronts` it ends in a tanh, and if they are sharp it starts with one too.
    One that `steps` in time starts as the identity on the state.
    """

    mean_mode: Tensor

    def __init__(
        self,
        signature: Signature,
        architecture: Architecture,
        lift: Lift | None = None,
        head: Head | None = None,
        fronts: Fronts | None = None,
        steps: bool = False,
    ) -> None:
        super().__init__()
        self.signature, geometry = signature, signature.geometry
        source, target, grid = geometry.input, geometry.output, geometry.grid
        self.input_scale = _Scale(signature.inputs, len(grid))
        self.parameter_scale = _Scale(signature.parameters, 0)
        self.output_scale = _Scale(signature.outputs, len(grid))
        self.register_buffer("mean_mode", _mean_mode(source), persistent=False)
        self.lift, self.steps = lift(source) if lift else None, steps and not lift
        self.saturating_lift: nn.Module = nn.Identity()
        if fronts and fronts.sharp:
            count = len(signature.inputs)
            self.saturating_lift = SaturatingLift(source, count, fronts.oversampling)
        self.analysis: nn.Module = Transform(source, grid, ANALYSIS, outer=True)
        if lift:
            sizes = zip(source, grid, strict=True)
            self.analysis = FixedMatrices([analysis_matrix(a, n, m) for (a, m), n in sizes])
        features = self._features(torch.zeros(1, len(signature.inputs), *grid)).shape[1]
        stem = source, features + len(signature.parameters)
        self.stages = nn.ModuleList()
        previous = None
        for stage in architecture.stages(geometry, bool(fronts and fronts.sharp), steps):
            blocks = stage_blocks(stage, geometry.extent, architecture, steps)
            self.stages.append(_Stage(stage, previous, stem, blocks))
            previous = stage
        self.last_frame, channels = stage.frame, stage.width + 1
        if self.steps:
            self.decay = Multiplier(target, geometry.extent, len(signature.outputs), spread=0)
        self.head: nn.Module
        self.synthesis: nn.Module
        if head:
            self.head, sizes = head(target, channels), zip(target, grid, strict=True)
            self.synthesis = FixedMatrices([synthesis_matrix(a, m, n) for (a, m), n in sizes])
        else:
            last = Mix(channels, len(signature.outputs), HEAD_GAIN)
            self.head = nn.Sequential(Multiplier(target, geometry.extent, channels), last)
            if fronts:
                self.head = SaturatingHead(target, geometry.extent, channels, fronts)
            self.synthesis = Transform(target, grid, SYNTHESIS, outer=True)

    def forward(self, fields: Any, parameters: Any = None) -> Any:
        stem = self._features(fields)
        if self.signature.parameters:
            scalars = self.parameter_scale.standard(parameters)
            stem = torch.cat([stem, scalars.reshape(-1, scalars.shape[1], 1) * self.mean_mode], 1)
        state = None
        for stage in self.stages:
            state = stage(state, stem)
        target = self.signature.geometry.output
        outputs = self.head(resized(state, self.last_frame, target))
        if self.steps:
            picks = torch.eye(outputs.shape[1], stem.shape[1]).to(self.mean_mode)
            outputs = outputs + self.decay(from_the_left(picks, stem))
        values = self.synthesis(outputs.reshape(-1, outputs.shape[1], *target.modes))
        return self.output_scale.physical(values)

    def _features(self, fields: Any) -> Any:
        if self.lift is None:
            return self.saturating_lift(flattened(self.analysis(self.input_scale.standard(fields))))
        return self.lift(flattened(self.analysis(fields)))


class _Stage(nn.Module):
    """Carries the state to a new band and width, adds the input afresh, and runs blocks on it."""

    mean_mode: Tensor

    def __init__(
        self,
        stage: Stage,
        previous: Stage | None,
        stem: tuple[Frame, int],
        blocks: nn.Module,
    ) -> None:
        super().__init__()
        self.frame, width = stage.frame, stage.width
        self.stem_frame, features = stem
        self.skip = Mix(features, width, 0.5 if previous else 1.0, spare=True)
        if previous:
            self.previous_frame = previous.frame
            self.carry = Mix(previous.width + 1, width, spare=True)
        axes = self.frame.axes
        self.slow = self.frame.narrowed([1 if axis.periodic else POSITION_MODES for axis in axes])
        self.position = nn.Parameter(torch.zeros(width, math.prod(self.slow.modes)))
        self.register_buffer("mean_mode", _mean_mode(self.frame), persistent=False)
        self.blocks = blocks

    def forward(self, state: Any, stem: Any) -> Any:
        start = torch.cat([self.mean_mode, resized(self.position[None], self.slow, self.frame)], 1)
        fresh = self.skip(resized(stem, self.stem_frame, self.frame)) + start
        if state is not None:
            fresh = fresh + resized(self.carry(state), self.previous_frame, self.frame)
        return self.blocks(fresh)


class _Scale(nn.Module):
    """Converts channels between their own units and standard deviations about their means."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: Sequence[Channel], axes: int) -> None:
        super().__init__()
        deviations = [each.deviation for each in channels]
        means = [c.mean * (abs(c.mean) > NEGLIGIBLE_MEAN * c.deviation) for c in channels]
        self.centres = any(means)
        # onnxruntime folds a plain scalar into the matrix product beside it.
        shape = () if len(channels) == 1 else (len(channels), *[1] * axes)
        for name, values in ("mean", means), ("deviation", deviations):
            self.register_buffer(name, tensor(values).view(shape), persistent=False)

    def standard(self, values: Any) -> Any:
        return (values - self.mean if self.centres else values) * (1 / self.deviation)

    def physical(self, values: Any) -> Any:
        return values * self.deviation + self.mean if self.centres else values * self.deviation


def _mean_mode(frame: Frame) -> Tensor:
    """Return the (1, 1, modes) coefficients of the constant 1."""
    return torch.eye(1, math.prod(frame.modes))[None]
