"""Turns the motion that is wanted of the tip into one of the joints."""

from typing import NamedTuple

import numpy as np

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
        self.point, moving, turning = pose[:3, 3], jacobian[:3], jacobian[3:]
        error = motion[0] - self.point
        if error @ error > (_ASTRAY * reach) ** 2:
            raise RenoError("the path leaves the arm's reach")
        inverse = np.linalg.solve(
            moving @ moving.T + (_PLACE_DAMPING * reach) ** 2 * np.eye(3), moving
        ).T
        spare = np.eye(len(positions)) - inverse @ moving
        twist = self._turn @ pose[:3, :3].T
        turn = (twist[[2, 0, 1], [1, 2, 0]] - twist[[1, 2, 0], [2, 0, 1]]) / 2
        # The spare motion is the least-squares compromise of the turn and the posture.
        crowding = _NEAR / (np.minimum(*room(arm, positions)) / (2 * np.pi) + 1e-4)
        weights = np.diag(_TURN_DAMPING * np.maximum(crowding, 1))
        rows = np.vstack([turning, weights])
        wanted = _TURNING * np.r_[turn, weights @ (self._posture - positions)]
        used = rows @ spare
        sharing = spare @ np.linalg.solve(used.T @ used + 1e-4 * np.eye(len(positions)), used.T)
        inverse -= sharing @ rows @ inverse
        velocities = inverse @ (motion[1] + _PLACING * error) + sharing @ wanted
        drift = (moving - self._jacobian[:3]) @ velocities / seconds
        down, up = room(arm, positions)
        is_blocked = (velocities * seconds > up) | (-velocities * seconds > down)
        if is_blocked.any():
            raise RenoError(f"the path takes {names[is_blocked.argmax()]} to its limit")
        if (is_fast := np.abs(velocities) > SPEED_SHARE * arm.speeds).any():
            raise RenoError(f"the path is too fast for {names[is_fast.argmax()]}")
        self._jacobian = jacobian
        self._aim = JointAim(positions, velocities, inverse @ (motion[2] - drift))
        return self._aim
