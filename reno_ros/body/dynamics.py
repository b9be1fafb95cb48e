"""Predicts the joints with the calibrated body and its surfaces.

Pinocchio expands the dynamics about a state, and a compiled loop steps on from there.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.regressors import JOINT_TERMS
from reno_ros.body.rigid_body import BASE, RigidBody
from reno_ros.body.stepping import BY_PLACE, step_on
from reno_ros.body.surface import COLUMNS
from reno_ros.parallel import chunks

if TYPE_CHECKING:
    from reno_ros.body.calibrated import CalibratedBody

# One expansion serves for this many seconds.
_EXPANSION_SECONDS = 0.05
# A joint has at least this inertia, as a share of its natural torque, whatever the fit says.
_LEAST_INERTIA = 1e-5
_NUDGE = 1e-6


class BodyDynamics:
    """A state is the joints' positions and then their velocities. Efforts are those that act.

    `rigid` has the calibrated masses, and `joint_terms` is as `LimbRegressors.joint_terms`.
    """

    def __init__(self, body: "CalibratedBody") -> None:
        robot, self._body, self._dt = body.robot, body, body.sensing.timing.dt
        self.rigid = RigidBody(robot.description, robot.joints, robot.tips, body.tool_points)
        parameters, self._joints = self.rigid.parameters.copy(), len(robot.joints)
        self.joint_terms, self.gains = np.zeros((self._joints, JOINT_TERMS)), np.ones(self._joints)
        for own, found in zip(body.regressors, body.calibrations, strict=False):
            limb = own.limb
            parameters[limb.bodies] = own.bodies(found.deviations, found.load)
            terms = own.joint_terms(found.deviations)
            terms[:, :-1] = np.maximum(terms[:, :-1], 0)
            terms[:, 0] += _LEAST_INERTIA * limb.torques
            self.joint_terms[limb.joints], self.gains[limb.joints] = terms, found.gains
        self.rigid.use(parameters)
        self._limbs = np.array([(limb.force, limb.reach, limb.is_leg) for limb in robot.limbs])
        self._surfaces = np.array([each.row for each in body.surfaces]).reshape(-1, COLUMNS)
        tips = [robot.tips.index(each.tip) if each.active else -1 for each in body.surfaces]
        self._tips = np.array(tips, np.int64)

    def roll(
        self, states: Floats, efforts: Floats, last_modes: Ints, offsets: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """Return the states (runs, steps, states) after each of `efforts` (runs, steps, joints).

        Also each step's mode. `offsets` are as in `TipReadings`.
        """
        runs, steps = efforts.shape[:2]
        paths, modes = np.empty((runs, steps, states.shape[1])), np.empty((runs, steps), np.int64)
        offsets = np.zeros((runs, self._joints + len(self._limbs))) if offsets is None else offsets
        torques, masses = (
            efforts * self.gains - offsets[:, None, : self._joints],
            offsets[:, self._joints :],
        )
        for rows in chunks(runs, 500) if runs and steps else ():
            state, last = states[rows], last_modes[rows]
            for span in chunks(steps, max(round(_EXPANSION_SECONDS / self._dt), 1)):
                free = np.full(len(state), BY_PLACE)
                held = np.where(last < self._body.first_surface, np.maximum(last, 0), 0)
                paths[rows, span], modes[rows, span] = self._step(
                    state,
                    np.arange(len(state)),
                    state,
                    torques[rows, span],
                    held,
                    free,
                    masses[rows],
                )
                state, last = paths[rows, span][:, -1], modes[rows, span][:, -1]
        return paths, modes

    def matrices(self, states: Floats, efforts: Floats, modes: Ints) -> Floats:
        """Return [A B c] of one step from each row's state, with its efforts and in its mode."""
        count, size = states.shape
        points = np.hstack([states, efforts])
        nudges = _NUDGE * np.eye(points.shape[1] + 1, points.shape[1])
        distinct, around = np.unique(states, axis=0, return_inverse=True)
        nudged = (points[:, None] + nudges).reshape(-1, points.shape[1])
        each, first = np.repeat(modes, len(nudges)), self._body.first_surface
        ends = self._step(
            distinct,
            np.repeat(around.ravel(), len(nudges)),
            nudged[:, :size],
            nudged[:, None, size:] * self.gains,
            each * (each < first),
            np.where(each < first, len(self._tips), each - first),
        )[0].reshape(count, len(nudges), size)
        slopes = (ends[:, :-1] - ends[:, -1:]).swapaxes(1, 2) / _NUDGE
        return np.dstack([slopes, ends[:, -1] - (slopes @ points[..., None])[..., 0]])

    def holding(self, state: Floats) -> Floats:
        """Return the efforts that hold a free robot in this state's pose."""
        pose = state[None, : self._joints]
        torques = self.rigid.gravity(pose)[0] + self.joint_terms[:, -1]
        if self._body.effort == "no_gravity":
            torques -= self._body.robot.body.gravity(pose)[0]
        return torques / self.gains

    def _step(
        self,
        origins: Floats,
        around: Ints,
        states: Floats,
        torques: Floats,
        held: Ints,
        on: Ints,
        masses: Floats | None = None,
    ) -> tuple[Floats, Ints]:
        """Step each of `states` by the expansion about its origin, `origins[around]`."""
        n, body = self._joints, self._body
        if not body.calibrations:  # With no efforts, the best guess is that the joints coast.
            seconds = self._dt * np.arange(1, torques.shape[1] + 1)[:, None]
            moves = np.c_[states[:, n:], np.zeros((len(states), n))][:, None] * seconds
            return states[:, None] + moves, np.repeat(held[:, None], len(seconds), axis=1)
        found = self.rigid.expansion(origins[:, :n], origins[:, n:])
        if body.effort == "no_gravity":
            added = body.robot.body.expansion(origins[:, :n], np.zeros((len(origins), n)))
            found.bias[:, BASE:] -= added.bias[:, BASE:]
            found.by_position[:, BASE:] -= added.by_position[:, BASE:]
        if masses is not None and masses.any():
            moving = found.jacobians
            found.inertia[:] += np.einsum(
                "rt,rtij,rtik->rjk", masses, moving, moving, optimize=True
            )
        free = slice(0 if body.robot.is_floating else BASE, None)
        arrays = (
            *(
                each[:, free, free]
                for each in (found.inertia, found.by_position, found.by_velocity)
            ),
            *(each[..., free] for each in (found.bias, found.jacobians)),
            *(found.points, found.drifts, origins, around, states, torques, held, on),
        )
        arguments: list[Any] = [np.ascontiguousarray(each) for each in arrays]
        return step_on(
            self.joint_terms, self._limbs, self._surfaces, self._tips, self._dt, *arguments
        )
