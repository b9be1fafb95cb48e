"""A frame bound to one grid: its transforms, planned once and cheap to repeat."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.operators.axes import DENSE_ENTRIES, Axis, analysis_matrix, synthesis_matrix

Step = Callable[[Floats], Floats]


class GridTransform:
    """Maps arrays of one `dtype` between (..., *grid) samples and (..., *modes) coefficients."""

    def __init__(
        self, axes: Sequence[Axis], modes: Sequence[int], grid: Sequence[int], dtype: type = float
    ) -> None:
        self._weights: list[np.ndarray] = [
            a.weights(n).astype(dtype) for a, n in zip(axes, grid, strict=True)
        ][::-1]
        self._ones: list[np.ndarray] = [np.ones(count, dtype) for count in reversed(modes)]
        self._analysis = _plan(axes, grid, modes, Axis.analyse, analysis_matrix, dtype)
        self._synthesis = _plan(axes, modes, grid, Axis.synthesise, synthesis_matrix, dtype)

    def analyse(self, values: Floats) -> Floats:
        """T*: map samples to coefficients."""
        for step in self._analysis:
            values = step(values)
        return values

    def synthesise(self, values: Floats) -> Floats:
        """T: map coefficients to samples."""
        for step in self._synthesis:
            values = step(values)
        return values

    def mean_square(self, samples: Floats) -> Floats:
        """Return the integral of f² over the unit box, by the grid's own quadrature."""
        return _weighted_squares(samples, self._weights)

    def energy_outside(self, samples: Floats, coefficients: Floats) -> Floats:
        """Return ‖f − P f‖², by Parseval's identity. Rounding can leave it just below zero."""
        return self.mean_square(samples) - _weighted_squares(coefficients, self._ones)


def along(values: Floats, dimension: int, apply: Step) -> Floats:
    """Apply a map of the last dimension to another one."""
    return apply(values.swapaxes(dimension, -1)).swapaxes(dimension, -1)


def _weighted_squares(values: Floats, weights: Sequence[Floats]) -> Floats:
    total = values * values
    for each in weights:
        total = total @ each
    return total


def _plan(
    axes: Sequence[Axis],
    old: Sequence[int],
    new: Sequence[int],
    transform: Callable[[Axis, Floats, int], Floats],
    dense: Callable[[Axis, int, int], Floats],
    dtype: type,
) -> list[Step]:
    def step(index: int) -> Step:
        axis, dimension = axes[index], index - len(axes)
        if old[index] * new[index] > DENSE_ENTRIES or dimension < -2:
            return partial(
                along, dimension=dimension, apply=lambda v: transform(axis, v, new[index])
            )
        matrix: Floats = dense(axis, old[index], new[index]).astype(dtype, copy=False)
        return matrix.__rmatmul__ if dimension == -1 else matrix.T.copy().__matmul__

    # Shrinking first keeps every intermediate no larger than the input or the result.
    return [step(index) for index in sorted(range(len(axes)), key=lambda i: new[i] / old[i])]
