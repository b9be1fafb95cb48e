"""Steps a body on from an expansion of its dynamics.

Friction and contact are implicit, since they are far stiffer than a step is short.
"""

import math

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.body.causes import whitener
from reno_ros.body.regressors import BREAKAWAY, SLIDING
from reno_ros.body.rigid_body import BASE
from reno_ros.body.surface import DAMPING, FRICTION, HEIGHT, IS_HARD, STIFFNESS, TOLERANCE

# A tip that is held in place yields at this share of its reach a second, under its limb's force.
_YIELDING = 0.002
# A hard surface is damped as if over these seconds, so that encoders cannot bounce it.
_HARD_SECONDS = 0.01
# A tip that begins deeper than this many times its limb's force is beyond the surface's edge.
_DEEPEST = 5.0
BY_PLACE = -1


@njit(cache=True, nogil=True)
def step_on(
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
    """`held` has a bit for each held tip. `on` forces a surface, unless it is `BY_PLACE`."""
    (runs, steps, n), size = torques.shape, bias.shape[1]
    paths, modes = np.empty((runs, steps, 2 * n)), np.empty((runs, steps), np.int64)
    first, nothing = size - n, np.empty((size, 0))
    for run in range(runs):
        at, holding, is_free = around[run], held[run], on[run] == BY_PLACE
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
                    drag = terms[j, 0] / h + _friction(terms[j], abs(after[first + j]) + 1e-9)
                    matrix[first + j, first + j] += drag
                for tip in range(len(limbs)):
                    if holding >> tip & 1:
                        grip = limbs[tip, 0] / (_YIELDING * limbs[tip, 1]) * np.eye(3)
                        pull = -grip @ drifts[at, tip] * (step + 1) * h
                        _add_drag(jacobians[at, tip], grip, pull, matrix, right)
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
    rubbing = surface[FRICTION] * max(pressing, 0.0) / max(speed, _YIELDING * reach)
    drag = damping * across + rubbing * (np.eye(3) - across)
    _add_drag(jacobian, drag, spring * normal - drag @ drift * (seconds + h), matrix, right)
    return True


@njit(cache=True, nogil=True)
def _add_drag(jacobian: Floats, drag: Floats, force: Floats, matrix: Floats, right: Floats) -> None:
    """Add the tip's force `force` − `drag` J v to the equation `matrix` v = `right`."""
    matrix += jacobian.T @ (drag @ jacobian)
    right += force @ jacobian


@njit(cache=True, nogil=True)
def _friction(terms: Floats, speed: float) -> float:
    """Return a joint's friction torque over its speed."""
    dry = terms[2] * math.tanh(speed / BREAKAWAY) + terms[3] * math.tanh(speed / SLIDING)
    return terms[1] + dry / speed
