"""A URDF cut down to the joints that move its tips, and the sizes that all else is scaled by."""

from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.urdf.description import UrdfTree
from reno_ros.physics.urdf.tips import guess_tips

GRAVITY = 9.81
# An arm that moves 17 kg, as a UR5 does, presses with up to 60 N. Strength goes with area.
_USUAL_MASS, _USUAL_FORCE = 17.0, 60.0
# A wrist carries little, but its drive is still about this share of the largest.
_SMALLEST_DRIVE = 0.12


class Skeleton:
    """An arm with one tip, or a quadruped with four. Joints that move no tip are fixed at 0.

    Body 0 is the root, and body i + 1 is what `joints[i]` moves. `limbs` has each tip's joints.
    `force` is a firm contact's size in N, and `length` a limb's in m. `loads` is the size of each
    joint's drive: the effort that holds the stretched limb against gravity and that force.
    """

    def __init__(self, urdf: str, tips: Sequence[str] = ()) -> None:
        self.description = description = UrdfTree(urdf)
        self.tips = tuple(tips) or guess_tips(description)
        chains = [description.chain(tip) for tip in self.tips]
        self.is_legged = len(chains) == 4
        self.joints = [joint for chain in chains for joint in chain]
        self._bodies = {joint.child: i for i, joint in enumerate(self.joints, start=1)}
        self._check([len(chain) for chain in chains])
        self.limbs = np.arange(len(self.joints)).reshape(len(chains), -1)
        self.lower = np.array([joint.lower for joint in self.joints])
        self.upper = np.array([joint.upper for joint in self.joints])
        masses = np.zeros(1 + len(self.joints))
        for link, inertial in description.links.items():
            masses[self.place(link)[0]] += inertial.mass
        if masses[1:].sum() < 1e-3:
            raise RenoError("the URDF's moving links have no mass: it needs <inertial> elements")
        self.mass = float(masses.sum())
        pressing = _USUAL_FORCE * float(masses[1:].sum() / _USUAL_MASS) ** (2 / 3)
        self.force = GRAVITY * self.mass / 2 if self.is_legged else pressing
        self.length, self.loads = self._sizes(masses[1:])

    def place(self, link: str) -> tuple[int, Floats]:
        """Return the body that a link is part of, and the link's (4, 4) pose on it."""
        body, pose = 0, np.eye(4)
        for joint in self.description.path(link):
            if joint.child in self._bodies:
                body, pose = self._bodies[joint.child], np.eye(4)
            else:
                pose = pose @ joint.origin
        return body, pose

    def mount(self, index: int) -> tuple[int, Floats]:
        """Return the body that a joint is mounted on, and the joint's pose on it."""
        body, pose = self.place(self.joints[index].parent)
        return body, pose @ self.joints[index].origin

    def _check(self, counts: list[int]) -> None:
        if len(counts) not in (1, 4):
            raise RenoError(f"give one tip for an arm or four for a quadruped, not {len(counts)}")
        if len(self._bodies) < len(self.joints):
            raise RenoError("a quadruped's tips must be on four legs that share no joint")
        for tip, count in zip(self.tips, counts, strict=True):
            if count < 3 or (self.is_legged and count > 3):
                raise RenoError(
                    f"{count} joints move {tip}, but an arm needs at least 3, and a leg exactly 3"
                )

    def _sizes(self, masses: Floats) -> tuple[float, Floats]:
        loads, length = np.zeros(len(self.joints)), 0.0
        for tip, limb in zip(self.tips, self.limbs, strict=True):
            ends = [self.mount(i)[1] for i in limb[1:]] + [self.place(tip)[1]]
            spans = np.array([np.linalg.norm(end[:3, 3]) for end in ends])
            length = max(length, float(spans[1:].sum()))
            for first, index in enumerate(limb):
                weights, reaches = GRAVITY * masses[limb[first:]], np.cumsum(spans[first:])
                if self.joints[index].slides:
                    loads[index] = weights.sum() + self.force
                else:
                    levers = reaches - spans[first:] / 2
                    loads[index] = weights @ levers + self.force * reaches[-1]
        if length < 1e-3:
            raise RenoError(f"the limb of {self.tips[0]} has no length")
        return length, np.maximum(loads, _SMALLEST_DRIVE * loads.max())
