"""Reads a URDF, and keeps what moves and weighs: no meshes, materials or plugins."""

import math
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from reno_ros.errors import RenoError
from reno_ros.files import PathLike

MAX_URDF_BYTES = 16 * 2**20
MAX_LINKS = 1000

_MOVING = ("revolute", "continuous", "prismatic")
# A floating or planar joint has no entry in `joint_states`.
_HELD = ("fixed", "floating", "planar")
_INERTIAS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_LIMITS = ("lower", "upper", "effort", "velocity")

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Link:
    """`origin` is the centre of mass's xyz and rpy, and `inertia` has the URDF's six entries."""

    mass: float = 0.0
    origin: Numbers = (0.0,) * 6
    inertia: Numbers = (0.0,) * 6


@dataclass(frozen=True)
class Joint:
    """`kind` is revolute, prismatic or fixed. `mimic` is the leader, a multiplier and an offset.

    `limits` are the lower and upper position, the effort and the velocity, and 0 where not given.
    """

    name: str
    kind: str
    parent: str
    child: str
    origin: Numbers
    axis: Numbers
    mimic: tuple[str, float, float] | None
    limits: Numbers


class RobotDescription:
    """A checked tree of `links` and `joints`, each by name and in the file's order."""

    def __init__(self, urdf: PathLike) -> None:
        """Read a URDF's text, or the file at a path."""
        robot = _parsed(urdf)
        self.name = robot.get("name", "robot")
        links, joints = robot.findall("link"), robot.findall("joint")
        if not 0 < len(links) <= MAX_LINKS:
            raise RenoError(f"the URDF must have 1 to {MAX_LINKS} links, not {len(links)}")
        self.links = {link.get("name", ""): _link(link) for link in links}
        self.joints = {joint.get("name", ""): _joint(joint) for joint in joints}
        if len(self.links) + len(self.joints) < len(links) + len(joints) or "" in self.links:
            raise RenoError("each link and each joint of the URDF must have a name of its own")
        self._above = {joint.child: joint for joint in self.joints.values()}
        self.root = self._checked_root()

    @property
    def driven(self) -> list[str]:
        """The joints that move and mimic no other."""
        return [name for name, j in self.joints.items() if j.kind != "fixed" and not j.mimic]

    def chain(self, link: str) -> list[Joint]:
        """List the joints from the root to a link, without the fixed ones."""
        return [joint for joint in self.path(link) if joint.kind != "fixed"]

    def path(self, link: str) -> list[Joint]:
        """List all the joints from the root to a link."""
        joints: list[Joint] = []
        while link in self._above and len(joints) <= len(self.joints):
            joints.append(self._above[link])
            link = joints[-1].parent
        return joints[::-1]

    def text(self, moving: Collection[str] | None = None) -> str:
        """Write the URDF again. With `moving`, only those joints move, and none is a mimic."""
        robot = Element("robot", name=self.name)
        for name, link in self.links.items():
            inertial = SubElement(SubElement(robot, "link", name=name), "inertial")
            _add_origin(inertial, link.origin)
            SubElement(inertial, "mass", value=repr(link.mass))
            entries = zip(_INERTIAS, map(repr, link.inertia), strict=True)
            SubElement(inertial, "inertia", dict(entries))
        for name, joint in self.joints.items():
            kind = joint.kind if moving is None or name in moving else "fixed"
            element = SubElement(robot, "joint", name=name, type=kind)
            SubElement(element, "parent", link=joint.parent)
            SubElement(element, "child", link=joint.child)
            _add_origin(element, joint.origin)
            if kind != "fixed":
                SubElement(element, "axis", xyz=_spaced(joint.axis))
                SubElement(
                    element, "limit", dict(zip(_LIMITS, map(repr, joint.limits), strict=True))
                )
            if joint.mimic and moving is None:
                leader, multiplier, offset = map(str, joint.mimic)
                SubElement(element, "mimic", joint=leader, multiplier=multiplier, offset=offset)
        return ElementTree.tostring(robot, encoding="unicode")

    def _checked_root(self) -> str:
        for joint in self.joints.values():
            for link in {joint.parent, joint.child} - self.links.keys():
                raise RenoError(f"the URDF's joint {joint.name!r} names a missing link, {link!r}")
        roots = [link for link in self.links if link not in self._above]
        if len(roots) > 1:
            raise RenoError(f"the URDF has more than one root link: {', '.join(roots[:8])}")
        if len(self._above) < len(self.joints) or any(
            len(self.path(link)) > len(self.joints) for link in self.links
        ):
            raise RenoError("the URDF's links must form a tree, but some joints close a loop")
        return roots[0]


