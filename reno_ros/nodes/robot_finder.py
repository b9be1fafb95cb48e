"""Finds a robot's URDF, joints and IMU on the graph."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rclpy.node import Node
from std_msgs.msg import String

from reno_ros.body.description import RobotDescription
from reno_ros.body.settings import BodySettings
from reno_ros.errors import RenoError
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.signals.channels import Channels, select
from reno_ros.signals.stream import Catalogue

if TYPE_CHECKING:
    from reno_ros.body.layout import BodyLayout

JOINTS = "joint_states/*/position"
# An IMU that is on the graph is waited for this many seconds.
_IMU_SECONDS = 1.0


class RobotFinder:
    """Chooses a feed's channels by a URDF: a file, or else the topic `robot_description`.

    `state` and `input` narrow the choice. `layout` is the last that was chosen.
    """

    def __init__(
        self,
        node: Node,
        urdf: str,
        state: Sequence[str],
        input: Sequence[str],
        settings: BodySettings,
    ) -> None:
        self._node, self._patterns, self._settings = node, (state, input), settings
        self._description = RobotDescription(urdf) if urdf else None
        self._fault = "state is empty, and no robot_description has come: publish one, or set urdf"
        self._subscription = None
        if not urdf:
            self._subscription = node.create_subscription(
                String, "robot_description", self._take, LATCHED
            )
        self._imu_since: float | None = None
        self.layout: BodyLayout | None = None
        self.imu_patterns: list[str] = []

    @property
    def waiting_for(self) -> list[str]:
        """Says why there is no URDF yet."""
        return [] if self._description else [self._fault]

    def choose(self, catalogue: Catalogue) -> Channels:
        """Return the channels, or raise a `RenoError` that says what is missing."""
        from reno_ros.body.layout import find_layout

        if self._description is None:
            raise RenoError(self._fault)
        settings = self._settings
        select(self._patterns[0] or [JOINTS], catalogue.filled)
        layout = find_layout(
            self._description, catalogue.filled, settings.tips, settings.base, *self._patterns
        )
        if layout.robot.is_floating and not layout.has_imu and (topic := self._imu_topic()):
            self.imu_patterns = [f"{topic}/angular_velocity/x"]
            self._imu_since = self._imu_since or time.monotonic()
            if time.monotonic() - self._imu_since < _IMU_SECONDS:
                raise RenoError(f"waiting for the IMU on {topic}")
        self.layout = layout
        return layout.channels

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def _take(self, message: String) -> None:
        try:
            # Text with no tag would be taken for a path.
            if "<" not in message.data:
                raise RenoError("it is not XML")
            self._description = RobotDescription(message.data)
        except RenoError as error:
            self._fault = f"robot_description cannot be used: {error}"

    def _imu_topic(self) -> str:
        root = self._node.get_namespace().rstrip("/") + "/"
        topics = [
            topic.removeprefix(root)
            for topic, types in self._node.get_topic_names_and_types()
            if topic.startswith(root) and "sensor_msgs/msg/Imu" in types and "camera" not in topic
        ]
        return min(topics, key=lambda topic: (len(topic), topic), default="")
