"""The part of a URDF that a stream shows: its joints, and its limbs with their sizes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.description import RobotDescription
from reno_ros.body.limbs import find_tips, gripper_joints, leg_joints, moved_by, own_joints
from reno_ros.body.rigid_body import GRAVITY, RigidBody
from reno_ros.errors import RenoError, unknown_name

MAX_TIPS = 8
MAX_JOINTS = 40
# Less than this, in kg, is a placeholder that an exporter wrote.
_LEAST_MASS = 1e-3


@dataclass(frozen=True, eq=False)
class Limb:
    """The `joints` that move one tip and no other, by their place among the robot's.

    `links` names the link that follows each joint. `bodies` are the rows of the rigid body's
    parameters that the limb carries, and `last` the row of the tip's. `reach`, `force` and each
    joint's `torques` are its natural sizes: every prior and floor is a share of them.
    """

    tip: str
    joints: Ints
    links: tuple[str, ...]
    bodies: range
    last: int
    is_leg: bool
    reach: float
    force: float
    torques: Floats


class Robot:
    """A description, reduced to the `reported` joints that move the `tips`.

    With no tips given, each limb has one. `base` is "fixed", "floating", or "auto" to tell from
    the URDF's shape. `moves` (tips, joints) marks the joints that move each tip.
    """

    def __init__(
        self,
        description: RobotDescription,
        reported: Collection[str],
        tips: Sequence[str] = (),
        base: str = "auto",
    ) -> None:
        grippers = gripper_joints(description)
        usable = [name for name in description.driven if name in reported and name not in grippers]
        if not usable:
            raise RenoError("no joint of the URDF's arms or legs is reported")
        for tip in set(tips) - description.links.keys():
            raise unknown_name("tip link", tip, description.links)
        self.description = description
        self.tips = tuple(dict.fromkeys(tips)) or tuple(find_tips(description, usable))
        joints = {name for tip in self.tips for name in moved_by(description, tip, usable)}
        # Joints beyond a tip move no tip, but their links still weigh on the limb.
        ends = {name for tip in self.tips for name in moved_by(description, tip, usable)[-1:]}
        joints |= {
            name
            for name in usable
            if ends & set(moved_by(description, description.joints[name].child, usable))
        }
        if len(self.tips) > MAX_TIPS or len(joints) > MAX_JOINTS:
            raise RenoError(
                f"the robot has {len(self.tips)} tips and {len(joints)} joints, and the limits are "
                f"{MAX_TIPS} and {MAX_JOINTS}: choose some with tips"
            )
        self.body = RigidBody(description, list(joints), self.tips)
        self.joints, self.mass = self.body.joints, float(self.body.parameters[:, 0].sum())
        self.is_revolute = np.array([description.joints[j].kind == "revolute" for j in self.joints])
        self.base = base
        legs = set() if base == "fixed" else leg_joints(description)
        legs = legs or (joints if base == "floating" else legs)
        self.is_floating, self.has_all_legs = bool(legs), bool(legs) and legs <= joints
        movers = [moved_by(description, tip, joints) for tip in self.tips]
        self.moves = np.array([[name in own for name in self.joints] for own in movers])
        chains = own_joints(description, self.tips, joints)
        self.limbs = tuple(
            self._limb(tip, chain, legs) for tip, chain in zip(self.tips, chains, strict=True)
        )

    @property
    def unreported(self) -> list[str]:
        """The joints between the root and a tip that are taken to stay at 0."""
        others = set(self.description.driven) - gripper_joints(self.description) - set(self.joints)
        return list({n: 0 for tip in self.tips for n in moved_by(self.description, tip, others)})

    def _limb(self, tip: str, chain: list[str], legs: Collection[str]) -> Limb:
        if not chain:
            raise RenoError(f"the tip {tip} has no reported joint of its own: choose another")
        links = tuple(self.description.joints[name].child for name in chain)
        bodies = self.body.subtree(chain[0])
        if self.body.parameters[bodies, 0].sum() < _LEAST_MASS:
            raise RenoError(
                f"the URDF gives no mass to the links from {links[0]} to {tip}: "
                "add an <inertial> to each. Rough values will do"
            )
        points = np.array([self.body.pose_at_zero(link)[:3, 3] for link in (*links, tip)])
        lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
        own = self.body.parameters[[self.body.body_of(link) for link in links]]
        masses, centres = own[:, 0], np.linalg.norm(own[:, 1:4], axis=1) / (own[:, 0] + 1e-12)
        reach = max(float(lengths.sum()), float(centres.max()), 0.01)
        # The torque at each joint if the limb were held straight out.
        along = np.cumsum(lengths) - lengths
        held = GRAVITY * np.triu(masses * (along + centres - along[:, None])).sum(axis=1)
        is_leg = chain[0] in legs
        force = GRAVITY * (self.mass / 4 if is_leg else max(masses.sum(), _LEAST_MASS) / 3)
        shares = np.sqrt(np.maximum(held / max(held[0], 1e-12), 0.05))
        joints = np.array([self.joints.index(name) for name in chain])
        torques = force * np.where(self.is_revolute[joints], reach * shares, 3.0)
        return Limb(
            tip, joints, links, bodies, self.body.body_of(tip), is_leg, reach, force, torques
        )