def _parsed(urdf: PathLike) -> Element:
    text: str | bytes = os.fspath(urdf)
    source = "the URDF"
    if "<" not in os.fspath(urdf):
        source = os.fspath(urdf)[:300]
        try:
            with Path(urdf).expanduser().open("rb") as file:
                text = file.read(MAX_URDF_BYTES + 1)
        except OSError as error:
            raise RenoError(f"cannot read the URDF {source}: {error.strerror}") from error
    if len(text) > MAX_URDF_BYTES:
        raise RenoError(f"{source} is over the limit of {MAX_URDF_BYTES >> 20} MiB for a URDF")
    xacro = f"{source} is a xacro file: run `xacro FILE > robot.urdf`, and give the result"
    try:
        robot = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        is_xacro = "<xacro:" in str(text)
        raise RenoError(xacro if is_xacro else f"{source} is not XML: {error}") from error
    if robot.tag != "robot":
        raise RenoError(f"{source} is not a URDF: its root is <{robot.tag:.80}>, not <robot>")
    # A URDF that xacro made may keep the namespace, and expressions in a plugin's settings.
    parts = (part for top in robot if top.tag in ("link", "joint") for part in top.iter())
    if any("xacro" in top.tag for top in robot) or any(
        "xacro" in part.tag or any("${" in v for k, v in part.attrib.items() if k != "filename")
        for part in parts
    ):
        raise RenoError(xacro)
    return robot


def _link(link: Element) -> Link:
    inertial = link.find("inertial")
    if inertial is None:
        return Link()
    (mass,) = _numbers(link, "inertial/mass", "value", (0.0,))
    if mass < 0:
        raise RenoError(f"the URDF's link {link.get('name')!r} has a negative mass")
    inertia = (_numbers(link, "inertial/inertia", key, (0.0,))[0] for key in _INERTIAS)
    return Link(mass, _origin(link, "inertial/origin"), tuple(inertia))


def _joint(joint: Element) -> Joint:
    name, kind = joint.get("name", ""), joint.get("type", "")
    if kind not in _MOVING + _HELD:
        raise RenoError(f"the URDF's joint {name!r} has the unknown type {kind!r:.80}")
    axis = _numbers(joint, "axis", "xyz", (1.0, 0.0, 0.0)) if kind in _MOVING else (1.0, 0.0, 0.0)
    if not any(axis):
        raise RenoError(f"the URDF's joint {name!r} has an axis of length 0")
    mimic = None
    if kind in _MOVING and joint.find("mimic") is not None:
        mimic = (
            _attribute(joint, "mimic", "joint"),
            _numbers(joint, "mimic", "multiplier", (1.0,))[0],
            _numbers(joint, "mimic", "offset", (0.0,))[0],
        )
    return Joint(
        name,
        "fixed" if kind in _HELD else kind.replace("continuous", "revolute"),
        _attribute(joint, "parent", "link"),
        _attribute(joint, "child", "link"),
        _origin(joint, "origin"),
        axis,
        mimic,
        tuple(_limit(joint, key) for key in _LIMITS),
    )


def _limit(joint: Element, key: str) -> float:
    """Identification needs no limits, so one that cannot be read is no reason to refuse a URDF."""
    try:
        is_free = joint.get("type") == "continuous" and key in ("lower", "upper")
        value = 0.0 if is_free else float(_attribute(joint, "limit", key))
    except ValueError:
        return 0.0
    return value if math.isfinite(value) and (value > 0 or key in ("lower", "upper")) else 0.0


def _attribute(owner: Element, path: str, key: str) -> str:
    element = owner.find(path)
    return "" if element is None else element.get(key, "")


def _numbers(owner: Element, path: str, key: str, default: Numbers) -> Numbers:
    text = _attribute(owner, path, key)
    try:
        numbers = tuple(map(float, text.split())) or default
    except ValueError:
        numbers = ()
    if len(numbers) != len(default) or not math.hypot(*numbers) < 1e9:
        raise RenoError(
            f"in the URDF's {owner.tag} {owner.get('name')!r}, {key} of <{path}> must be "
            f"{len(default)} number(s), not {text!r:.80}"
        )
    return numbers


def _origin(owner: Element, path: str) -> Numbers:
    return _numbers(owner, path, "xyz", (0.0,) * 3) + _numbers(owner, path, "rpy", (0.0,) * 3)


def _add_origin(owner: Element, origin: Numbers) -> None:
    SubElement(owner, "origin", xyz=_spaced(origin[:3]), rpy=_spaced(origin[3:]))


def _spaced(numbers: Numbers) -> str:
    return " ".join(map(repr, numbers))
