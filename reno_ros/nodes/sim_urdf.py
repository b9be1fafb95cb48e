"""The topics that `sim_robot` has for a robot with a URDF: its description, IMU and true force."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import Imu
from std_msgs.msg import String

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.nodes.subscriptions import LATCHED, QUEUE_DEPTH
from reno_ros.physics.simulation import Reading
from reno_ros.physics.urdf import Scenario, UrdfSimulation
from reno_ros.physics.urdf.simulation import UrdfReading


def read_urdf(path: str) -> str:
    """Return a URDF file's text."""
    try:
        return Path(path).expanduser().read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise RenoError(f"urdf must be the path of a URDF file: {error}") from error


class UrdfRobot:
    """A `UrdfSimulation` on a node. A reading's contact has a bit a tip, in the URDF's order.

    If it `is_servoed`, its commands are positions.
    """

    def __init__(
        self,
        node: Node,
        urdf: str,
        tips: Sequence[str],
        scenario: Scenario,
        seed: int,
        is_servoed: bool,
    ) -> None:
        self._simulation = simulation = UrdfSimulation(urdf, tips, scenario, seed)
        if is_servoed and simulation.skeleton.is_legged:
            raise RenoError("only an arm takes position commands")
        self._obey = simulation.follow if is_servoed else simulation.step
        description = simulation.skeleton.description
        self.joints = simulation.joints
        self.tips = [link for link in description.links if link in simulation.tips]
        self._bits = [1 << self.tips.index(tip) for tip in simulation.tips]
        self._node, self._frame = node, description.root
        self._description = node.create_publisher(String, "robot_description", LATCHED)
        self._description.publish(String(data=urdf))
        self._imu: Any = None
        if simulation.has_imu:
            self._imu = node.create_publisher(Imu, "imu", QUEUE_DEPTH)
        self._imu_values: list[float] = []
        self._forces: Any = None
        if not simulation.skeleton.is_legged:
            self._forces = node.create_publisher(Vector3Stamped, "~/true_force", QUEUE_DEPTH)
        self._force = Vector3Stamped()
        self._force.header.frame_id = self._frame

    def close(self) -> None:
        """Remove the topics."""
        for publisher in filter(None, (self._description, self._imu, self._forces)):
            self._node.destroy_publisher(publisher)

    def step(self) -> Reading:
        """Run one period under the robot's own controller."""
        return self._reading(self._simulation.step())

    def obey(self, command: Floats | None, periods: int) -> Reading:
        """Run on under this command, and return the last reading. With none, hold the pose."""
        for _ in range(max(periods, 1)):
            reading = self._simulation.hold() if command is None else self._obey(command)
        return self._reading(reading)

    def publish_force(self, stamp: Time) -> None:
        """Send the last reading's force on an arm's tip, if anyone listens."""
        if self._forces and self._forces.get_subscription_count():
            self._force.header.stamp = stamp
            self._forces.publish(self._force)

    def imu_message(self, stamp: Time) -> Imu | None:
        """Return the IMU's part of the last reading, if the robot has one."""
        if not self._imu_values:
            return None
        message = Imu()
        message.header.stamp, message.header.frame_id = stamp, self._frame
        # This is how the message says that it has no orientation.
        message.orientation_covariance[0] = -1.0
        turn, force = message.angular_velocity, message.linear_acceleration
        turn.x, turn.y, turn.z, force.x, force.y, force.z = self._imu_values
        return message

    def publish_imu(self, message: Imu) -> None:
        """Send what `imu_message` gave."""
        self._imu.publish(message)

    def _reading(self, reading: UrdfReading) -> Reading:
        self._imu_values, force = reading.imu.tolist(), self._force.vector
        force.x, force.y, force.z = reading.forces[0].tolist()
        contact = sum(bit for bit, on in zip(self._bits, reading.contacts, strict=True) if on)
        return Reading(reading.positions, reading.velocities, reading.efforts, contact)
