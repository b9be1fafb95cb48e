"""Guesses an arm's tool or a quadruped's feet."""

import re

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.physics.urdf.description import UrdfTree

_GRIPPER = re.compile("finger|gripper|knuckle|jaw", re.IGNORECASE)
_TIP = re.compile("tool0|tcp|eef|end_effector|foot", re.IGNORECASE)


def guess_tips(description: UrdfTree) -> tuple[str, ...]:
    """Return the ends of four legs if there are so many, or else the end of the longest limb."""
    limbs: dict[str, list[str]] = {}
    for link in description.links:
        chain = description.chain(link)
        if chain and not any(_GRIPPER.search(joint.name) for joint in chain):
            limbs.setdefault(chain[0].name, []).append(link)
    if not limbs:
        raise RenoError("the URDF has no limb that moves")

    def rank(link: str) -> tuple[int, bool, float]:
        path = description.path(link)
        length = sum(float(np.linalg.norm(joint.origin[:3, 3])) for joint in path)
        return len(description.chain(link)), bool(_TIP.search(link)), length

    ends = [max(links, key=rank) for links in limbs.values()]
    feet = [link for link in description.links if link in ends and rank(link)[0] == 3]
    return tuple(feet) if len(feet) == 4 else (max(ends, key=rank),)
