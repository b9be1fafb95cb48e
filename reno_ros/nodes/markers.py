"""Shows tips, forces and surfaces in RViz or Foxglove, on `~/markers`."""

import time
from typing import TYPE_CHECKING

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Quaternion, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from reno_ros.arrays import Floats
from reno_ros.body.readings import TipReadings
from reno_ros.body.surface import Surface

if TYPE_CHECKING:
    from reno_ros.body.robot import Limb, Robot

# A viewer needs no more pictures than this, in seconds. A picture that is not renewed vanishes.
_PERIOD, _LIFETIME = 0.05, Duration(nanosec=500_000_000)
# Sizes, as shares of the limb's reach: a tip's ball, a surface's disc, and the limb's usual force.
_BALL, _DISC, _ARROW = 0.04, 0.5, 0.5
_FREE, _TOUCHING, _DOUBTFUL = (0.2, 0.7, 0.3, 1.0), (0.9, 0.2, 0.1, 1.0), (0.6, 0.6, 0.6, 0.6)
_SURFACE = (0.2, 0.5, 0.9, 0.4)


class MarkerPublisher:
    """It costs nothing while nobody listens."""

    def __init__(self, node: Node, robot: "Robot") -> None:
        self._robot, self._due = robot, 0.0
        self.publisher = node.create_publisher(MarkerArray, "~/markers", 1)

    def publish(self, found: TipReadings, surfaces: tuple[Surface, ...], is_valid: bool) -> None:
        """Draw one row of readings, if a picture is due. A doubtful tip is grey, with no force."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + _PERIOD
        if not self.publisher.get_subscription_count():
            return
        markers, limbs = [Marker(action=Marker.DELETEALL)], self._robot.limbs
        for tip, limb in enumerate(limbs):
            markers += _tip(tip, limb, found, is_valid)
        reaches = {limb.tip: limb.reach for limb in limbs}
        markers += [_disc(k, own, reaches[own.tip]) for k, own in enumerate(surfaces) if own.active]
        # With no stamp, a viewer draws it at once, whichever clock the robot is on.
        for marker in markers:
            marker.header.frame_id = self._robot.description.root
        self.publisher.publish(MarkerArray(markers=markers))


def _tip(number: int, limb: "Limb", found: TipReadings, is_valid: bool) -> list[Marker]:
    point, force = found.poses[0, number, :3, 3], found.forces[0, number]
    size, is_touching = _BALL * limb.reach, found.contacts[0, number]
    colour = (_TOUCHING if is_touching else _FREE) if is_valid else _DOUBTFUL
    markers = [_marker("contacts", number, Marker.SPHERE, point, (size, size, size), colour)]
    if is_valid and (newtons := float(np.linalg.norm(force))) > 0:
        arrow = _marker("forces", number, Marker.ARROW, point, (size / 3, size * 0.7, 0.0), colour)
        end = force * _ARROW * limb.reach / limb.force
        arrow.points = [Point(), _point(end)]
        beyond = point + end + size * force / newtons
        label = _marker("labels", number, Marker.TEXT_VIEW_FACING, beyond, (0, 0, size), colour)
        label.text = f"{newtons:.0f}N"
        markers += [arrow, label]
    return markers


def _disc(number: int, surface: Surface, reach: float) -> Marker:
    scale = _DISC * reach, _DISC * reach, 1e-3 * reach
    disc = _marker("surfaces", number, Marker.CYLINDER, surface.point, scale, _SURFACE)
    # The shortest turn from the z axis to the normal, or to its opposite: a disc has two sides.
    x, y, z = surface.normal * np.copysign(1, surface.normal[2])
    x, y, w = (np.array([-y, x, 1 + z]) / np.sqrt(2 + 2 * z)).tolist()
    disc.pose.orientation = Quaternion(x=x, y=y, w=w)
    return disc


def _marker(
    group: str,
    number: int,
    shape: int,
    place: Floats,
    scale: tuple[float, float, float],
    colour: tuple[float, float, float, float],
) -> Marker:
    marker = Marker(ns=group, id=number, type=shape, lifetime=_LIFETIME)
    marker.pose.position = _point(place)
    marker.scale = Vector3(**dict(zip("xyz", map(float, scale), strict=True)))
    marker.color = ColorRGBA(**dict(zip("rgba", colour, strict=True)))
    return marker


def _point(place: Floats) -> Point:
    x, y, z = place.tolist()
    return Point(x=x, y=y, z=z)
