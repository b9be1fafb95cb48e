"""What the padded finger is asked to do: tap about to explore, and then press."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.reference import Reference
from reno_ros.physics import padded_finger

# One press, in seconds: wait, land, hold, lift. The finger waits this far above the ball, in m.
PRESS_SECONDS = 1.0
_WAIT, _LAND, _HOLD, _LIFT = 0.1, 0.2, 0.4, 0.2
CLEARANCE = 0.003
# The taps' rate in Hz, and their middle and swing in rad. They aim well inside the ball, since a
# soft spring follows them.
_TAP_RATE = 1.1
_TAP_MIDDLE, _TAP_SWING = np.array([0.06, 0.03]), np.array([0.12, 0.04])
_POINTS_A_TAP = 12


def taps(start: float, seconds: float) -> Reference:
    """Swing on to the ball and off it."""
    times = np.arange(1, _POINTS_A_TAP * _TAP_RATE * seconds + 1) / (_POINTS_A_TAP * _TAP_RATE)
    swing = _TAP_SWING * np.sin(2 * np.pi * _TAP_RATE * times)[:, None]
    return Reference(
        padded_finger.JOINTS, start + times, padded_finger.TOUCHING + _TAP_MIDDLE + swing
    )


def presses(start: float, depth: float, count: int) -> Reference:
    """Be above the ball at `start`, and then press it `count` times to this depth, in m."""
    corners = np.cumsum([_WAIT, _LAND, _HOLD, _LIFT])
    times = np.append(0, PRESS_SECONDS * np.arange(count)[:, None] + corners)
    poses = padded_finger.pose([-CLEARANCE, *[-CLEARANCE, depth, depth, -CLEARANCE] * count])
    return Reference(padded_finger.JOINTS, start + times, poses, np.zeros_like(poses))


def tracking_error(reference: Reference, times: Floats, angles: Floats) -> float:
    """Return the root mean square distance of (samples, joints) angles from the reference."""
    return float(np.sqrt(((angles - reference.at(times)[0]) ** 2).sum(axis=1).mean()))
