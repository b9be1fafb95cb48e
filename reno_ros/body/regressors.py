"""A limb's torque as the URDF's, plus a linear function of what the URDF may have wrong.

    effort = URDF + Σ deviation · column − Jᵀ force

Each column is scaled by how wrong the URDF usually is there, so each deviation has the prior
N(0, 1).
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.body.conditioning import FilteredMotion
from reno_ros.body.rigid_body import BASE, GRAVITY, RigidTerms
from reno_ros.body.robot import Limb, Robot

# A link's mass and inertia are off by these shares, and its centre by this share of the reach.
_MASS, _INERTIA, _CENTRE = 0.15, 0.3, 0.015
# A tool or a load weighs about this share of the limb's force, and sits this share of the reach
# from the tip. A foot carries next to nothing.
_LOAD, _FOOT_LOAD, LOAD_OFFSET = 0.3, 0.005, 0.08
_LIGHTER = 0.04
# Rotor inertia, viscous friction, two shapes of dry friction, and an offset, as shares of a joint's
# natural torque, at 1 rad/s² and 1 rad/s.
_JOINT_PRIORS = (0.02, 0.05, 0.04, 0.04, 0.01)
# A leg's gears are low, and its torques are those of carrying the robot.
_LEG_PRIORS = (0.003, 0.015, 0.02, 0.02, 0.01)
JOINT_TERMS = len(_JOINT_PRIORS)
# Dry friction sets in over these speeds, in rad/s: as a joint breaks away, and as it gathers way.
BREAKAWAY, SLIDING = 0.004, 0.025
# A fit that is this many deviations from the URDF, or the second number lighter, is of another
# robot, or has taken a touch for a part of it.
_FARTHEST, _LIGHTEST = 8.0, 4.0
# So is one that is that far in all, and still leaves this share of a joint's torque as noise.
_LOOSE = 0.03
LINK_TERMS, LOAD_TERMS = 5, 4
# What a joint's noise grows with: nothing, being stuck, its speed, and the limb's acceleration.
NOISE_TERMS, STUCK = 4, 1


class LimbRows(NamedTuple):
    """For each row: the torques by the URDF, and `columns` (joints, deviations).

    `jacobian` (6, joints) gives the tip's velocity and spin, `loads` (joints, 4) the torques of a
    load's mass and first moment, and `noise` (joints, 4) what the noise grows with.
    """

    urdf: Floats
    columns: Floats
    jacobian: Floats
    loads: Floats
    noise: Floats


class LimbRegressors:
    """The deviations are five for each link, four for the tool, and then five for each joint.

    The tool's mass is the first of its four. Below 0, its prior is `lighter` times as wide.
    """

    def __init__(self, robot: Robot, number: int) -> None:
        self.limb: Limb = robot.limbs[number]
        limb, self._number = self.limb, number
        self.parameters = robot.body.parameters[limb.bodies]
        self.links = np.array([_link_basis(own, limb.reach) for own in self.parameters])
        x, y, z = tip = robot.body.offset_of(limb.tip)
        self.load = np.eye(10, LOAD_TERMS)
        self.load[1:, 0] = (
            *tip,
            y * y + z * z,
            -x * y,
            x * x + z * z,
            -x * z,
            -y * z,
            x * x + y * y,
        )
        mass = (_FOOT_LOAD if limb.is_leg else _LOAD) * limb.force / GRAVITY
        self.load_prior = mass * np.array([1, *[LOAD_OFFSET * limb.reach] * 3])
        self.joint_priors = np.outer(limb.torques, _LEG_PRIORS if limb.is_leg else _JOINT_PRIORS)
        self.tool = slice(LINK_TERMS * len(self.links), LINK_TERMS * len(self.links) + LOAD_TERMS)
        # A tool may be missing from the URDF, but little can be missing from the robot.
        lightest = (
            self.parameters[limb.last - limb.bodies.start, 0] / 2 + _LIGHTER * limb.force / GRAVITY
        )
        self.lighter = min(lightest / mass, 1.0)
        self.size = self.tool.stop + self.joint_priors.size

    def __call__(self, motion: FilteredMotion, terms: RigidTerms) -> LimbRows:
        """Evaluate rows, given the rigid body's terms for them."""
        limb = self.limb
        return LimbRows(
            *_rows(
                terms.regressor,
                terms.axes,
                terms.poses,
                motion.velocities,
                motion.accelerations,
                self._number,
                limb.joints,
                limb.bodies.start,
                limb.last,
                self.parameters,
                self.links,
                self.load,
                self.load_prior,
                self.joint_priors,
            )
        )

    def bodies(self, deviations: Floats, load: Floats) -> Floats:
        """Return the parameters of the limb's bodies, with a load on the last."""
        by_link = deviations[: self.tool.start].reshape(-1, LINK_TERMS, 1)
        found = self.parameters + (self.links @ by_link)[..., 0]
        found[self.limb.last - self.limb.bodies.start] += self.load @ (
            self.load_prior * deviations[self.tool] + load
        )
        return found

    def is_plausible(self, deviations: Floats, noise: Floats) -> bool:
        """Whether the masses can be those of the URDF's robot."""
        masses, tool = deviations[: self.tool.start : LINK_TERMS], deviations[self.tool.start]
        is_near = np.abs(deviations[: self.tool.stop]).max() < _FARTHEST
        is_loose = (noise[:, 0] > (_LOOSE * self.limb.torques) ** 2).any()
        is_near &= not is_loose or deviations @ deviations < _FARTHEST**2
        return bool(is_near and min(masses.min(), tool / self.lighter) > -_LIGHTEST)

    def joint_terms(self, deviations: Floats) -> Floats:
        """Return each joint's rotor inertia, viscous friction, two dry frictions and offset."""
        return self.joint_priors * deviations[self.tool.stop :].reshape(-1, JOINT_TERMS)


