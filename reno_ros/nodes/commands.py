"""Joint efforts as the standard messages that carry them."""

import math
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from reno_ros.errors import RenoError

TOPIC = "joint_commands"
# Only the newest command is of use, and a lost one must not be sent again.
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def efforts_of(command: JointState, joints: Sequence[str]) -> tuple[float, ...]:
    """Return a command's efforts in the order of `joints`, or raise if it lacks one."""
    given = dict(zip(command.name, command.effort, strict=False))
    efforts = tuple(given.get(joint, math.nan) for joint in joints)
    if len(command.name) != len(command.effort) or not all(map(math.isfinite, efforts)):
        raise RenoError(f"it needs a finite effort for each of {', '.join(joints)}")
    return efforts


def stamp_at(seconds: float) -> Time:
    """Return a time as a header's stamp."""
    return Time(sec=int(seconds), nanosec=int(seconds % 1 * 1e9))
