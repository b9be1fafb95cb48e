"""The classical fast model: the linear layer's surface compliance, and a contact search."""

import numpy as np

from reno_ros.physics.pad.linear import LinearLayer
from reno_ros.physics.pad.mesh import Mesh, PlaneMap, surface_map
from reno_ros.physics.pad.problem import POINTS, WIDTH, cell_centres
from reno_ros.physics.pad.solver import PadSettings

# The compliance is found once, so it can afford many layers.
LAYERS = 16
# The model's own error is ten times what either leaves.
ELEMENTS, STEPS = 31, 30


class LinearModel:
    """Minimises ½ pᵀ(C + 1/penalty)p − dᵀp over p ≥ 0, by accelerated projected gradients."""

    def __init__(self) -> None:
        settings, mesh = PadSettings(), Mesh(ELEMENTS, LAYERS)
        cosines, sines = mesh.modes_at(mesh.nodes)
        analyse = PlaneMap((cosines * mesh.weights).T, (sines * mesh.weights).T)
        every_mode = cosines.sum(axis=0)
        forces = np.zeros(mesh.shape, np.float32)
        forces[-1, 2] = -mesh.areas * np.outer(every_mode, every_mode)
        self._response = analyse(LinearLayer(mesh, settings.bulk, spring=0)(forces)[-1])
        compliance = np.float32(1 / settings.penalty) - self._response[2]
        self._step = 1 / compliance.max()
        self._kept = 1 - self._step * compliance
        root = np.sqrt(compliance.max() / compliance.min())
        self._momentum = (root - 1) / (root + 1)
        cells = cell_centres() / WIDTH + 0.5
        reading = [np.interp(mesh.nodes, cells, hat) for hat in np.eye(POINTS)]
        self._read, self._to_modes, self._to_nodes = (
            np.array(each, np.float32, order="C")
            for each in (reading, (cosines * mesh.weights).T, cosines)
        )
        self._synthesise, self._surface = PlaneMap(cosines, sines), surface_map(mesh, POINTS)

    def __call__(self, penetration: np.ndarray) -> np.ndarray:
        to_modes, to_nodes = self._to_modes, self._to_nodes
        push = self._step * (self._read.T @ penetration @ self._read)
        pressure = ahead = np.zeros_like(push)
        for _ in range(STEPS):
            moved = to_nodes.T @ (self._kept * (to_modes.T @ ahead @ to_modes)) @ to_nodes + push
            moved = np.maximum(moved, 0)
            pressure, ahead = moved, moved + self._momentum * (moved - pressure)
        top = self._synthesise(self._response * (to_modes.T @ pressure @ to_modes))
        return self._surface(np.concatenate([top, pressure[None]]))
