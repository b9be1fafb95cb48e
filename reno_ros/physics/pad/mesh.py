"""A mesh of the pad, and the cosine and sine series of the values at its nodes."""

from functools import lru_cache

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.pad.problem import PRESSURE_BLUR, WIDTH, cell_centres

# z = s + GRADING · s (1 − s) puts thinner layers at the top, where the strain is.
GRADING = 0.4


class Mesh:
    """`elements`² × `layers` bricks. A state is (layers, 3, x, y): the nodes above the base.

    Roller walls make u_x a sine series along x, u_y one along y, and all else cosine series.
    """

    def __init__(self, elements: int, layers: int) -> None:
        self.elements, self.layers, self.spacing = elements, layers, WIDTH / elements
        self.shape = layers, 3, elements + 1, elements + 1
        even = np.linspace(0, 1, layers + 1)
        self.levels = even + GRADING * even * (1 - even)
        self.nodes = np.linspace(0, 1, elements + 1)
        self.weights = np.ones(elements + 1)
        self.weights[[0, -1]] = 0.5
        self.areas = self.spacing**2 * np.outer(self.weights, self.weights)

    def modes_at(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the (modes, positions) cosines and sines, orthonormal under `weights`."""
        angles = np.pi * np.outer(np.arange(self.elements + 1), positions)
        scale = np.sqrt(2 * self.weights / self.elements)[:, None]
        sines = scale * np.sin(angles)
        sines[-1] = sines[:, (positions == 0) | (positions == 1)] = 0
        return scale * np.cos(angles), sines

    def interpolation(self, positions: Floats, blur: float = 0.0) -> tuple[Floats, Floats]:
        """Return (nodes, positions) matrices for a cosine and a sine series, on [0, 1]."""
        damping = np.exp(-0.5 * (blur * np.pi * np.arange(self.elements + 1) / WIDTH) ** 2)
        pairs = zip(self.modes_at(self.nodes), self.modes_at(positions), strict=True)
        cosine, sine = ((own * self.weights).T * damping @ there for own, there in pairs)
        return cosine, sine


class PlaneMap:
    """Applies (old, new) matrices along x and y to each channel of (..., channels, x, y) values.

    u_x and u_y come first, and each takes `sine` along its own axis. `more` are further channels'.
    """

    def __init__(self, cosine: Floats, sine: Floats, *more: Floats) -> None:
        along_x = np.array([sine, cosine, cosine, *more]).swapaxes(1, 2)
        self._along_x = np.ascontiguousarray(along_x, np.float32)
        self._along_y = np.array([cosine, sine, cosine, *more], np.float32, order="C")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._along_x @ (values @ self._along_y)


@lru_cache(maxsize=16)
def surface_map(mesh: Mesh, points: int) -> PlaneMap:
    """Return the map from the top nodes' displacements and pressure to the cells' fields."""
    cells = cell_centres(points) / WIDTH + 0.5
    return PlaneMap(*mesh.interpolation(cells), mesh.interpolation(cells, PRESSURE_BLUR)[0])


class Refinement:
    """Interpolates a state from a coarse mesh to a finer one."""

    def __init__(self, coarse: Mesh, fine: Mesh) -> None:
        self._plane, self._shape = PlaneMap(*coarse.interpolation(fine.nodes)), fine.shape
        hats = [np.interp(fine.levels[1:], coarse.levels, hat) for hat in np.eye(coarse.layers + 1)]
        self._depth = np.array(hats[1:], np.float32).T

    def __call__(self, state: np.ndarray) -> np.ndarray:
        return (self._depth @ self._plane(state).reshape(len(state), -1)).reshape(self._shape)
