"""What an arm does away from a surface, apart from calibrating."""

from collections.abc import Iterator

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.control.arm.drives import ArmAim
from reno_ros.control.arm.senses import ArmSenses
from reno_ros.control.arm.tool_aim import SPEED_SHARE, JointAim, room

# A joint catches up with its reference at up to this speed and acceleration, in rad/s and rad/s².
_CATCHING_SPEED, _ACCELERATION = 0.5, 5.0
# In 1/s: how fast it closes the gap, and how fast its speed follows.
_CLOSING, _QUICKENING = 8.0, 40.0
# Backing off has two poles of the first seconds, and lasts the second.
_BACKING_TIME, _BACKING_SECONDS = 0.06, 0.5


def towards(
    arm: ArmModel, last: JointAim, positions: Floats, velocities: Floats, seconds: float
) -> JointAim:
    """Return the aim after `last` on the way to a joint reference, within the URDF's limits."""
    now = last.positions + seconds * last.velocities
    gap = np.clip(_CLOSING * (positions - now), -_CATCHING_SPEED, _CATCHING_SPEED)
    # The last bound is the speed from which a joint can stop short of its limit.
    down, up = (
        np.minimum.reduce(
            [SPEED_SHARE * arm.speeds, _CLOSING * left, np.sqrt(_ACCELERATION * left)]
        )
        for left in room(arm, now)
    )
    change = _QUICKENING * (np.clip(velocities + gap, -down, up) - last.velocities)
    change = np.clip(change, -_ACCELERATION, _ACCELERATION)
    return JointAim(now, last.velocities + seconds * change, change)


def backing_off(senses: ArmSenses, shift: Floats) -> Iterator[ArmAim]:
    """Move the tip by about this vector from where it is, and give way meanwhile."""
    start, began = senses.positions, senses.time
    down, up = room(senses.arm, start)
    move = np.clip(np.linalg.pinv(senses.terms.jacobian, 0.05) @ shift, -down, up)
    while (time := senses.time - began) < _BACKING_SECONDS:
        x = time / _BACKING_TIME
        shape = np.exp(-x) * np.array([-1 - x, x / _BACKING_TIME, (1 - x) / _BACKING_TIME**2])
        left, velocities, accelerations = np.outer(shape, move)
        yield ArmAim(JointAim(start + move + left, velocities, accelerations), firmness=0.0)
