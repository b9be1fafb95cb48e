"""Publishes each tip's contact and force: all on `~/contacts`, and each on `~/TIP/wrench`."""

import re
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.node import Node

from reno_interfaces import msg
from reno_ros.body.readings import AT_TIP, TipReadings, unseen_direction
from reno_ros.nodes.markers import MarkerPublisher
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.switched.model.switched_model import SwitchedModel

if TYPE_CHECKING:
    from reno_ros.body.robot import Robot


def wrench_topic(tip: str) -> str:
    """Return a tip's topic. A link's name may hold characters that a topic's may not."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", tip).strip("_")
    return f"~/{name if name[:1].isalpha() else 'tip_' + name}/wrench"


class ContactPublisher:
    """Messages are slow to make, so each is kept and filled again."""

    def __init__(self, node: Node, robot: "Robot") -> None:
        self._node, self._robot = node, robot
        self._all = node.create_publisher(msg.Contacts, "~/contacts", QUEUE_DEPTH)
        self._each = [
            node.create_publisher(WrenchStamped, wrench_topic(tip), QUEUE_DEPTH)
            for tip in robot.tips
        ]
        self._message = msg.Contacts(tips=[msg.TipContact(tip=tip) for tip in robot.tips])
        self._message.header.frame_id = robot.description.root
        self._wrenches = [WrenchStamped() for _ in robot.tips]
        for wrench, tip in zip(self._wrenches, robot.tips, strict=True):
            wrench.header.frame_id = tip
        self._markers = MarkerPublisher(node, robot)
        self._blank = TipReadings.blank(1, len(robot.tips), len(robot.joints))

    def publish(
        self, answer: msg.Mode, found: TipReadings | None, model: SwitchedModel | None
    ) -> None:
        """Publish one row of readings, with the stamp and the validity of its answer."""
        if found and model and model.body:
            self._markers.publish(found, model.body.surfaces, answer.valid)
        found = found or self._blank
        if self._all.get_subscription_count():
            self._fill(answer, found)
            self._all.publish(self._message)
        # A wrench has no way to say that it is in doubt, so then none is sent.
        for tip, publisher in enumerate(self._each if answer.valid else ()):
            if publisher.get_subscription_count():
                assert model is not None and model.body is not None
                axes, points = found.poses[0, tip, :3, :3], model.body.tool_points
                force, torque = found.forces[0, tip] @ axes, found.torques[0, tip] @ axes
                if not np.isnan(force[0]):
                    message, wrench = self._wrenches[tip], self._wrenches[tip].wrench
                    torque += 0.0 if points is None else np.cross(points[tip], force)
                    wrench.force.x, wrench.force.y, wrench.force.z = force.tolist()
                    wrench.torque.x, wrench.torque.y, wrench.torque.z = torque.tolist()
                    message.header.stamp = answer.header.stamp
                    publisher.publish(message)

    def close(self) -> None:
        """Withdraw the topics."""
        for publisher in (self._all, self._markers.publisher, *self._each):
            self._node.destroy_publisher(publisher)

    def _fill(self, answer: msg.Mode, found: TipReadings) -> None:
        message, first_surface = self._message, 1 << len(self._each)
        message.header.stamp, message.revision = answer.header.stamp, answer.revision
        message.valid, message.status = answer.valid, answer.status
        columns = found.chances[0], found.places[0], found.surfaces[0], found.loads[0, :, 0]
        rows = zip(
            message.tips, self._robot.limbs, *(each.tolist() for each in columns), strict=True
        )
        for tip, (own, limb, chance, place, surface, load) in enumerate(rows):
            own.contact, own.probability, own.payload = (
                int(chance > 0.5),
                max(chance, 1 - chance),
                load,
            )
            own.link = "" if chance <= 0.5 else limb.tip if place == AT_TIP else limb.links[place]
            own.surface_mode = surface + first_surface if surface >= 0 else -1
            covariance = found.covariances[0, tip]
            own.force[:], own.covariance[:] = found.forces[0, tip], covariance.ravel()
            own.unseen[:] = unseen_direction(covariance, limb.force)
