"""Turns the motion that is wanted of the tip into one of the joints."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.errors import RenoError

# In 1/s: how fast an error of the tip's place is taken up, and one of the tool's turn or posture.
_PLACING, _TURNING = 20.0, 4.0
# The damping of the inverse near a singularity: a share of the reach, and radians.
_PLACE_DAMPING, _TURN_DAMPING = 0.005, 0.15
# The tip is out of reach once it is this share of the reach from its aim.
_ASTRAY = 0.005
# Joints keep this share of their range from their limits, and to this share of their speed.
MARGIN, SPEED_SHARE = 0.01, 0.8
# Within this share of its range from a limit, a joint gives up holding the tool's turn.
_NEAR = 0.05


class JointAim(NamedTuple):
    """What the joints should do now."""

    positions: Floats
    velocities: Floats
    accelerations: Floats

    @classmethod
    def at_rest(cls, positions: Floats) -> "JointAim":
        """Stay there."""
        return cls(positions, np.zeros(len(positions)), np.zeros(len(positions)))


def room(arm: ArmModel, positions: Floats, share: float = MARGIN) -> tuple[Floats, Floats]:
    """Return how far each joint may go down and up, short of this share of its range."""
    margin = share * np.minimum(arm.upper - arm.lower, 2 * np.pi)
    return np.maximum(positions - arm.lower - margin, 0), np.maximum(
        arm.upper - positions - margin, 0
    )


class ToolAim:
    """Differential inverse kinematics. The tool keeps its turn as far as the spare joints allow."""

    def __init__(self, arm: ArmModel, positions: Floats) -> None:
        self._posture, self._aim = positions, JointAim.at_rest(positions)
        pose, self._jacobian = arm.rigid.tip_frame(positions)
        self.point, self._turn = pose[:3, 3], pose[:3, :3]

    def follow(self, arm: ArmModel, motion: Floats, seconds: float) -> JointAim:
        """Move on by `seconds`, towards the point, velocity and acceleration in `motion`."""
        last, reach, names = self._aim, arm.limb.reach, arm.body.robot.joints
        positions = last.positions + seconds * last.velocities
        pose, jacobian = arm.rigid.tip_frame(positions)
        self.point, (down, up) = pose[:3, 3], room(arm, positions)
        error = motion[0] - self.point
        if error @ error > (_ASTRAY * reach) ** 2:
            raise RenoError("the path leaves the arm's reach")
        velocities, accelerations = _resolved(
            np.array([motion[1] + _PLACING * error, motion[2]]),
            self._turn @ pose[:3, :3].T,
            self._posture - positions,
            np.minimum(down, up),
            jacobian,
            self._jacobian,
            reach,
            seconds,
        )
        is_blocked = (velocities * seconds > up) | (-velocities * seconds > down)
        if is_blocked.any():
            raise RenoError(f"the path takes {names[is_blocked.argmax()]} to its limit")
        if (is_fast := np.abs(velocities) > SPEED_SHARE * arm.speeds).any():
            raise RenoError(f"the path is too fast for {names[is_fast.argmax()]}")
        self._jacobian = jacobian
        self._aim = JointAim(positions, velocities, accelerations)
        return self._aim


@njit(cache=True)
def _resolved(
    rates: Floats,
    twist: Floats,
    to_posture: Floats,
    free: Floats,
    jacobian: Floats,
    earlier: Floats,
    reach: float,
    seconds: float,
) -> tuple[Floats, Floats]:
    """Return the joints' velocities and accelerations for the tip's, which are the `rates`.

    `twist` turns the tool back, and `free` is each joint's room. `earlier` is the last Jacobian.
    """
    n, moving = len(free), jacobian[:3]
    damping = (_PLACE_DAMPING * reach) ** 2 * np.eye(3)
    inverse = np.linalg.solve(moving @ moving.T + damping, moving).T.copy()
    spare = np.eye(n) - inverse @ moving
    # The spare motion is the least-squares compromise of the turn and the posture.
    weights = _TURN_DAMPING * np.maximum(_NEAR / (free / (2 * np.pi) + 1e-4), 1)
    rows, wanted = np.vstack((jacobian[3:], np.diag(weights))), np.empty(3 + n)
    for i in range(3):
        wanted[i] = (twist[i - 1, i - 2] - twist[i - 2, i - 1]) / 2
    wanted[3:] = weights * to_posture
    used = rows @ spare
    sharing = spare @ np.linalg.solve(used.T @ used + 1e-4 * np.eye(n), used.T)
    inverse -= sharing @ rows @ inverse
    velocities = inverse @ rates[0] + _TURNING * (sharing @ wanted)
    drift = (moving - earlier[:3]) @ velocities / seconds
    return velocities, inverse @ (rates[1] - drift)


def compile_tool_aim() -> None:
    """Load the kernel, so that no sample waits for numba."""
    ones, jacobian = np.ones(3), np.eye(6, 3)
    _resolved(np.ones((2, 3)), np.eye(3), ones, ones, jacobian, jacobian, 1.0, 1.0)
