"""Finds a robot's limbs, the link at the tip of each, and which of them are legs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from reno_ros.body.description import RobotDescription
from reno_ros.body.rigid_body import RigidBody

_GRIPPER = re.compile("finger|grip|jaw|knuckle|thumb", re.IGNORECASE)
_NO_LIMB = re.compile("head|neck|wheel|caster|camera|lidar|laser", re.IGNORECASE)
_SENSOR = re.compile("camera|optical|imu|lidar|laser|rotor", re.IGNORECASE)
# What makers call a tip, the most telling first.
_TIP_NAMES = ("tcp|grasp|tool_?cent", "tool", "foot|toe|sole", r"\bee\b|eef|end.?eff", "tip")
# Fingers branch off after at least this many joints, and have no more than that of their own.
_ARM_JOINTS = 4
# With its joints at 0, a leg hangs down by this share of its length, and as low as any other limb
# to within the second share.
_HANGING = 0.6
_AS_LOW = 0.25


def gripper_joints(description: RobotDescription) -> set[str]:
    """Return the joints that only open and close a hand. Their efforts say nothing of the arm."""
    chains = [[joint.name for joint in description.chain(link)] for link in description.links]
    found = set()
    for chain in {tuple(chain) for chain in chains if len(chain) >= _ARM_JOINTS}:
        stem = list(chain[:-1])
        beyond = [other[len(stem) :] for other in chains if other[: len(stem)] == stem]
        is_hand = (
            len(stem) >= _ARM_JOINTS
            and len({other[0] for other in beyond if other}) > 1
            and max(map(len, beyond)) <= len(stem)
        )
        if is_hand or _GRIPPER.search(chain[-1]):
            found |= {name for other in beyond if other[:1] == [chain[-1]] for name in other}
    return found


def moved_by(description: RobotDescription, link: str, joints: Collection[str]) -> list[str]:
    """List those of `joints` that move a link, from the root outward."""
    leaders = (joint.mimic[0] if joint.mimic else joint.name for joint in description.chain(link))
    return [name for name in dict.fromkeys(leaders) if name in joints]


def own_joints(description: RobotDescription, tips: Sequence[str], joints: Collection[str]) -> list:
    """For each tip, list the joints that move it and no other."""
    chains = [moved_by(description, tip, joints) for tip in tips]
    shares = Counter(name for chain in chains for name in chain)
    return [[name for name in chain if shares[name] == 1] for chain in chains]


def find_tips(description: RobotDescription, joints: Collection[str]) -> list[str]:
    """Return the tip of each limb that `joints` form, in the order of the URDF's links."""
    ends = [description.joints[name].child for name in joints]
    inner = {name for end in ends for name in moved_by(description, end, joints)[:-1]}
    ends = [description.joints[name].child for name in joints if name not in inner]
    chains = dict(zip(ends, own_joints(description, ends, joints), strict=True))
    limbs = [
        end
        for end, chain in chains.items()
        if len(chain) > 3 or (len(chain) > 1 and not _NO_LIMB.search(chain[-1] + end))
    ]
    body = RigidBody(description, list(joints))
    tips = {_tip_of(description, body, end) for end in limbs or ends}
    return [link for link in description.links if link in tips]


def leg_joints(description: RobotDescription) -> set[str]:
    """Return the joints of the legs that a robot stands on, or none if it is fixed in place."""
    joints = set(description.driven) - gripper_joints(description)
    tips, body = find_tips(description, joints), RigidBody(description, list(joints))
    heights, lengths, hanging = [], [], []
    chains = own_joints(description, tips, joints)
    for tip, chain in zip(tips, chains, strict=True):
        links = [*(description.joints[name].child for name in chain), tip]
        points = np.array([body.pose_at_zero(link)[:3, 3] for link in links])
        heights.append(points[-1, 2])
        lengths.append(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
        hanging.append(points[0, 2] - points[-1, 2] > _HANGING * lengths[-1])
    legs = [
        chain
        for chain, height, length, hangs in zip(chains, heights, lengths, hanging, strict=True)
        if hangs and height < min(heights) + _AS_LOW * length
    ]
    is_fixed = description.root == "world" or len(legs) < 2
    return set() if is_fixed else {name for leg in legs for name in leg}


def _tip_of(description: RobotDescription, body: RigidBody, end: str) -> str:
    """Choose by name among the links that move with `end`, or else take the farthest."""
    origin, depth = body.pose_at_zero(end)[:3, 3], len(description.path(end))

    def rank(link: str) -> tuple[bool, bool, int, float, int]:
        path = description.path(link)
        words = link.lower().replace("_", " ") + " " + link.lower()
        named = (i for i, name in enumerate(_TIP_NAMES) if re.search(name, words))
        return (
            any(joint.kind != "fixed" for joint in path[depth:]),
            bool(_SENSOR.search(link)),
            next(named, len(_TIP_NAMES)),
            -round(float(np.linalg.norm(body.pose_at_zero(link)[:3, 3] - origin)), 6),
            -len(path),
        )

    carried = (link for link in description.links if end in _links_to(description, link))
    return min(carried, key=rank)


def _links_to(description: RobotDescription, link: str) -> list[str]:
    return [joint.child for joint in description.path(link)]
