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
from reno_ros.physics.pad.units import Pad
from reno_ros.physics.plants import FINGER

# A very soft silicone.
PAD = Pad(thickness=0.005, shear_modulus=20e3)
# In m. The ball stays under the middle of the pad.
BALL_RADIUS = 0.015
TABLE_DEPTHS = np.linspace(0, 0.0025, 51)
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


@cache
def _table() -> tuple[Floats, Floats]:
    rows = np.loadtxt(TABLE, delimiter=",", skiprows=1)
    depths, forces = np.vstack([rows, rows[-1] + 1000 * (rows[-1] - rows[-2])]).T.copy()
    return depths, forces


PADDED_FINGER = replace(
    FINGER,
    bodies=FINGER.bodies.replace(_TIP, _PAD),
    obstacles=(),
    cushion=lambda tip: float(force(_TOUCHING_HEIGHT - tip)) if tip < _TOUCHING_HEIGHT else 0.0,
    start=tuple(TOUCHING),
)

if __name__ == "__main__":
    from reno_ros.physics.pad.table import force_table

    solved = np.c_[TABLE_DEPTHS, np.append(0, force_table(PAD, BALL_RADIUS, TABLE_DEPTHS[1:]))]
    with replacing(TABLE) as scratch:
        np.savetxt(scratch, solved, "%.6g", ",", header="depth_m,force_N", comments="")
