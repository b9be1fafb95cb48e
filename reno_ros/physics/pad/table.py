"""A ball's force against its depth, from the solver."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.physics.pad.shapes import sphere
from reno_ros.physics.pad.solver import PadSolver


def force_table(
    radius: float,
    depths: ArrayLike,
    centre: Sequence[float] = (0, 0),
    solver: PadSolver | None = None,
) -> Floats:
    """Return the force at each depth, in the pad's units. `Pad.force_table` works in SI."""
    solver = solver or PadSolver()
    presses = (sphere(radius, depth, centre) for depth in np.ravel(depths))
    return np.array([solver.solve(press).force for press in presses])
