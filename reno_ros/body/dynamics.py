"""Predicts the joints with the calibrated body and its surfaces.

Pinocchio expands the dynamics about a state, and a compiled loop steps on from there. Friction and
contact are implicit, since they are far stiffer than a step is short.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.body.causes import whitener
from reno_ros.body.regressors import BREAKAWAY, JOINT_TERMS, SLIDING
from reno_ros.body.rigid_body import BASE, RigidBody
from reno_ros.body.surface import COLUMNS, DAMPING, FRICTION, HEIGHT, IS_HARD, STIFFNESS, TOLERANCE
from reno_ros.parallel import chunks

if TYPE_CHECKING:
    from reno_ros.body.calibrated import CalibratedBody

# One expansion serves for this many seconds.
_EXPANSION_SECONDS = 0.05
# A tip that is held in place yields at this share of its reach a second, under its limb's force.
_YIELDING = 0.002
# A hard surface is damped as if over these seconds, so that it does not bounce on an encoder's
# tick.
_HARD_SECONDS = 0.01
# A tip that begins deeper than this many times its limb's force is beyond the surface's edge.
_DEEPEST = 5.0
# A joint has at least this inertia, as a share of its natural torque, whatever the fit says.
_LEAST_INERTIA = 1e-5
_NUDGE = 1e-6
_BY_PLACE = -1


class BodyDynamics:
    """A state is the joints' positions and then their velocities. Efforts are those that act."""

    def __init__(self, body: "CalibratedBody") -> None:
        robot, self._body, self._dt = body.robot, body, body.sensing.timing.dt
        self._rigid = RigidBody(robot.description, robot.joints, robot.tips, body.tool_points)
        parameters, self._joints = self._rigid.parameters.copy(), len(robot.joints)
        self._terms, self.gains = np.zeros((self._joints, JOINT_TERMS)), np.ones(self._joints)
        for own, found in zip(body.regressors, body.calibrations, strict=False):
            limb = own.limb
            parameters[limb.bodies] = own.bodies(found.deviations, found.load)
            terms = own.joint_terms(found.deviations)
            terms[:, :-1] = np.maximum(terms[:, :-1], 0)
            terms[:, 0] += _LEAST_INERTIA * limb.torques
            self._terms[limb.joints], self.gains[limb.joints] = terms, found.gains
        self._rigid.use(parameters)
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
                free = np.full(len(state), _BY_PLACE)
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
        torques = self._rigid.gravity(pose)[0] + self._terms[:, -1]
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
        found = self._rigid.expansion(origins[:, :n], origins[:, n:])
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
        return _steps(self._terms, self._limbs, self._surfaces, self._tips, self._dt, *arguments)


