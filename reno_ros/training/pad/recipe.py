"""How pad.onnx is trained."""

from collections.abc import Callable
from dataclasses import replace

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.physics.pad import problem
from reno_ros.training.api import Trained, train_network
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.loop import Progress
from reno_ros.training.pad.network import STAGES, PadNetwork
from reno_ros.training.settings import TrainSettings

STEPS = 48_000
SETTINGS = TrainSettings(
    extent=(problem.WIDTH,),
    input_names=problem.INPUTS,
    output_names=problem.OUTPUTS,
    modes=(problem.POINTS,),
    stage_modes=tuple(stage.modes for stage in STAGES),
    stage_widths=tuple(stage.width for stage in STAGES),
    stage_hidden=tuple(stage.gates for stage in STAGES),
    stage_blocks=tuple(stage.blocks for stage in STAGES),
    batch=6,
    rate=3e-2,
    held_out=0.05,
    max_aliasing=2e-3,
)
# Each relative error's weight, and the RMS below which it turns absolute: that of a graze.
_FIELD_TERMS = (
    (problem.NORMAL, 1.0, 4e-3),
    (problem.TANGENTIAL, 0.6, 6e-4),
    (problem.PRESSURE, 0.3, 2e-2),
)
_FORCE_WEIGHT, _LEAST_MEAN_PRESSURE = 0.4, 4e-3


def train_pad(
    inputs: ArrayLike,
    outputs: ArrayLike,
    out: PathLike,
    steps: int = STEPS,
    progress: Callable[[Progress], None] | None = None,
) -> Trained | None:
    """Train on the arrays of `reno pad-data`, and write the model if it is certified."""
    samples, grid = Samples.checked(inputs, outputs), (problem.POINTS, problem.POINTS)
    shapes = samples.inputs.shape[1:], samples.outputs.shape[1:]
    if shapes != ((1, *grid), (len(problem.OUTPUTS), *grid)):
        raise RenoError(f"samples shaped {shapes} are not those of `reno pad-data`")
    settings = replace(SETTINGS, steps=steps)
    kept, held_out = samples.split(settings.held_out, settings.seed)
    signature = signature_of(kept, settings)
    geometry = replace(signature.geometry, output_modes=(STAGES[-1].modes,) * 2)
    # Only the part above zero presses, so only that part sets the margin on depth.
    deepest = float(kept.inputs.max())
    penetration = replace(signature.inputs[0], high=deepest, top_span=max(deepest, 0))
    signature = replace(signature, geometry=geometry, inputs=(penetration,))
    return train_network(PadNetwork, signature, kept, held_out, out, settings, progress, loss=_loss)


def _loss(answers: Tensor, outputs: Tensor) -> Tensor:
    """Return the mean of the relative errors that the model is judged by."""
    both = torch.stack([answers - outputs, outputs], 1)
    force_error, force = both[:, :, problem.PRESSURE].mean((2, 3)).T
    total = _FORCE_WEIGHT * force_error.abs() / (force**2 + _LEAST_MEAN_PRESSURE**2).sqrt()
    squares = both.square().mean((3, 4))
    for channels, weight, least in _FIELD_TERMS:
        error, size = squares[:, :, channels].reshape(len(both), 2, -1).mean(2).T
        total = total + weight * (error / (size + least**2) + 1e-12).sqrt()
    return total.mean()
