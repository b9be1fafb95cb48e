"""A thin plate under a moving torch: T_t = ∇ · κ(T) ∇T − loss(T) + q, on the unit square.

The edges are insulated, and the faces lose heat by convection and radiation. Temperatures are in
kelvin, at the cells' centres. The heating q, in K/s, is the control. It is held through each step.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reno_ros.arrays import Floats
from reno_ros.physics.random_fields import wandering

POINTS = 64
STEP = 1.0
AMBIENT = 300.0
# The diffusivity at the ambient temperature, and the rise in K that doubles it.
DIFFUSIVITY, DOUBLING_RISE = 1e-3, 600.0
CONVECTION, RADIATION = 0.02, 1e-10
PEAK_HEATING, TORCH_RADIUS = 200.0, 0.07
# The torch's centre keeps this far from the edges.
MARGIN = 0.1
# Explicit steps are stable up to a rise of this many K, which the torch cannot reach.
_GREATEST_RISE = 900.0


def initial_conditions(count: int = 1, points: int = POINTS) -> Floats:
    """Return (count, 1, points, points) plates at the ambient temperature."""
    return np.full((count, 1, points, points), AMBIENT)


def heating(positions: ArrayLike, powers: ArrayLike = 1.0, points: int = POINTS) -> Floats:
    """Map the torch's (..., 2) positions and (...) powers, 0 to 1, to (..., 1, points, points)."""
    offsets = (np.arange(points) + 0.5) / points - np.asarray(positions)[..., None]
    profiles = np.exp(-0.5 * (offsets / TORCH_RADIUS) ** 2)
    spots = profiles[..., 0, None, :, None] * profiles[..., 1, None, None, :]
    return PEAK_HEATING * np.asarray(powers)[..., None, None, None] * spots


def solve(initial: ArrayLike, controls: ArrayLike) -> NDArray[np.float32]:
    """Step (runs, 1, n, n) temperatures under (runs, steps, 1, n, n) heatings.

    Return the (runs, steps, 1, n, n) temperatures after each step, in float32.
    Finite volumes on Kirchhoff's potential ∫ κ dT, with explicit steps.
    """
    rise, heatings = np.asarray(initial, np.float32) - AMBIENT, np.asarray(controls, np.float32)
    rate = DIFFUSIVITY * rise.shape[-1] ** 2
    substeps = math.ceil(4 * STEP * rate * (1 + _GREATEST_RISE / DOUBLING_RISE))
    states = np.empty_like(heatings)
    for index in range(heatings.shape[1]):
        for _ in range(substeps):
            potential = rate * rise * (1 + rise / (2 * DOUBLING_RISE))
            radiated = RADIATION * (np.square(np.square(rise + AMBIENT)) - AMBIENT**4)
            change = heatings[:, index] - CONVECTION * rise - radiated
            along_x, along_y = np.diff(potential, axis=2), np.diff(potential, axis=3)
            change[:, :, :-1] += along_x
            change[:, :, 1:] -= along_x
            change[..., :-1] += along_y
            change[..., 1:] -= along_y
            rise += STEP / substeps * change
        states[:, index] = rise + AMBIENT
    return states


def random_runs(seed: int, runs: int, steps: int = 30) -> dict[str, NDArray[np.float32]]:
    """Return the `trajectories` and `controls` of random torch paths, as `reno train` takes."""
    paths = wandering(np.random.default_rng(seed), runs, steps, 3)
    powers = np.minimum(1 + paths[..., 2], 1)
    controls = heating(0.5 + (0.5 - MARGIN) * paths[..., :2], powers).astype(np.float32)
    initial = initial_conditions(runs).astype(np.float32)
    states = np.concatenate([initial[:, None], solve(initial, controls)], axis=1)
    return {"trajectories": states, "controls": controls}
