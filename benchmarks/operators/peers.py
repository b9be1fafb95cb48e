"""The networks that the CNO is compared with. Each gives one channel, on its input's grid.

All are small: in the time that they get, each beat a size of twice the channels on every problem.
"""

import copy
import importlib.util
import io
import warnings
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from reno_ros.operators.signature import Signature

KINDS = ("reference", "fno", "unet")


class MatrixActivation(nn.Module):
    """The reference's activation, with each bicubic resize as a matrix: equal, and faster."""

    def __init__(self, size: int, new_size: int, axes: int, wraps: bool) -> None:
        super().__init__()
        self.axes = axes
        self.register_buffer("up", _bicubic(size, 2 * size, wraps))
        self.register_buffer("down", _bicubic(2 * size, new_size, wraps))

    def forward(self, values: Tensor) -> Tensor:
        if self.axes == 1:
            return functional.leaky_relu(values @ self.up) @ self.down
        return self.down.T @ (functional.leaky_relu(self.up.T @ values @ self.up) @ self.down)


def _bicubic(size: int, new_size: int, wraps: bool = False) -> Tensor:
    if wraps:
        middle = _bicubic(3 * size, 3 * new_size)[:, new_size : 2 * new_size]
        return middle.reshape(3, size, new_size).sum(0)
    identity = torch.eye(size)[None, None]
    return functional.interpolate(identity, (size, new_size), mode="bicubic", antialias=True)[0, 0]


def reference_cno(folder: Path, axes: int, points: int) -> nn.Module:
    """Build the authors' CNO from their repository."""
    name = f"CNO{axes}d"
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}_simplified/{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # It goes down to 8 points, or fewer, so that it still sees the whole domain.
    return getattr(module, name)(1, 1, points, 5 if axes == 1 else 3, 1, 1, 8, use_bn=False)


def with_matrices(reference: nn.Module, axes: int, wraps: bool) -> nn.Module:
    """Return a copy that resamples by matrix products. With `wraps`, it is periodic too."""
    faster = copy.deepcopy(reference)
    for module in list(faster.modules()):
        if hasattr(getattr(module, "act", None), "in_size"):
            module.act = MatrixActivation(module.act.in_size, module.act.out_size, axes, wraps)
        if wraps and hasattr(module, "padding_mode"):
            module.padding_mode = "circular"
    return faster


def fno(axes: int, periodic: bool, inputs: int) -> nn.Module:
    """Build neuraloperator's FNO: four layers, 16 channels and 16 modes an axis (32 in 1D)."""
    from neuralop.models import FNO

    return FNO(
        n_modes=(32 if axes == 1 else 16,) * axes,
        in_channels=inputs,
        out_channels=1,
        hidden_channels=16,
        positional_embedding=None if periodic else "grid",
    )


class UNet(nn.Module):
    """Two 3-point convolutions a level, average pooling, and skips by concatenation."""

    def __init__(self, axes: int, periodic: bool, inputs: int) -> None:
        super().__init__()
        convolution = (nn.Conv1d, nn.Conv2d)[axes - 1]
        padding = {"padding": 1, "padding_mode": "circular" if periodic else "zeros"}

        def level(inputs: int, outputs: int) -> nn.Module:
            first = convolution(inputs, outputs, 3, **padding)
            return nn.Sequential(
                first, nn.GELU(), convolution(outputs, outputs, 3, **padding), nn.GELU()
            )

        widths = [8 * factor for factor in (1, 2, 4, 4, 4, 4)[: 8 - 2 * axes]]
        self.pool = (nn.AvgPool1d, nn.AvgPool2d)[axes - 1](2)
        self.down = nn.ModuleList(map(level, [inputs, *widths], widths))
        joined = [fine + coarse for fine, coarse in pairwise(widths)]
        self.up = nn.ModuleList(map(level, joined, widths))
        self.last = convolution(widths[0], 1, 1)

    def forward(self, values: Tensor) -> Tensor:
        skips = []
        for level in self.down:
            values = level(self.pool(values) if skips else values)
            skips.append(values)
        for level, skip in zip(self.up[::-1], skips[-2::-1], strict=True):
            values = level(torch.cat([skip, functional.interpolate(values, scale_factor=2)], 1))
        return self.last(values)


class Standardised(nn.Module):
    """Lets a network work in standard deviations about the mean, as the CNO does.

    One that `steps` in time gives the change of the state, which is its first input.
    """

    def __init__(self, network: nn.Module, signature: Signature, steps: bool) -> None:
        super().__init__()
        self.network, self.steps, (self.wanted,) = network, steps, signature.outputs
        moments = torch.tensor([[each.mean, each.deviation] for each in signature.inputs])
        self.mean, self.deviation = moments.T.reshape(2, -1, *[1] * len(signature.geometry.axes))

    def forward(self, values: Tensor) -> Tensor:
        answers = self.network((values - self.mean) / self.deviation) * self.wanted.deviation
        return answers + (values[:, :1] if self.steps else self.wanted.mean)


def build(
    kind: str, signature: Signature, folder: Path | None, wraps: bool = True, steps: bool = False
) -> nn.Module:
    """Build "reference", "fno" or "unet" for a problem. `folder` holds the reference's code.

    Without `wraps`, the reference pads with zeros as published, which is faster and less accurate.
    """
    grid, periodic = signature.geometry.grid, all(signature.geometry.periodic)
    if kind == "reference":
        published = reference_cno(folder, len(grid), grid[0])
        network = with_matrices(published, len(grid), periodic and wraps)
    else:
        network = {"fno": fno, "unet": UNet}[kind](len(grid), periodic, len(signature.inputs))
    return Standardised(network, signature, steps)


def weights(network: nn.Module) -> int:
    """Count the real numbers that a network learns."""
    return sum(each.numel() * (1 + each.is_complex()) for each in network.parameters())


def exported(network: nn.Module, example: Tensor) -> onnx.ModelProto:
    """Export for a fixed batch, which onnxruntime optimises best."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network.eval(), (example,), file, input_names=["input"], dynamo=False)
    return onnx.load_from_string(file.getvalue())