def _link_basis(parameters: Floats, reach: float) -> Floats:
    basis = np.zeros((10, LINK_TERMS))
    basis[:, 0], basis[4:, 4] = _MASS * parameters, _INERTIA * parameters[4:]
    basis[1:4, 1:4] = _CENTRE * reach * parameters[0] * np.eye(3)
    return basis


@njit(cache=True, nogil=True)
def _rows(
    regressor: Floats,
    axes: Floats,
    poses: Floats,
    velocities: Floats,
    accelerations: Floats,
    tip: int,
    joints: Ints,
    first: int,
    last: int,
    parameters: Floats,
    links: Floats,
    load: Floats,
    load_prior: Floats,
    joint_priors: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    count, n, tool = len(regressor), len(joints), LINK_TERMS * len(links)
    urdf, columns = np.zeros((count, n)), np.zeros((count, n, tool + LOAD_TERMS + JOINT_TERMS * n))
    jacobian, loads = np.empty((count, 6, n)), np.zeros((count, n, LOAD_TERMS))
    noise = np.empty((count, n, NOISE_TERMS))
    for row in range(count):
        shaking = 0.0
        for j in joints:
            shaking += accelerations[row, BASE + j] ** 2 / n
        for j in range(n):
            at = BASE + joints[j]
            for body in range(len(links)):
                for i in range(10):
                    entry = regressor[row, at, 10 * (first + body) + i]
                    if entry:
                        urdf[row, j] += entry * parameters[body, i]
                        for k in range(LINK_TERMS):
                            columns[row, j, LINK_TERMS * body + k] += entry * links[body, i, k]
            for k in range(LOAD_TERMS):
                for i in range(10):
                    loads[row, j, k] += regressor[row, at, 10 * last + i] * load[i, k]
                columns[row, j, tool + k] = loads[row, j, k] * load_prior[k]
            v, a = velocities[row, at], accelerations[row, at]
            shapes = a, v, math.tanh(v / BREAKAWAY), math.tanh(v / SLIDING), 1.0
            for k in range(JOINT_TERMS):
                own = tool + LOAD_TERMS + JOINT_TERMS * j + k
                columns[row, j, own] = shapes[k] * joint_priors[j, k]
            for k, size in enumerate((1.0, 1 - shapes[3] ** 2, v * v, shaking)):
                noise[row, j, k] = size
            for i in range(3):
                b, c = (i + 1) % 3, (i + 2) % 3
                turning = axes[row, 3 + b, at] * poses[row, tip, c, 3]
                turning -= axes[row, 3 + c, at] * poses[row, tip, b, 3]
                jacobian[row, i, j] = axes[row, i, at] + turning
                jacobian[row, 3 + i, j] = axes[row, 3 + i, at]
    return urdf, columns, jacobian, loads, noise
