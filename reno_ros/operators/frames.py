"""Tight frames of band-limited functions on a box: analysis, synthesis and projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.axes import Axis
from reno_ros.operators.sampling import GridTransform, along

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Frame:
    """The span of the first `modes[i]` modes of each axis.

    Methods act on an array's last `len(axes)` dimensions. The modes are orthonormal, so the sum
    of a function's squared coefficients is its mean square.
    """

    axes: tuple[Axis, ...]
    modes: Shape

    def __post_init__(self) -> None:
        if not self.axes or len(self.axes) != len(self.modes) or min(self.modes) < 1:
            raise RenoError(f"{len(self.axes)} axes cannot have {self.modes} modes")
        if any(axis.periodic and modes % 2 == 0 for axis, modes in self):
            raise RenoError("a periodic axis needs an odd number of modes: 1, then cos-sin pairs")

    def __iter__(self) -> "zip[tuple[Axis, int]]":
        return zip(self.axes, self.modes, strict=True)

    @classmethod
    def of_grid(cls, axes: Sequence[Axis], shape: Sequence[int]) -> "Frame":
        """Return the widest frame that a grid determines."""
        return cls(tuple(axes), tuple(a.capacity(n) for a, n in zip(axes, shape, strict=True)))

    @property
    def dimensions(self) -> Shape:
        """The array dimensions that the frame acts on, counted from the end."""
        return tuple(range(-len(self.axes), 0))

    def narrowed(self, modes: Sequence[int]) -> "Frame":
        """Return the frame with at most this many modes on each axis."""
        held = Frame.of_grid([Axis(axis.periodic) for axis in self.axes], modes)
        return Frame(self.axes, tuple(map(min, self.modes, held.modes)))

    def on(self, grid: Sequence[int], dtype: type = float) -> GridTransform:
        """Return the frame's transforms on one grid."""
        if len(grid) != len(self.axes) or min(grid) < 1:
            raise RenoError(f"a frame of {len(self.axes)} axes cannot use the grid {tuple(grid)}")
        return GridTransform(self.axes, self.modes, grid, dtype)

    def analyse(self, samples: ArrayLike) -> Floats:
        """T*: map (..., *grid) samples to (..., *modes) coefficients."""
        return self._grid_of(samples).analyse(np.asarray(samples, float))

    def synthesise(self, coefficients: ArrayLike, shape: Sequence[int]) -> Floats:
        """T: map (..., *modes) coefficients to the function's values on a (..., *shape) grid."""
        values = np.asarray(coefficients, float)
        if values.shape[-len(self.axes) :] != self.modes:
            raise RenoError(f"coefficients {values.shape} do not end in the modes {self.modes}")
        return self.on(shape).synthesise(values)

    def project(self, samples: ArrayLike, shape: Sequence[int] | None = None) -> Floats:
        """P = T T*: keep what lies in the band, and sample it on `shape`, or on the same grid."""
        grid = np.shape(samples)[-len(self.axes) :] if shape is None else shape
        return self.synthesise(self.analyse(samples), grid)

    def aliasing_error(self, samples: ArrayLike) -> Floats:
        """Return ‖f − P f‖, the RMS of what lies outside the band."""
        return np.sqrt(self.mean_square(np.asarray(samples, float) - self.project(samples)))

    def mean_square(self, samples: ArrayLike) -> Floats:
        """Return the integral of f² over the unit box, by the grid's own quadrature."""
        return self._grid_of(samples).mean_square(np.asarray(samples, float))

    def analyse_adjoint(self, coefficients: Floats, shape: Sequence[int]) -> Floats:
        """Apply the transpose of the matrix that `analyse` is on the grid `shape`."""
        for dimension, axis, count in zip(self.dimensions, self.axes, shape, strict=True):
            coefficients = along(
                coefficients, dimension, partial(axis.analyse_adjoint, count=count)
            )
        return coefficients

    def synthesise_adjoint(self, samples: Floats) -> Floats:
        """Apply the transpose of the matrix that `synthesise` is."""
        for dimension, (axis, modes) in zip(self.dimensions, self, strict=True):
            samples = along(samples, dimension, partial(axis.synthesise_adjoint, modes=modes))
        return samples

    def shift(self, coefficients: ArrayLike, offsets: Sequence[float]) -> Floats:
        """Return the coefficients of f(x − offsets). Bounded axes are left as they are."""
        shifted = np.asarray(coefficients, float)
        for dimension, (axis, modes), offset in zip(self.dimensions, self, offsets, strict=True):
            if axis.periodic:
                moved = np.moveaxis(shifted, dimension, -1)
                values = moved @ axis.modes_at(axis.points(modes) - offset, modes)
                shifted = np.moveaxis(axis.analyse(values, modes), -1, dimension)
        return shifted

    def frequencies(self, extent: Sequence[float]) -> Floats:
        """Return each mode's |k| as a (*modes) array, in cycles over the longest axis."""
        each = [a.frequencies(m) * max(extent) / e for (a, m), e in zip(self, extent, strict=True)]
        return np.sqrt(sum(grid**2 for grid in np.meshgrid(*each, indexing="ij")))

    def _grid_of(self, samples: ArrayLike) -> GridTransform:
        return self.on(np.shape(samples)[-len(self.axes) :])
