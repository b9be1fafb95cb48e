"""The topics that `sim_robot` has for a robot with a URDF: its description, and its IMU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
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
    """A `UrdfSimulation` on a node. A reading's contact has a bit a tip, in the URDF's order."""

    def __init__(
        self, node: Node, urdf: str, tips: Sequence[str], scenario: Scenario, seed: int
    ) -> None:
        self._simulation = simulation = UrdfSimulation(urdf, tips, scenario, seed)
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

    def close(self) -> None:
        """Remove the topics."""
        for publisher in filter(None, (self._description, self._imu)):
            self._node.destroy_publisher(publisher)

    def step(self) -> Reading:
        """Run one period under the robot's own controller."""
        return self._reading(self._simulation.step())

    def obey(self, efforts: Floats | None) -> Reading:
        """Run one period under these efforts. With none, hold the pose."""
        simulation = self._simulation
        return self._reading(simulation.hold() if efforts is None else simulation.step(efforts))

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
        self._imu_values = reading.imu.tolist()
        contact = sum(bit for bit, on in zip(self._bits, reading.contacts, strict=True) if on)
        return Reading(reading.positions, reading.velocities, reading.efforts, contact)
