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
from reno_ros.operators.graph import SYNTHESIS
from reno_ros.training.tracing import Traced

# Enough bumps to follow a power law or a cut-off, and too few to memorise samples.
BUMPS = 8
# How fast an axis filter's smooth and dense parts learn, beside the other weights.
SMOOTH_GAIN, DENSE_GAIN = 2.0, 0.5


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
    """A learned map of one axis's modes, e(k) + o(k) H, between two fixed matrices.

    H is the Hilbert transform. The filter starts as the identity, or as H on every mode but the
    mean if `odd`. With `dense`, it adds a free matrix, which can learn the walls' conditions.
    """

    start: Tensor
    templates: Tensor
    before: Tensor
    after: Tensor

    def __init__(self, axis: Axis, before: Floats, after: Floats, odd: bool, dense: bool) -> None:
        super().__init__()
        modes = len(after)
        even, turned = np.eye(modes), quadrature_matrix(axis, modes)
        start = turned + even * (np.arange(modes) == 0) if odd else even
        heights = SMOOTH_GAIN * bumps(axis.frequencies(modes))[:, :, None]
        templates = before @ np.concatenate([heights * even, heights * turned]) @ after
        fixed = {"start": before @ start @ after, "before": before, "after": after}
        for name, array in (fixed | {"templates": templates.reshape(2 * BUMPS, -1)}).items():
            self.register_buffer(name, tensor(array), persistent=False)
        self.smooth = nn.Parameter(torch.zeros(2 * BUMPS))
        self.dense = nn.Parameter(torch.zeros(modes, modes)) if dense else None

    def forward(self) -> Tensor:
        matrix = self.start + (self.smooth @ self.templates).view(self.start.shape)
        if self.dense is None:
            return matrix
        gain = DENSE_GAIN / math.sqrt(len(self.dense))
        return torch.addmm(matrix, self.before @ self.dense, self.after, alpha=gain)


class Transform(nn.Module):
    """Synthesis on a grid, or analysis from it, with a learned filter along each axis.

    The filter folds into the sampling matrix, so it costs nothing when served. The grid is an
    activation's, unless it is `outer`: the graph's own, where bounded axes get a dense filter.
    """

    def __init__(
        self, frame: Frame, grid: Sequence[int], role: str, odd: bool = False, outer: bool = False
    ) -> None:
        super().__init__()
        self.modes, self.role, self.outer = frame.modes, role, outer
        self.filters = nn.ModuleList()
        for (own, modes), points in zip(frame, grid, strict=True):
            axis, same = own if outer else Axis(own.periodic), np.eye(modes)
            if role == SYNTHESIS:
                sides = same, synthesis_matrix(axis, modes, points)
            else:
                sides = analysis_matrix(axis, points, modes), same
            self.filters.append(AxisFilter(axis, *sides, odd, dense=outer and not axis.periodic))

    def forward(self, values: Any) -> Any:
        if self.role == SYNTHESIS:
            values = values.reshape(-1, values.shape[1], *self.modes)
        matrices = [each() for each in self.filters]
        values = along_axes(values, matrices, "" if self.outer else self.role)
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
