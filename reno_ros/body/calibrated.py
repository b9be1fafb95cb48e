"""Everything that has been learned of a robot's body."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.calibration import Calibration
from reno_ros.body.conditioning import BodySensing
from reno_ros.body.dynamics import BodyDynamics
from reno_ros.body.layout import BodyLayout
from reno_ros.body.regressors import LimbRegressors
from reno_ros.body.rigid_body import RigidBody
from reno_ros.body.robot import Robot
from reno_ros.body.stance import StanceDetector
from reno_ros.body.surface import Surface

# Two fits find the same tool point if they are within this share of the reach.
_SAME_TOOL = 0.05


@dataclass(frozen=True, eq=False)
class CalibratedBody:
    """`effort` is the kind that the stream has. With "none", `stance` replaces the `calibrations`.

    A contact state has a bit for each tip that touches, the first tip's lowest. Each is also the
    number of a mode, in which those tips are held in place. Then each surface has a mode.
    `tool_points` (tips, 3) are where the tips touch things, in their own frames, if not at their
    origins.
    """

    layout: BodyLayout
    sensing: BodySensing
    effort: str
    calibrations: tuple[Calibration, ...]
    stance: StanceDetector | None = None
    surfaces: tuple[Surface, ...] = ()
    tool_points: Floats | None = None

    @property
    def robot(self) -> Robot:
        """The joints and the limbs."""
        return self.layout.robot

    @cached_property
    def regressors(self) -> list[LimbRegressors]:
        """Each limb's."""
        return [LimbRegressors(self.robot, number) for number in range(len(self.robot.limbs))]

    @cached_property
    def rigid(self) -> RigidBody:
        """The URDF's body, with its tips at the tool points."""
        robot = self.robot
        if self.tool_points is None:
            return robot.body
        return RigidBody(robot.description, robot.joints, robot.tips, self.tool_points)

    @cached_property
    def dynamics(self) -> BodyDynamics:
        """What predicts the joints."""
        return BodyDynamics(self)

    def has_tools_of(self, other: "CalibratedBody") -> bool:
        """Whether both take each tip to touch with about the same point."""
        mine, theirs = (
            0.0 if own.tool_points is None else own.tool_points for own in (self, other)
        )
        apart = np.broadcast_to(np.subtract(mine, theirs), (len(self.robot.limbs), 3))
        reaches = np.array([limb.reach for limb in self.robot.limbs])
        return bool((np.linalg.norm(apart, axis=1) < _SAME_TOOL * reaches).all())

    @property
    def first_surface(self) -> int:
        """The mode of `surfaces[0]`."""
        return 1 << len(self.robot.tips)

    @cached_property
    def contacts(self) -> Ints:
        """Each mode's contact state."""
        bits = [1 << self.robot.tips.index(surface.tip) for surface in self.surfaces]
        return np.array([*range(self.first_surface), *bits])

    @cached_property
    def fault(self) -> str:
        """Why no answer of this calibration can be trusted, or nothing."""
        for own, found in zip(self.regressors, self.calibrations, strict=False):
            if not own.is_plausible(found.deviations, found.noise):
                return (
                    f"the efforts up to {own.limb.tip} fit no masses near the URDF's: "
                    "check the URDF, how the robot is mounted, and that it is free at times"
                )
        return ""
