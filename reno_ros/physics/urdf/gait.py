"""A quadruped's own controller."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.urdf.footsteps import Beat, Footsteps
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.plant import UrdfPlant
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.skeleton import GRAVITY, Skeleton
from reno_ros.physics.urdf.stance import Stance
from reno_ros.physics.urdf.surfaces import TrueSurface, hard_spring

# Bandwidths in rad/s: the trunk's height and tilt, its velocity, and a foot in the air.
_POSTURE, _TRAVEL, _FOOT = 16.0, 4.0, 55.0
# The most that a foot's bandwidth may be times the loop's lag.
_PHASE = 0.33
# Shares of the hips' height: a step's height, how far below the floor it aims, and how far a
# rubber foot gives under half the weight.
_LIFT, _OVERREACH, _GIVE = 0.16, 0.01, 0.012
# The floor's damping over its stiffness, in seconds, and its friction.
_RELAXATION, _FRICTION = 0.008, 0.9
# The most of that friction which the controller asks for.
_CAUTION = 0.7
# The share of a swing over which a foot's load is given up before it, or taken on after it.
_HANDOVER = 0.06
# From this share of a swing on, a touch is a landing.
_DESCENT = 0.6
# Two feet cannot give every wrench. This is what a force costs beside a miss of the wrench.
_REGULARISATION = 1e-3
# The cost of a missed force along x, y and z, and of a missed torque over the hips' height.
_PRIORITIES = np.array([0.3, 0.3, 1.0, 2.0, 2.0, 1.0])
# Multiplying a vector by this gives the matrix of the cross product with it.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


class Gait:
    """Trots. Feet on the floor share the wrench that the trunk needs, and the others step to
    where they will catch it (Raibert's rule). The trunk's true state stands in for an estimator.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        model: NominalModel,
        scenario: Scenario,
        random: np.random.Generator,
    ) -> None:
        if scenario.surfaces != Scenario.surfaces:
            raise RenoError("surfaces is for arms: a quadruped has a floor")
        self._stance = stance = Stance(skeleton, model)
        self._height = -stance.feet[0, 2]
        self.start = np.array([0, 0, self._height, 1, 0, 0, 0, *stance.positions])
        stiffness = skeleton.force / (_GIVE * stance.hip_height)
        soft = stiffness, _RELAXATION * stiffness
        spring = hard_spring(skeleton.force) if scenario.hard else soft
        self.surfaces = [TrueSurface(np.array([0, 0, 1.0]), np.zeros(3), *spring, _FRICTION)]
        self._steps = Footsteps(stance, scenario.rate, random)
        self._beats, self._model, self._mass = iter(self._steps), model, skeleton.mass
        self._inertia = model.trunk_inertia()
        self._bandwidth = min(_FOOT, _PHASE / scenario.lag)
        self._priorities = _PRIORITIES / np.repeat([1.0, stance.hip_height], 3)
        self._grasp = np.tile(np.eye(6, 3), 4)
        self._legs = np.arange(4)[:, None, None], np.arange(3)[:, None], 6 + skeleton.limbs[:, None]
        self._lifted_at = stance.feet.copy()
        self._landed: dict[int, float] = {}

    def command(self, positions: Floats, velocities: Floats, plant: UrdfPlant) -> Floats:
        """Return the efforts for the next period."""
        beat, model = next(self._beats), self._model
        speeds = np.concatenate([plant.speeds[:6], velocities])
        model.move(np.concatenate([plant.state[:7], positions]))
        axes = model.root_axes
        if axes[2, 2] < 0.5 or plant.state[2] < 0.3 * self._height:
            raise RenoError("the quadruped fell")
        yaw = math.atan2(axes[1, 0], axes[0, 0])
        cosine, sine = math.cos(yaw), math.sin(yaw)
        heading = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
        travel = heading[:, :2] @ beat.velocity[:2]
        # A foot that should be on the floor is only damped, in case it slips or has not landed.
        wanted = -1.6 * self._bandwidth * (model.jacobians @ speeds)
        shares = self._shares(beat, plant)
        if beat.progress <= 0:
            self._lifted_at[:] = model.tips
        elif lifted := [foot for foot in beat.swinging if foot not in self._landed]:
            wanted[lifted] += self._swing(beat._replace(swinging=lifted), plant, heading, travel)
        legs = model.jacobians[self._legs]
        accelerations = np.zeros(len(speeds))
        accelerations[6:] = np.linalg.solve(legs, wanted[..., None]).ravel()
        forces = self._distribute(self._wrench(beat, plant, travel), shares)
        return model.efforts(speeds, accelerations)[6:] - (forces[:, None] @ legs).ravel()

    def _shares(self, beat: Beat, plant: UrdfPlant) -> Floats:
        """Return how ready each foot is to bear load, from 0 to 1, as a (4, 3) array."""
        shares, progress = np.ones((4, 3)), beat.progress
        if progress < _DESCENT:
            self._landed.clear()
            shares[beat.swinging] = min(1.0, max(0.0, -progress / _HANDOVER))
            return shares
        for foot in beat.swinging:
            # A foot that lands early would bounce if it went on along its arc.
            if plant.touching[foot] or progress >= 1:
                self._landed.setdefault(foot, progress - _HANDOVER / 2)
            shares[foot] = min(1.0, (progress - self._landed.get(foot, progress)) / _HANDOVER)
        return shares

    def _swing(self, beat: Beat, plant: UrdfPlant, heading: Floats, travel: Floats) -> Floats:
        """Return the accelerations that take the lifted feet along their arcs, less the damping."""
        stance, seconds, x = self._stance, self._steps.swing, beat.progress
        ahead = (1 - x) * seconds + (self._steps.period - seconds) / 2
        velocity, feet = plant.speeds[:3], stance.feet[beat.swinging] @ heading.T
        catch = 0.5 * math.sqrt(stance.hip_height / GRAVITY) * (velocity - travel)
        feet += ahead * beat.velocity[2] * feet @ _CROSS[2].reshape(3, 3).T
        goals = feet + (plant.state[:3] + ahead * velocity + catch)
        goals[:, 2] = -_OVERREACH * stance.hip_height
        starts, bandwidth = self._lifted_at[beat.swinging], self._bandwidth
        gains = np.array([bandwidth**2, 1.6 * bandwidth / seconds, 1 / seconds**2])
        # Each curve comes with its first two derivatives.
        along = gains @ [x * x * (3 - 2 * x), 6 * x * (1 - x), 6 - 12 * x]
        bump = x * (1 - x)
        up = gains @ [16 * bump**2, 32 * bump * (1 - 2 * x), 32 * (1 - 6 * bump)]
        wanted = gains[0] * (starts - self._model.tips[beat.swinging]) + along * (goals - starts)
        wanted[:, 2] += _LIFT * stance.hip_height * up
        return wanted

    def _wrench(self, beat: Beat, plant: UrdfPlant, travel: Floats) -> Floats:
        """Return the force and the torque that keep the trunk level, at its height and speed."""
        axes, velocity = self._model.root_axes, plant.speeds[:3]
        linear = _TRAVEL * (travel - velocity)
        sag = self._height - plant.state[2]
        linear[2] = GRAVITY + _POSTURE * (_POSTURE * sag - 1.6 * velocity[2])
        aim = np.array([-_POSTURE * axes[2, 1], _POSTURE * axes[2, 0], 1.6 * beat.velocity[2]])
        angular = _POSTURE * (aim - 1.6 * plant.speeds[3:6])
        return np.concatenate([self._mass * linear, axes @ (self._inertia @ angular)])

    def _distribute(self, wrench: Floats, shares: Floats) -> Floats:
        """Return the floor's force on each foot, by weighted least squares."""
        model = self._model
        levers = ((model.tips - model.centre_of_mass) @ _CROSS).reshape(4, 3, 3)
        self._grasp[3:] = levers.transpose(1, 0, 2).reshape(3, 12)
        grasp = self._priorities[:, None] * self._grasp
        usable = grasp * shares.ravel()
        normal = usable @ grasp.T + _REGULARISATION * np.eye(6)
        forces = (np.linalg.solve(normal, self._priorities * wrench) @ usable).reshape(4, 3)
        # A foot that is down keeps a little load, so that it stays down.
        forces[:, 2] = np.maximum(forces[:, 2], 0.03 * GRAVITY * self._mass * shares[:, 2])
        grip = _CAUTION * _FRICTION * forces[:, 2:]
        forces[:, :2] = np.minimum(np.maximum(forces[:, :2], -grip), grip)
        return forces
