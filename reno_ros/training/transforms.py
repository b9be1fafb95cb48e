"""Linear maps along a frame's axes, fixed or learned.

Between layers a function is its (batch, channels, modes) coefficients, with the modes flattened.
Any linear map of coefficients is alias-free. On periodic axes the maps also commute with shifts.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reno_ros.arrays import Floats
from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.operators.graph import ANALYSIS, SYNTHESIS
from reno_ros.training.tracing import Traced

# Enough bumps to follow a power law or a cut-off, and too few to memorise samples.
BUMPS = 8
# How fast a bounded axis's dense part learns, beside the smooth part.
DENSE_GAIN = 0.3
SG = 2.0


def tensor(array: Any) -> Tensor:
    """Copy an array into a float32 tensor."""
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)


def bumps(frequencies: Floats) -> Floats:
    """Return (BUMPS, modes) Gaussians in log(1 + |k|), which sum to 1 at each mode."""
    position = np.log1p(frequencies.ravel())
    position *= (BUMPS - 1) / max(position.max(), 1.0)
    heights = np.exp(-((position - np.arange(BUMPS)[:, None]) ** 2))
    heights[heights < 1e-6] = 0  # Their products would be denormal, and slow.
    return heights / heights.sum(axis=0)


def along_axes(values: Any, matrices: Sequence[Tensor], role: str = "") -> Any:
    """Apply one (old, new) matrix to each grid axis of (batch, channels, *grid) values."""
    last = len(matrices) - 1
    order = range(last + 1)
    # The last axis is one large product and the others are many small ones, so those run while
    # the array is at its smaller size.
    for axis in order if matrices[last].shape[1] > matrices[last].shape[0] else reversed(order):
        matrix: Any = matrices[axis].T if axis == last - 1 else matrices[axis]
        if role and isinstance(values, Traced):
            matrix = values.tape.grid_matrix(matrix, role, axis)
        if axis == last:
            values = values @ matrix
        elif axis == last - 1:
            values = matrix @ values
        else:
            values = (values.transpose(axis + 2, -1) @ matrix).transpose(axis + 2, -1)
    return values


class FixedMatrices(nn.Module):
    """Applies one constant (old, new) matrix to each grid axis."""

    def __init__(self, matrices: Sequence[Floats], role: str = "") -> None:
        super().__init__()
        self.role = role
        for index, matrix in enumerate(matrices):
            self.register_buffer(f"matrix{index}", tensor(matrix), persistent=False)

    def forward(self, values: Any) -> Any:
        return along_axes(values, list(self.buffers()), self.role)


def quadrature_matrix(axis: Axis, modes: int) -> Floats:
    """Return the (modes, modes) Hilbert transform, cos → sin, projected back on the band."""
    if axis.periodic:
        pairs = np.diag(np.arange(modes - 1) % 2, 1).astype(float)
        return pairs - pairs.T
    count = 8 * modes
    sines = np.sin(2 * np.pi * np.outer(axis.frequencies(modes), Axis(False).points(count)))
    return Axis(False).analyse(math.sqrt(2) * sines, modes)


class AxisFilter(nn.Module):
    """A learned (old, new) map of one axis's modes, e(k) + o(k) H, between two fixed matrices.

    H is the Hilbert transform. A bounded axis adds a dense matrix, which learns its walls.
    The filter starts as the identity, or as H on every mode but the mean if `odd`.
    """

    start: Tensor
    templates: Tensor
    before: Tensor
    after: Tensor

    def __init__(self, axis: Axis, before: Floats, after: Floats, odd: bool = False) -> None:
        super().__init__()
        old, new = before.shape[1], after.shape[0]
        even = np.eye(old, new)
        turned = quadrature_matrix(axis, max(old, new))[:old, :new]
        start = turned + even * (np.arange(new) == 0) if odd else even
        heights = bumps(axis.frequencies(old))[:, :, None]
        templates = SG * before @ np.concatenate([heights * even, heights * turned]) @ after
        fixed = {"start": before @ start @ after, "before": before, "after": after}
        for name, array in (fixed | {"templates": templates.reshape(2 * BUMPS, -1)}).items():
            self.register_buffer(name, tensor(array), persistent=False)
        self.smooth = nn.Parameter(torch.zeros(2 * BUMPS))
        self.dense = None if axis.periodic else nn.Parameter(torch.zeros(old, new))

    def forward(self) -> Tensor:
        matrix = self.start + (self.smooth @ self.templates).view(self.start.shape)
        if self.dense is None:
            return matrix
        gain = DENSE_GAIN / math.sqrt(len(self.dense))
        return torch.addmm(matrix, self.before @ self.dense, self.after, alpha=gain)


class Transform(nn.Module):
    """Maps coefficients on `source` to coefficients on `target`, with a filter on each axis.

    With `to_grid` the result is sampled on that grid, and with `from_grid` so is the argument.
    The filter folds into the sampling matrix, so it costs nothing when served.
    """

    def __init__(
        self,
        source: Frame,
        target: Frame,
        *,
        from_grid: Sequence[int] = (),
        to_grid: Sequence[int] = (),
        odd_axis: int | None = None,
    ) -> None:
        super().__init__()
        self.shape = () if from_grid else source.modes
        self.role = SYNTHESIS if to_grid else ANALYSIS if from_grid else ""
        self.filters = nn.ModuleList()
        for index, ((axis, old), new) in enumerate(zip(source, target.modes, strict=True)):
            inner = Axis(axis.periodic)
            before = analysis_matrix(inner, from_grid[index], old) if from_grid else np.eye(old)
            after = synthesis_matrix(inner, new, to_grid[index]) if to_grid else np.eye(new)
            self.filters.append(AxisFilter(inner, before, after, odd=index == odd_axis))

    def forward(self, values: Any) -> Any:
        if self.shape:
            values = values.reshape(-1, values.shape[1], *self.shape)
        values = along_axes(values, [each() for each in self.filters], self.role)
        return values if self.role == SYNTHESIS else flattened(values)


def flattened(values: Any) -> Any:
    """Map (batch, channels, *modes) to (batch, channels, modes)."""
    return values.reshape(-1, values.shape[1], math.prod(values.shape[2:]))


def resized(coefficients: Any, source: Frame, target: Frame) -> Any:
    """Project coefficients on another band of the same axes: drop modes, or add zeros."""
    if source.modes == target.modes:
        return coefficients
    values = coefficients.reshape(-1, coefficients.shape[1], *source.modes)
    growth = [new - old for new, old in zip(target.modes, source.modes, strict=True)]
    sides = [side for change in reversed(growth) for side in (0, change)]
    if isinstance(values, Traced):
        return flattened(values.resized(nn.functional.pad(values.value, sides)))
    return flattened(nn.functional.pad(values, sides))
