"""Reads a URDF's links and joints. Visuals and collisions are left out, so no mesh is needed."""

import math
from dataclasses import dataclass
from importlib.resources import files
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError, unknown_name

OWN_ROBOTS = ("arm", "quadruped")
_MOVING = ("revolute", "continuous", "prismatic")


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


class Description:
    """A URDF's tree. `links` and `joints` keep the file's order, and `joints` goes by child."""

    def __init__(self, urdf: str) -> None:
        try:
            robot = ElementTree.fromstring(urdf.strip())
        except ElementTree.ParseError as error:
            raise RenoError(f"the URDF is not XML: {error}") from error
        if any("xacro" in element.tag for element in robot.iter()):
            raise RenoError("this is a xacro file: run `xacro` on it first")
        try:
            self.links = {link.attrib["name"]: _inertial(link) for link in robot.findall("link")}
            self.joints = {joint.child: joint for joint in map(_joint, robot.findall("joint"))}
        except (KeyError, ValueError) as error:
            raise RenoError(f"the URDF has a missing or malformed value: {error}") from error
        for joint in self.joints.values():
            for link in (joint.parent, joint.child):
                if link not in self.links:
                    raise unknown_name("link", link, self.links)
        roots = [link for link in self.links if link not in self.joints]
        if len(roots) != 1:
            raise RenoError(f"a URDF must have one root link, and this has {len(roots)}")
        self.root = roots[0]

    def path(self, link: str) -> list[UrdfJoint]:
        """Return all joints from the root to a link."""
        if link not in self.links:
            raise unknown_name("link", link, self.links)
        joints: list[UrdfJoint] = []
        while link != self.root:
            if len(joints) > len(self.joints):
                raise RenoError(f"the URDF's joints form a loop through {link}")
            joints.append(self.joints[link])
            link = joints[-1].parent
        return joints[::-1]

    def chain(self, link: str) -> list[UrdfJoint]:
        """Return the joints that move a link, from the root on."""
        return [joint for joint in self.path(link) if joint.moves]


def _vector(element: ElementTree.Element | None, key: str, default: str = "0 0 0") -> Floats:
    text = default if element is None else element.get(key, default)
    vector = np.array(text.split(), dtype=float)
    if vector.shape != (3,) or not np.isfinite(vector).all():
        raise ValueError(f'{key}="{text}"')
    return vector


def _origin(element: ElementTree.Element) -> Floats:
    origin, pose = element.find("origin"), np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", _vector(origin, "rpy")).as_matrix()
    pose[:3, 3] = _vector(origin, "xyz")
    return pose


def _attributes(element: ElementTree.Element, tag: str) -> dict[str, str]:
    child = element.find(tag)
    return {} if child is None else child.attrib


def _inertial(link: ElementTree.Element) -> Inertial:
    inertial = link.find("inertial")
    if inertial is None:
        return Inertial(0.0, np.zeros(3), np.zeros((3, 3)))
    given = _attributes(inertial, "inertia")
    inertia = [[float(given.get(f"i{min(a, b)}{max(a, b)}", 0)) for a in "xyz"] for b in "xyz"]
    mass = float(_attributes(inertial, "mass").get("value", 0))
    if not 0 <= mass < math.inf:
        raise ValueError(f"a mass of {mass}")
    return Inertial(mass, np.zeros(3), np.array(inertia)).moved(_origin(inertial))


def _joint(joint: ElementTree.Element) -> UrdfJoint:
    kind, limit = joint.attrib["type"], _attributes(joint, "limit")
    lower, upper = float(limit.get("lower", 0)), float(limit.get("upper", 0))
    if kind == "continuous" or lower >= upper:
        lower, upper = -math.inf, math.inf
    axis = _vector(joint.find("axis"), "xyz", "1 0 0")
    return UrdfJoint(
        name=joint.attrib["name"],
        parent=_attributes(joint, "parent")["link"],
        child=_attributes(joint, "child")["link"],
        origin=_origin(joint),
        axis=axis,
        moves=kind in _MOVING and joint.find("mimic") is None and bool(axis.any()),
        slides=kind == "prismatic",
        lower=lower,
        upper=upper,
        effort=abs(float(limit.get("effort", 0))) or math.inf,
        speed=abs(float(limit.get("velocity", 0))) or math.inf,
    )