@njit(cache=True, nogil=True)
def _steps(
    terms: Floats,
    limbs: Floats,
    surfaces: Floats,
    tips: Ints,
    h: float,
    inertia: Floats,
    by_position: Floats,
    by_velocity: Floats,
    bias: Floats,
    jacobians: Floats,
    points: Floats,
    drifts: Floats,
    origins: Floats,
    around: Ints,
    states: Floats,
    torques: Floats,
    held: Ints,
    on: Ints,
) -> tuple[Floats, Ints]:
    """`held` has a bit for each held tip. `on` forces a surface, unless it is `_BY_PLACE`."""
    (runs, steps, n), size = torques.shape, bias.shape[1]
    paths, modes = np.empty((runs, steps, 2 * n)), np.empty((runs, steps), np.int64)
    first, nothing = size - n, np.empty((size, 0))
    for run in range(runs):
        at, holding, is_free = around[run], held[run], on[run] == _BY_PLACE
        moved, v, start = np.zeros(size), np.zeros(size), np.zeros(size)
        moved[first:], v[first:] = states[run, :n] - origins[at, :n], states[run, n:]
        start[first:] = origins[at, n:]
        ground = -np.inf
        if first:
            v[:first] = _root_velocity(jacobians[at], v, holding)
            for tip in range(len(limbs)):
                if holding >> tip & 1 and limbs[tip, 2]:
                    ground = max(ground, points[at, tip, 2])
        reachable = np.empty(len(tips), np.bool_)
        for s, tip in enumerate(tips):
            depth = surfaces[s, HEIGHT] - surfaces[s, :3] @ points[at, tip]
            deepest = _DEEPEST * limbs[tip, 0] + 2 * surfaces[s, TOLERANCE]
            is_near = tip >= 0 and surfaces[s, STIFFNESS] * depth < deepest
            reachable[s] = is_near if is_free else s == on[run]
        for step in range(steps):
            pushes = inertia[at] @ v / h - bias[at] - by_position[at] @ moved
            pushes -= by_velocity[at] @ (v - start)
            for j in range(n):
                pushes[first + j] += (
                    torques[run, step, j] - terms[j, 4] + terms[j, 0] * v[first + j] / h
                )
            after, mode = v, 0
            # The second round knows which way things slide.
            for _ in range(2):
                matrix, right, mode = inertia[at] / h, pushes.copy(), holding
                for j in range(n):
                    speed = abs(after[first + j]) + 1e-9
                    dry = terms[j, 2] * math.tanh(speed / BREAKAWAY) + terms[j, 3] * math.tanh(
                        speed / SLIDING
                    )
                    matrix[first + j, first + j] += terms[j, 0] / h + terms[j, 1] + dry / speed
                for tip in range(len(limbs)):
                    if holding >> tip & 1:
                        drag = limbs[tip, 0] / (_YIELDING * limbs[tip, 1]) * np.eye(3)
                        _add_drag(
                            jacobians[at, tip],
                            drag,
                            -drag @ drifts[at, tip] * (step + 1) * h,
                            matrix,
                            right,
                        )
                for s, tip in enumerate(tips):
                    if reachable[s] and _press(
                        surfaces[s],
                        points[at, tip],
                        jacobians[at, tip],
                        drifts[at, tip],
                        moved,
                        v,
                        after,
                        step * h,
                        h,
                        limbs[tip, 1],
                        not is_free,
                        matrix,
                        right,
                    ):
                        mode = mode | 1 << tip if holding else (1 << len(limbs)) + s
                white = whitener(matrix, nothing)[0]
                after = (white @ right) @ white
            moved += h * (v + after) / 2
            v, modes[run, step], seconds = after, mode, (step + 1) * h
            for tip in range(len(limbs)):
                if is_free and limbs[tip, 2]:
                    # The ground holds a foot up and never down, and is where the held feet were.
                    upward, drift = jacobians[at, tip, 2], drifts[at, tip, 2] * seconds
                    if upward @ v + drift > 0:
                        holding &= ~(1 << tip)
                    elif points[at, tip, 2] + upward @ moved + drift * seconds / 2 < ground:
                        holding |= 1 << tip
            paths[run, step, :n], paths[run, step, n:] = origins[at, :n] + moved[first:], v[first:]
    return paths, modes


@njit(cache=True, nogil=True)
def _root_velocity(jacobians: Floats, v: Floats, holding: int) -> Floats:
    """Return the root's least velocity at which the held tips stand still."""
    matrix, right = 1e-4 * np.eye(BASE), np.zeros(BASE)
    for tip in range(len(jacobians)):
        if holding >> tip & 1:
            _add_drag(
                jacobians[tip, :, :BASE].copy(), np.eye(3), -jacobians[tip] @ v, matrix, right
            )
    white = whitener(matrix, np.empty((BASE, 0)))[0]
    return (white @ right) @ white


@njit(cache=True, nogil=True)
def _press(
    surface: Floats,
    point: Floats,
    jacobian: Floats,
    drift: Floats,
    moved: Floats,
    v: Floats,
    after: Floats,
    seconds: float,
    h: float,
    reach: float,
    is_forced: bool,
    matrix: Floats,
    right: Floats,
) -> bool:
    """Add a surface's force over one step, and return whether it pushes."""
    normal, stiffness = surface[:3], surface[STIFFNESS]
    before, ending = jacobian @ v + drift * seconds, jacobian @ after + drift * (seconds + h)
    depth = surface[HEIGHT] - normal @ (point + jacobian @ moved + drift * seconds**2 / 2)
    # The mean force over the step is `spring`, less `damping` times the outward speed at its end.
    spring = stiffness * depth - (h * stiffness / 4 + surface[DAMPING] / 2) * (normal @ before)
    damping = h * stiffness / 4 + surface[DAMPING] / 2
    if surface[IS_HARD]:
        spring, damping = stiffness * depth, stiffness * (h + _HARD_SECONDS * (depth > 0))
    pressing = spring - damping * (normal @ ending)
    if not is_forced and (pressing <= 0 or depth - h * (normal @ ending) <= 0):
        return False
    across = np.outer(normal, normal)
    speed = np.linalg.norm(ending - across @ ending)
    drag = damping * across + surface[FRICTION] * max(pressing, 0.0) / max(
        speed, _YIELDING * reach
    ) * (np.eye(3) - across)
    _add_drag(jacobian, drag, spring * normal - drag @ drift * (seconds + h), matrix, right)
    return True


@njit(cache=True, nogil=True)
def _add_drag(jacobian: Floats, drag: Floats, force: Floats, matrix: Floats, right: Floats) -> None:
    """Add the tip's force `force` − `drag` J v to the equation `matrix` v = `right`."""
    matrix += jacobian.T @ (drag @ jacobian)
    right += force @ jacobian
