"""A URDF's links and joints, as the matrices that the simulator computes with."""

import math
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from scipy.spatial.transform import Rotation

from reno_ros.arrays import Floats
from reno_ros.body.description import Joint, Link, Numbers, RobotDescription
from reno_ros.errors import unknown_name

OWN_ROBOTS = ("arm", "quadruped")


def own_urdf(name: str) -> str:
    """Return the text of this package's `arm` or `quadruped`."""
    if name not in OWN_ROBOTS:
        raise unknown_name("robot", name, OWN_ROBOTS)
    return (files("reno_ros.physics.urdf") / f"{name}.urdf").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Inertial:
    """A mass in kg, its centre, and the (3, 3) inertia about that centre."""

    mass: float
    centre: Floats
    inertia: Floats

    def moved(self, pose: Floats) -> "Inertial":
        """Express it in the frame in which its own has this (4, 4) pose."""
        turn = pose[:3, :3]
        return Inertial(self.mass, turn @ self.centre + pose[:3, 3], turn @ self.inertia @ turn.T)


@dataclass(frozen=True)
class UrdfJoint:
    """A joint. A mimic joint does not `move`, and a limit that is not given is infinite."""

    name: str
    parent: str
    child: str
    origin: Floats
    axis: Floats
    moves: bool
    slides: bool
    lower: float
    upper: float
    effort: float
    speed: float


class UrdfTree:
    """A URDF's tree. `links` and `joints` keep the file's order, and `joints` goes by child."""

    def __init__(self, urdf: str) -> None:
        self._read = read = RobotDescription(urdf)
        self.root, self.links = (
            read.root,
            {name: _inertial(link) for name, link in read.links.items()},
        )
        self.joints = {joint.child: _joint(joint) for joint in read.joints.values()}

    def path(self, link: str) -> list[UrdfJoint]:
        """Return all joints from the root to a link."""
        if link not in self.links:
            raise unknown_name("link", link, self.links)
        return [self.joints[joint.child] for joint in self._read.path(link)]

    def chain(self, link: str) -> list[UrdfJoint]:
        """Return the joints that move a link, from the root on."""
        return [joint for joint in self.path(link) if joint.moves]


def _pose(origin: Numbers) -> Floats:
    pose = np.eye(4)
    pose[:3, 3], pose[:3, :3] = origin[:3], Rotation.from_euler("xyz", origin[3:]).as_matrix()
    return pose


def _inertial(link: Link) -> Inertial:
    inertia = np.array(link.inertia)[[[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
    return Inertial(link.mass, np.zeros(3), inertia).moved(_pose(link.origin))


def _joint(joint: Joint) -> UrdfJoint:
    lower, upper, effort, speed = joint.limits
    if lower >= upper:
        lower, upper = -math.inf, math.inf
    return UrdfJoint(
        name=joint.name,
        parent=joint.parent,
        child=joint.child,
        origin=_pose(joint.origin),
        axis=np.array(joint.axis),
        moves=joint.kind != "fixed" and not joint.mimic,
        slides=joint.kind == "prismatic",
        lower=lower,
        upper=upper,
        effort=abs(effort) or math.inf,
        speed=abs(speed) or math.inf,
    )
