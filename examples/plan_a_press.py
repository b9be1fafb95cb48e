"""Choose where and how deep to press a pebble, and check the press with the solver.

To plan through the surrogate node instead, give the planner `SurrogateClient(node, "pad")`.
"""

import numpy as np

from reno_ros.control.planner import PressPlanner
from reno_ros.physics.pad.solver import PadSolver
from reno_ros.physics.pad.units import Pad

PAD, FORCE, REACH = Pad(thickness=3e-3, shear_modulus=1e5), 2.0, 0.012


def pebble(x, y):
    """Three knobs: the height towards the pad, in m."""
    knobs = [(0.0, 0.0, 0.0, 2e-3), (0.009, 0.003, -1e-4, 4e-3), (-0.008, -0.007, -6e-4, 7e-3)]
    heights = [top - ((x - a) ** 2 + (y - b) ** 2) / (2 * radius) for a, b, top, radius in knobs]
    return 1.5e-4 * np.logaddexp.reduce(np.array(heights) / 1.5e-4)


if __name__ == "__main__":
    planner, solver = PressPlanner(PAD), PadSolver()
    presses = {
        "centred": planner.depth_for(pebble(*PAD.cells()), FORCE),
        "gentlest": planner.gentlest(pebble, FORCE, low=(-REACH, -REACH), high=(REACH, REACH)),
    }
    for name, press in presses.items():
        solved = PAD.contact(solver.solve(press.penetration / PAD.thickness).fields)
        x, y = 1e3 * np.array(press.position)
        print(
            f"{name}: at ({x:.1f}, {y:.1f}) mm, {1e3 * press.depth:.3f} mm deep. "
            f"Planned {press.force:.3f} N, {press.peak_pressure / 1e3:.1f} kPa; "
            f"solved {solved.force:.3f} N, {solved.peak_pressure / 1e3:.1f} kPa."
        )
