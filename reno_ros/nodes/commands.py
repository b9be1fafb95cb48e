"""Joint commands as the standard messages that carry them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError

TOPIC = "joint_commands"
# Only the newest command is of use, and a lost one must not be sent again.
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
TYPES = {kind.__name__: kind for kind in (JointState, Float64MultiArray, JointTrajectory)}


@dataclass(frozen=True)
class CommandFormat:
    """How a command, in the order of `joints`, is written as a message."""

    command_type: str
    command_interface: str
    joints: Sequence[str]

    def __post_init__(self) -> None:
        if self.command_type == "JointTrajectory" and self.command_interface != "position":
            raise RenoError("command_type JointTrajectory needs the command_interface position")

    @property
    def message_type(self) -> Any:
        """The class of the messages."""
        return TYPES[self.command_type]

    def message(self, command: Floats, period: float, answered: float | None = None) -> Any:
        """Write a command that lasts for `period`, and answers the sample at a time or none."""
        if self.command_type == "Float64MultiArray":
            return Float64MultiArray(data=command.tolist())
        if self.command_type == "JointState":
            return self.joint_state(command, answered)
        # With no stamp it starts on arrival. A last point with a velocity could be rejected.
        ahead = Duration(sec=int(period), nanosec=int(period % 1 * 1e9))
        point = JointTrajectoryPoint(positions=command.tolist(), time_from_start=ahead)
        return JointTrajectory(joint_names=self.joints, points=[point])

    def joint_state(self, command: Floats, answered: float | None) -> JointState:
        """Write a command into the field that is named as its interface."""
        message = JointState(name=self.joints, **{self.command_interface: command.tolist()})
        if answered is not None:
            message.header.stamp = stamp_at(answered)
        return message


def ramp(last: Floats, end: Floats, reach: Floats) -> list[Floats]:
    """Return the commands after `last`, up to `end`, that each change by at most `reach`."""
    steps = max(1, math.ceil((np.abs(end - last) / reach).max()))
    return list(np.linspace(last, end, steps + 1)[1:])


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
