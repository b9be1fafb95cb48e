"""A ball's force against its depth, from the solver."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.physics.pad.solver import PadSolver
from reno_ros.physics.pad.units import Pad


def force_table(
    pad: Pad,
    radius: float,
    depths: ArrayLike,
    centre: Sequence[float] = (0, 0),
    solver: PadSolver | None = None,
) -> Floats:
    """Return the force in N at each depth. Lengths are in m."""
    solver = solver or PadSolver()
    presses = (pad.ball(radius, depth, centre) / pad.thickness for depth in np.ravel(depths))
    return np.array([pad.contact(solver.solve(press).fields).force for press in presses])
