"""The exact inverse of the linear layer's stiffness, which preconditions the solver.

Cosine and sine transforms split it into one block-tridiagonal system in z for each mode.
"""

from itertools import product
from typing import Any

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.pad.elements import compiled
from reno_ros.physics.pad.mesh import Mesh, PlaneMap


class LinearLayer:
    """The small-strain layer, with a spring of this stiffness per area under its whole top."""

    def __init__(self, mesh: Mesh, bulk: float, spring: float) -> None:
        cosines, sines = mesh.modes_at(mesh.nodes)
        self._to_modes, self._to_nodes = PlaneMap(cosines.T, sines.T), PlaneMap(cosines, sines)
        blocks = [_layer_blocks(mesh, height, bulk) for height in np.diff(mesh.levels)]
        inverses: list[Floats] = []
        factors = []
        for layer, block in enumerate(blocks):
            is_top = layer + 1 == mesh.layers
            above = np.diag([0, 0, spring * mesh.spacing**2]) if is_top else blocks[layer + 1][0, 0]
            factors.append(block[1, 0] @ inverses[-1] if layer else np.zeros_like(block[1, 0]))
            inverses.append(np.linalg.inv(block[1, 1] + above - factors[-1] @ block[0, 1]))
        self._inverses, self._factors = (
            np.ascontiguousarray(np.moveaxis(np.array(each), 1, -1), np.float32)
            for each in (inverses, factors)
        )

    def __call__(self, forces: np.ndarray) -> np.ndarray:
        """Return the displacements under nodal forces. They keep to the walls' constraints."""
        loads = self._to_modes(forces).reshape(len(forces), 3, -1)
        return self._to_nodes(_solved(self._inverses, self._factors, loads).reshape(forces.shape))


class WarpedLayer:
    """The linear layer's inverse, carried to a deformed state: F K⁻¹ Fᵀ.

    For δu = F w, the changes of volume and of overlap are nearly div w and w_z, as in the flat
    layer. So both stiff terms stay matched, however far the material has turned.
    """

    def __init__(self, layer: LinearLayer, mesh: Mesh, state: np.ndarray, scale: float) -> None:
        self._layer = layer
        self._gradients = _deformation_gradients(state, mesh.spacing, mesh.levels, scale**0.5)

    def __call__(self, forces: np.ndarray) -> np.ndarray:
        loads = self._layer(_turned(self._gradients, forces, True))
        return _turned(self._gradients, loads, False)


@compiled
def _deformation_gradients(state: Any, spacing: float, levels: Any, scale: float) -> Any:
    """Return scale · F at each node, as (layers, 3, 3, nodes), by central differences."""
    layers, last = len(state), state.shape[2] - 1
    result = np.empty((layers, 3, 3, (last + 1) ** 2), np.float32)
    for layer in range(layers):
        upper = min(layer + 1, layers - 1)
        across, up = scale / (2 * spacing), scale / (levels[upper + 1] - levels[layer])
        for a in range(3):
            u, row = state[layer, a], result[layer, a]
            for i in range(last + 1):
                for j in range(last + 1):
                    node, below = i * (last + 1) + j, state[layer - 1, a, i, j] if layer else 0
                    # Across a wall, the displacement along it is even.
                    along_x = u[i + 1, j] - u[i - 1, j] if 0 < i < last else 0
                    along_y = u[i, j + 1] - u[i, j - 1] if 0 < j < last else 0
                    row[0, node] = scale * (a == 0) + across * along_x
                    row[1, node] = scale * (a == 1) + across * along_y
                    row[2, node] = scale * (a == 2) + up * (state[upper, a, i, j] - below)
    return result


@compiled
def _turned(matrices: Any, field: Any, transposed: bool) -> Any:
    vectors = field.reshape(len(field), 3, -1)
    result, one = np.zeros(vectors.shape, np.float32), np.float32(1)
    for layer in range(len(field)):
        m = matrices[layer]
        for a in range(3):
            row = (m[0, a], m[1, a], m[2, a]) if transposed else (m[a, 0], m[a, 1], m[a, 2])
            _add_products(result[layer, a], one, row[0], row[1], row[2], vectors[layer])
    return result.reshape(field.shape)


def _layer_blocks(mesh: Mesh, height: float, bulk: float) -> Floats:
    """Return one layer's (2, 2, modes, 3, 3) stiffness between its lower and upper nodes."""
    angles, spacing = np.pi * mesh.nodes, mesh.spacing
    mixed, bent = 1j * np.sin(angles), (2 - 2 * np.cos(angles)) / spacing
    rise, mean = np.array([-1, 1]), np.array([0.5, 0.5])

    def integral(i: int, j: int, averaged: bool = False) -> Any:
        """∫ ∂ᵢv* ∂ⱼu, or the same of the elements' means."""
        mass = spacing * ((1 + np.cos(angles)) / 2 if averaged else (2 + np.cos(angles)) / 3)
        flat = [[mass, mixed], [-mixed, bent]]
        depth = height * np.outer(*(rise / height if axis == 2 else mean for axis in (i, j)))
        if not averaged and 2 not in (i, j):
            depth += height * np.outer(rise, rise) / 12
        return depth[..., None] * np.outer(flat[i == 0][j == 0], flat[i == 1][j == 1]).ravel()

    # A sine lags a cosine by a quarter turn, which makes every block real.
    phases = -1j, -1j, 1
    laplacian = sum(integral(axis, axis) for axis in range(3))
    blocks = np.empty((2, 2, len(angles) ** 2, 3, 3))
    for a, b in product(range(3), repeat=2):
        shear = (a == b) * laplacian + integral(b, a) - 2 / 3 * integral(a, b)
        whole = shear + bulk * integral(a, b, averaged=True)
        blocks[..., a, b] = (np.conj(phases[a]) * phases[b] * whole).real
    return blocks


@compiled
def _add_products(total: Any, sign: Any, first: Any, second: Any, third: Any, vector: Any) -> None:
    x, y, z = vector[0], vector[1], vector[2]
    for i in range(len(total)):
        total[i] += sign * (first[i] * x[i] + second[i] * y[i] + third[i] * z[i])


@compiled
def _solved(inverses: Any, factors: Any, loads: Any) -> Any:
    """Substitute up and back down through L D Lᵀ, for all modes at once."""
    layers, one, result = len(loads), np.float32(1), np.zeros(loads.shape, np.float32)
    for layer in range(1, layers):
        for a in range(3):
            row = factors[layer, a]
            _add_products(loads[layer, a], -one, row[0], row[1], row[2], loads[layer - 1])
    for layer in range(layers - 1, -1, -1):
        for a in range(3):
            row, total = inverses[layer, a], result[layer, a]
            _add_products(total, one, row[0], row[1], row[2], loads[layer])
            if layer + 1 < layers:
                up = factors[layer + 1]
                _add_products(total, -one, up[0, a], up[1, a], up[2, a], result[layer + 1])
    return result
