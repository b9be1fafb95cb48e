"""The finger with a soft pad on its tip, above a ball.

The contact force is read from a table that the pad's solver computed, and that
`python -m reno_ros.physics.padded_finger` computes again.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.files import replacing
from reno_ros.physics.plants import FINGER

# A very soft silicone, in m and Pa.
THICKNESS = 0.005
SHEAR_MODULUS = 20e3
# In thicknesses, as the solver takes them. The ball stays under the middle of the pad.
BALL_RADIUS = 3.0
TABLE_DEPTHS = np.linspace(0, 0.5, 51)
TABLE = Path(__file__).with_name("padded_finger.csv")
# The finger's joints, and their angles when the pad just touches.
JOINTS = FINGER.motors
TOUCHING = np.array([0.15, 0.0])

# The lengths and the resting slopes of the links, and the knuckle's height, as in `FINGER`.
_LENGTHS, _SLOPES, _BASE = np.array([0.07, 0.05]), np.array([0.1, 0.6]), 0.07
_TIP = '<geom type="sphere" pos="0.05 0 0" size="0.01" mass="0.005" contype="1"/>'
_PAD = '<body name="cushion" pos="0.05 0 0"><geom type="sphere" size="0.01" mass="0.005"/></body>'


def height(angles: ArrayLike) -> Floats:
    """Return the fingertip's height in m, for (..., joints) angles."""
    return _BASE - np.sin(np.cumsum(_SLOPES + np.asarray(angles), axis=-1)) @ _LENGTHS


_TOUCHING_HEIGHT = float(height(TOUCHING))


def depth(angles: ArrayLike) -> Floats:
    """Return how far the ball is into the pad, in m. It is negative while they are apart."""
    return _TOUCHING_HEIGHT - height(angles)


def pose(depths: ArrayLike) -> Floats:
    """Return the (..., joints) angles at which the knuckle alone reaches these depths."""
    poses = TOUCHING + np.linspace(-0.4, 0.2, 601)[:, None] * [1, 0]
    return np.stack([np.interp(np.asarray(depths), depth(poses), q) for q in poses.T], axis=-1)


def force(depths: ArrayLike) -> Floats:
    """Return the contact force in N. Past the table's end, it goes on at its last slope."""
    return np.interp(np.asarray(depths), *_table())


def solved_force(depth_share: float) -> float:
    """Return the solver's force, in μ · thickness², at a depth in thicknesses."""
    from reno_ros.physics.pad.shapes import sphere
    from reno_ros.physics.pad.solver import PadSolver

    return PadSolver().solve(sphere(BALL_RADIUS, depth_share)).force if depth_share else 0.0


@cache
def _table() -> tuple[Floats, Floats]:
    rows = np.loadtxt(TABLE, delimiter=",", skiprows=1)
    rows = np.vstack([rows, rows[-1] + 1000 * (rows[-1] - rows[-2])])
    return THICKNESS * rows[:, 0], SHEAR_MODULUS * THICKNESS**2 * rows[:, 1]


PADDED_FINGER = replace(
    FINGER,
    bodies=FINGER.bodies.replace(_TIP, _PAD),
    obstacles=(),
    cushion=lambda tip: float(force(_TOUCHING_HEIGHT - tip)),
    start=tuple(TOUCHING),
)

if __name__ == "__main__":
    with replacing(TABLE) as scratch:
        solved = [(share, solved_force(share)) for share in TABLE_DEPTHS]
        np.savetxt(scratch, solved, "%.6g", ",", header="depth,force", comments="")
