"""What is done to a robot from outside: a payload, and pushes."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.urdf.skeleton import Skeleton

# In seconds: when a payload is taken and put down, and how long its weight takes to pass over.
_TAKEN, _PUT_DOWN, _HANDOVER = 12.0, 28.0, 0.2
# In seconds: the time between pushes, their length, and their rise.
_REST, _DURATION, _RISE = (2.5, 5.0), (0.6, 1.5), 0.05
# Shares of a firm contact's force. A leg is pushed far less than it carries.
_ARM_PUSH, _LEG_PUSH = (0.35, 0.8), (0.1, 0.2)
# The lever of a twist, as a share of the limb's length.
_LEVER = 0.08


def carried_share(time: float) -> float:
    """Return the share of the payload's mass that is on the robot."""
    return min(1.0, max(0.0, min(time - _TAKEN, _PUT_DOWN - time) / _HANDOVER))


class Pushes:
    """Forces on a link's centre of mass, or twists if it is a tip. `tips` marks its limb."""

    def __init__(self, skeleton: Skeleton, link: str, random: np.random.Generator) -> None:
        self.tips = (skeleton.limbs == skeleton.place(link)[0] - 1).any(axis=1)
        if not (self.tips.any() or skeleton.is_legged):
            raise RenoError(f"a push on {link} would do nothing: no joint moves it")
        self._is_twist, self._random = link in skeleton.tips, random
        size = skeleton.force * (_LEVER * skeleton.length if self._is_twist else 1.0)
        self._sizes = size * np.array(_LEG_PUSH if skeleton.is_legged else _ARM_PUSH)
        self._start = self._end = 0.0
        self._wrench = np.zeros(6)

    def wrench(self, time: float) -> Floats:
        """Return the force and the torque, in the world's axes. Time must not go back."""
        if time >= self._end:
            self._start = time + self._random.uniform(*_REST)
            self._end = self._start + self._random.uniform(*_DURATION)
            direction = self._random.standard_normal(3)
            direction *= self._random.uniform(*self._sizes) / np.linalg.norm(direction)
            self._wrench = np.roll([*direction, 0, 0, 0], 3 * self._is_twist)
        share = min(time - self._start, self._end - time) / _RISE
        return min(1.0, max(0.0, share)) * self._wrench
