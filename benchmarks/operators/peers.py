"""The networks that the CNO is compared with. Each maps (batch, 1, *grid) to the same."""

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


def reference_cno(folder: Path, axes: int, points: int, small: bool = False) -> nn.Module:
    """Build the authors' CNO from their repository, at their training script's size or smaller."""
    name = f"CNO{axes}d"
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}_simplified/{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # The small one goes down to 8 points, or fewer, so that it still sees the whole domain.
    levels, blocks = (5 if axes == 1 else 3, 1) if small else (4, 4)
    return getattr(module, name)(
        1, 1, points, levels, blocks, blocks, 16 // (1 + small), use_bn=False
    )


def with_matrices(reference: nn.Module, axes: int, wraps: bool) -> nn.Module:
    """Return a copy that resamples by matrix products. With `wraps`, it is periodic too."""
    faster = copy.deepcopy(reference)
    for module in list(faster.modules()):
        if hasattr(getattr(module, "act", None), "in_size"):
            module.act = MatrixActivation(module.act.in_size, module.act.out_size, axes, wraps)
        if wraps and hasattr(module, "padding_mode"):
            module.padding_mode = "circular"
    return faster


def fno(axes: int, periodic: bool, small: bool = False) -> nn.Module:
    """Build neuraloperator's FNO: four layers, 32 channels and 16 modes an axis (32 in 1D)."""
    from neuralop.models import FNO

    return FNO(
        n_modes=(32 if axes == 1 else 16,) * axes,
        in_channels=1,
        out_channels=1,
        hidden_channels=16 if small else 32,
        positional_embedding=None if periodic else "grid",
    )


class UNet(nn.Module):
    """Two 3-point convolutions a level, average pooling, and skips by concatenation."""

    def __init__(self, axes: int, periodic: bool, small: bool = False) -> None:
        super().__init__()
        convolution = (nn.Conv1d, nn.Conv2d)[axes - 1]
        padding = {"padding": 1, "padding_mode": "circular" if periodic else "zeros"}

        def level(inputs: int, outputs: int) -> nn.Module:
            first = convolution(inputs, outputs, 3, **padding)
            return nn.Sequential(
                first, nn.GELU(), convolution(outputs, outputs, 3, **padding), nn.GELU()
            )

        widths = [(8 if small else 16) * factor for factor in (1, 2, 4, 4, 4, 4)[: 8 - 2 * axes]]
        self.pool = (nn.AvgPool1d, nn.AvgPool2d)[axes - 1](2)
        self.down = nn.ModuleList(map(level, [1, *widths], widths))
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
    """Lets a network work in standard deviations about the mean, as the CNO does."""

    def __init__(self, network: nn.Module, signature: Signature) -> None:
        super().__init__()
        self.network, self.given, self.wanted = network, *signature.inputs, *signature.outputs

    def forward(self, values: Tensor) -> Tensor:
        answers = self.network((values - self.given.mean) / self.given.deviation)
        return answers * self.wanted.deviation + self.wanted.mean


def build(
    kind: str, small: bool, signature: Signature, folder: Path, wraps: bool = True
) -> nn.Module:
    """Build "reference", "fno" or "unet" for a problem. `folder` holds the reference's code.

    Without `wraps`, the reference pads with zeros as published, which is faster and less accurate.
    """
    grid, periodic = signature.geometry.grid, all(signature.geometry.periodic)
    if kind == "reference":
        network = with_matrices(
            reference_cno(folder, len(grid), grid[0], small), len(grid), periodic and wraps
        )
    else:
        network = {"fno": fno, "unet": UNet}[kind](len(grid), periodic, small)
    return Standardised(network, signature)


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
