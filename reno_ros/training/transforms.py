"""Linear maps along a frame's axes, fixed or learned.

Between layers a function is its (batch, channels, modes) coefficients, with the modes flattened.
Any linear map of coefficients is alias-free. On periodic axes the maps also commute with shifts.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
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
# A filter may mix this many cells beside each wall freely, as a padded convolution can.
WALL_CELLS = 3
# A filter that starts as a derivative has a gain of 1 at this many cycles.
UNIT_SLOPE_CYCLES = 4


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


def from_the_left(matrix: Any, values: Any) -> Any:
    """Return `matrix @ values`. torch's own would copy the values to transpose them, twice."""
    if not isinstance(values, Tensor):
        return matrix @ values
    if values.ndim == 3:
        return torch.bmm(matrix.expand(values.shape[0], -1, -1), values)
    return from_the_left(matrix, values.flatten(0, -3)).unflatten(0, values.shape[:-2])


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
            values = from_the_left(matrix, values)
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


def _wall_templates(modes: int) -> Floats:
    """Return the (count, modes, modes) maps that each copy one cell near a wall to another."""
    cells = synthesis_matrix(Axis(False), modes, modes).T / math.sqrt(modes)
    walls = np.array([cells[:WALL_CELLS], cells[-WALL_CELLS:]])
    return np.einsum("wim,wjn->wijmn", walls, walls).reshape(-1, modes, modes)


class AxisFilters(nn.Module):
    """Learned maps of one axis's modes, each e(k) + o(k) H, between two fixed matrices.

    H is the Hilbert transform. A filter starts as the identity, or as a derivative if it is `odd`.
    On a bounded axis it also mixes the cells beside each wall. With `sines` it has a term Hᵀ s(k),
    which reads a field as a sine series: that suits one that is held at the walls.
    """

    start: Tensor
    templates: Tensor

    def __init__(
        self, axis: Axis, before: Floats, after: Floats, odd: Sequence[bool], sines: bool
    ) -> None:
        super().__init__()
        modes = len(after)
        even, turned = np.eye(modes), quadrature_matrix(axis, modes)
        slope = turned * (axis.frequencies(modes) / UNIT_SLOPE_CYCLES)[:, None]
        heights = bumps(axis.frequencies(modes))[:, :, None]
        parts = [heights * even, heights * turned]
        if not axis.periodic:
            parts += [_wall_templates(modes), *[parts[1].swapaxes(1, 2)] * sines]
        starts = [slope if each else even for each in odd]
        for name, maps in ("start", np.array(starts)), ("templates", np.concatenate(parts)):
            flat = (before @ maps @ after).reshape(len(maps), -1)
            self.register_buffer(name, tensor(flat), persistent=False)
        self.shape = len(before), after.shape[1]
        self.weights = nn.Parameter(torch.zeros(len(odd), len(self.templates)))

    def forward(self) -> Sequence[Tensor]:
        return torch.addmm(self.start, self.weights, self.templates).view(-1, *self.shape).unbind()


class Transforms(nn.Module):
    """Syntheses on a grid, or analyses from it, each with a learned filter along each axis.

    The filter folds into the sampling matrix, so it costs nothing when served. The grid is an
    activation's, unless it is `outer`: the graph's own.
    `slopes` has an entry for each transform: the axis along which it starts as a derivative, if
    any. Making them together saves many small calls.
    """

    def __init__(
        self,
        frame: Frame,
        grid: Sequence[int],
        role: str,
        slopes: Sequence[int | None] = (None,),
        outer: bool = False,
    ) -> None:
        super().__init__()
        self.modes, self.role, self.outer = frame.modes, role, outer
        self.filters = nn.ModuleList()
        for index, ((own, modes), points) in enumerate(zip(frame, grid, strict=True)):
            axis, same = own if outer else Axis(own.periodic), np.eye(modes)
            if role == SYNTHESIS:
                sides = same, synthesis_matrix(axis, modes, points)
            else:
                sides = analysis_matrix(axis, points, modes), same
            self.filters.append(
                AxisFilters(axis, *sides, [each == index for each in slopes], outer)
            )

    def forward(self) -> list[Callable[[Any], Any]]:
        by_axis = [each() for each in self.filters]
        return [partial(self._apply_matrices, each) for each in zip(*by_axis, strict=True)]

    def _apply_matrices(self, matrices: Sequence[Tensor], values: Any) -> Any:
        if self.role == SYNTHESIS:
            values = values.reshape(-1, values.shape[1], *self.modes)
        values = along_axes(values, matrices, "" if self.outer else self.role)
        return values if self.role == SYNTHESIS else flattened(values)


class Transform(Transforms):
    """One of `Transforms`, as a layer."""

    def forward(self, values: Any) -> Any:  # type: ignore[override]
        return super().forward()[0](values)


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
