"""The URDF's kinematics and dynamics, by Pinocchio.

The root link is a free body that sits at the origin, so everything is in its axes. A velocity, an
acceleration or a torque has its six entries first, linear before angular, and then the joints'.
Gravity is an upward acceleration of the root, which is what an accelerometer reads.
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.description import RobotDescription
from reno_ros.errors import needs_extra

with needs_extra("robot"):
    import pinocchio

GRAVITY = 9.81
BASE = 6
AT_REST = np.array([0.0, 0.0, GRAVITY, 0.0, 0.0, 0.0])


class RigidTerms(NamedTuple):
    """For each row: torque = `regressor` @ parameters, each joint's axis, and each tip's pose.

    `axes` is (rows, 6, 6 + joints): the twist about the origin that each velocity gives.
    `poses` is (rows, tips, 4, 4).
    """

    regressor: Floats
    axes: Floats
    poses: Floats


class Expansion(NamedTuple):
    """For each row, to first order: torque = inertia a + bias + by_position δq + by_velocity δv.

    A tip at `points` has the velocity `jacobians` v, and the acceleration `jacobians` a + `drifts`.
    """

    inertia: Floats
    bias: Floats
    by_position: Floats
    by_velocity: Floats
    points: Floats
    jacobians: Floats
    drifts: Floats


@lru_cache(maxsize=4)
def _parsed(description: RobotDescription, moving: frozenset[str]) -> Any:
    """Every refit needs a body of its own, and a controller has no time to parse it again."""
    return pinocchio.buildModelFromXML(description.text(moving), pinocchio.JointModelFreeFlyer())


class RigidBody:
    """The robot in which only `joints`, and those that mimic them, move. Others stay at 0.

    `parameters` has ten numbers for each body, the root first: mass, first moment and inertia about
    its joint. `joints` ends up in the order of the vectors. `tool_points` move the tips' origins.
    """

    def __init__(
        self,
        description: RobotDescription,
        joints: Sequence[str],
        tips: Sequence[str] = (),
        tool_points: Floats | None = None,
    ) -> None:
        mimics = {n: j.mimic for n, j in description.joints.items() if j.mimic}
        mimics = {name: mimic for name, mimic in mimics.items() if mimic[0] in joints}
        model = _parsed(description, frozenset({*joints, *mimics})).copy()
        model.gravity = pinocchio.Motion.Zero()
        self._model, self._scratch = model, threading.local()
        self._bodies = list(model.names)[2:]
        self.joints = tuple(name for name in self._bodies if name not in mimics)
        self._frames = [self._frame(tip) for tip in tips]
        for frame, point in zip(
            self._frames, () if tool_points is None else tool_points, strict=False
        ):
            model.frames[frame].placement *= pinocchio.SE3(np.eye(3), np.array(point))
        self.parameters = np.array([each.toDynamicParameters() for each in model.inertias][1:])
        self._coupling = np.eye(model.nv, BASE + len(self.joints))
        self._coupling[BASE:], self._zero = 0, pinocchio.neutral(model)
        for row, name in enumerate(self._bodies, start=BASE):
            leader, multiplier, self._zero[row + 1] = mimics.get(name, (name, 1.0, 0.0))
            self._coupling[row, BASE + self.joints.index(leader)] = multiplier
        # A mimic on a side branch, such as a balancer's piston, weighs but moves no tip.
        carriers = {joint.name for tip in tips for joint in description.path(tip)}
        is_aside = [name in mimics and name not in carriers for name in self._bodies]
        self._carrying = self._coupling * np.r_[np.ones(BASE), np.logical_not(is_aside)][:, None]
        self._has_mimics, self._is_lower = bool(mimics), np.tri(model.nv, dtype=bool)
        self._upward = np.r_[AT_REST, np.zeros(model.nv - BASE)]
        self._to_positions = np.insert(self._coupling[:, BASE:], 0, 0, axis=0).T.copy()

    def body_of(self, link: str) -> int:
        """Return the row of `parameters` of the body that a link is part of."""
        frame = self._model.frames[self._frame(link)]
        return int(frame.parentJoint if hasattr(frame, "parentJoint") else frame.parent) - 1

    def subtree(self, joint: str) -> range:
        """Return the rows of `parameters` of the bodies that a joint carries."""
        bodies = self._model.subtrees[self._bodies.index(joint) + 2]
        return range(min(bodies) - 1, max(bodies))

    def offset_of(self, link: str) -> Floats:
        """Return a link's origin, in the frame of its body's joint."""
        return np.array(self._model.frames[self._frame(link)].placement.translation)

    def pose_at_zero(self, link: str) -> Floats:
        """Return a link's (4, 4) pose while all joints are at 0."""
        pinocchio.forwardKinematics(self._model, self._data, self._zero)
        pose = pinocchio.updateFramePlacement(self._model, self._data, self._frame(link))
        return np.array(pose.homogeneous)

    def use(self, parameters: Floats) -> None:
        """Give the bodies other parameters, for `expansion` and `gravity`."""
        for number, own in enumerate(parameters, start=1):
            positive = np.r_[max(own[0], 1e-6), own[1:]]
            self._model.inertias[number] = pinocchio.Inertia.FromDynamicParameters(positive)

    def terms(self, positions: Floats, velocities: Floats, accelerations: Floats) -> RigidTerms:
        """Evaluate rows of joint positions, and of velocities and accelerations with the root's."""
        model, data, count = self._model, self._data, len(positions)
        regressor = np.empty((count, model.nv, self.parameters.size))
        axes, poses = np.empty((count, 6, model.nv)), np.empty((count, len(self._frames), 4, 4))
        rows = self._placed(positions), self._spread(velocities), self._spread(accelerations)
        for row, (q, v, a) in enumerate(zip(*rows, strict=True)):
            regressor[row] = pinocchio.computeJointTorqueRegressor(model, data, q, v, a)
            axes[row] = pinocchio.computeJointJacobians(model, data, q)
            for tip, frame in enumerate(self._frames):
                poses[row, tip] = pinocchio.updateFramePlacement(model, data, frame).homogeneous
        if self._has_mimics:
            regressor, axes = self._coupling.T @ regressor, axes @ self._carrying
        return RigidTerms(regressor, axes, poses)

    def poses(self, positions: Floats) -> Floats:
        """Return the tips' poses for rows of joint positions, as (rows, tips, 4, 4)."""
        model, data = self._model, self._data
        poses = np.empty((len(positions), len(self._frames), 4, 4))
        for row, q in enumerate(self._placed(positions)):
            pinocchio.forwardKinematics(model, data, q)
            for tip, frame in enumerate(self._frames):
                poses[row, tip] = pinocchio.updateFramePlacement(model, data, frame).homogeneous
        return poses

    def tip_frame(self, positions: Floats, tip: int = 0) -> tuple[Floats, Floats]:
        """Return a tip's (4, 4) pose, and the (6, joints) Jacobian of its velocity and spin."""
        model, data, frame = self._model, self._data, self._frames[tip]
        pinocchio.computeJointJacobians(model, data, self._placed(positions))
        pose = pinocchio.updateFramePlacement(model, data, frame).homogeneous
        jacobian = pinocchio.getFrameJacobian(model, data, frame, pinocchio.LOCAL_WORLD_ALIGNED)
        return pose, jacobian @ self._carrying[:, BASE:]

    def gravity(self, positions: Floats) -> Floats:
        """Return the joints' torques that hold each row's pose."""
        model, data, still = self._model, self._data, np.zeros(self._model.nv)
        torques = np.empty((len(positions), model.nv))
        for row, q in enumerate(self._placed(positions)):
            torques[row] = pinocchio.rnea(model, data, q, still, self._upward)
        return torques @ self._coupling[:, BASE:]

    def expansion(self, positions: Floats, velocities: Floats) -> Expansion:
        """Expand the dynamics about rows of joint states, with the root at rest and level."""
        model, data, count, tips = self._model, self._data, len(positions), len(self._frames)
        still, aligned = np.zeros(model.nv), pinocchio.LOCAL_WORLD_ALIGNED
        bias, slopes = np.empty((count, model.nv)), np.empty((3, count, model.nv, model.nv))
        points, drifts = np.empty((2, count, tips, 3))
        jacobians = np.empty((count, tips, 3, model.nv))
        speeds = velocities @ self._coupling[:, BASE:].T
        for row, (q, v) in enumerate(zip(self._placed(positions), speeds, strict=True)):
            slopes[:, row] = pinocchio.computeRNEADerivatives(model, data, q, v, self._upward)
            bias[row] = data.tau
            pinocchio.forwardKinematics(model, data, q, v, still)
            pinocchio.computeJointJacobians(model, data)
            for tip, frame in enumerate(self._frames):
                points[row, tip] = pinocchio.updateFramePlacement(model, data, frame).translation
                jacobians[row, tip] = pinocchio.getFrameJacobian(model, data, frame, aligned)[:3]
                drift = pinocchio.getFrameClassicalAcceleration(model, data, frame, aligned)
                drifts[row, tip] = drift.linear
        # Pinocchio promises only the upper triangle of the inertia.
        slopes[2] = np.where(self._is_lower, slopes[2].swapaxes(1, 2), slopes[2])
        coupling = self._coupling
        if self._has_mimics:
            slopes, bias = coupling.T @ slopes @ coupling, bias @ coupling
            jacobians = jacobians @ coupling
        return Expansion(slopes[2], bias, slopes[0], slopes[1], points, jacobians, drifts)

    @property
    def _data(self) -> Any:
        """Pinocchio's working memory, which threads must not share."""
        if not hasattr(self._scratch, "data"):
            self._scratch.data = self._model.createData()
        return self._scratch.data

    def _frame(self, link: str) -> int:
        return int(self._model.getFrameId(link, pinocchio.FrameType.BODY))

    def _placed(self, positions: Floats) -> Floats:
        return self._zero + positions @ self._to_positions

    def _spread(self, rates: Floats) -> Floats:
        return rates @ self._coupling.T if self._has_mimics else rates
