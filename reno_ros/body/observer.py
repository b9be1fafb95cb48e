"""Answers each step with every tip's contact and force, from that step and earlier ones only."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body import surface
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.conditioning import Conditioner, FilteredMotion, low_pass
from reno_ros.body.limb_observer import LimbObserver
from reno_ros.body.readings import AT_TIP, TipReadings
from reno_ros.body.rigid_body import BASE
from reno_ros.parallel import chunks
from reno_ros.signals.steps import Steps

# The torque of a motor current is known only as well as the URDF's masses: to this share.
_CURRENT_ERROR = 0.15
_CHUNK_ROWS = 200


class BodyObserver:
    """Takes one batch of steps after another."""

    def __init__(self, body: CalibratedBody) -> None:
        self.body, sensing, robot = body, body.sensing, body.robot
        self._conditioner, self._dt = Conditioner(body.layout, sensing), sensing.timing.dt
        self._weights = low_pass(sensing.smoothing / self._dt)
        self._latency, lasting = sensing.latency, max(sensing.smoothing / 2, self._dt)
        self._limbs = [
            LimbObserver(own, found, lasting, body.effort == "no_gravity")
            for own, found in zip(body.regressors, body.calibrations, strict=False)
        ]
        self._surfaces = []
        for tip, name in enumerate(robot.tips):
            numbers = [
                i for i, each in enumerate(body.surfaces) if each.tip == name and each.active
            ]
            if numbers:
                table = np.array([body.surfaces[number].row for number in numbers])
                memory = np.zeros((len(numbers), *surface.MEMORY))
                self._surfaces.append((tip, np.array([*numbers, -1]), table, memory))

    def __call__(self, steps: Steps) -> TipReadings:
        """Return one row a step."""
        if len(steps) > _CHUNK_ROWS:
            return TipReadings.join([self(steps[rows]) for rows in chunks(len(steps), _CHUNK_ROWS)])
        found, robot = self._read(self._conditioner(steps), self._dt), self.body.robot
        if self._surfaces:
            points = self.body.rigid.poses(steps.after[:, : len(robot.joints)])[..., :3, 3]
        for tip, numbers, table, memory in self._surfaces:
            is_pressing = found.contacts[:, tip] & (found.places[:, tip] == AT_TIP)
            own = np.ascontiguousarray(points[:, tip]), found.forces[:, tip].copy(), is_pressing
            on = surface.follow_surfaces(
                table, *own, self._weights, self._dt, robot.limbs[tip].reach, memory
            )
            found.surfaces[:, tip], found.forces[:, tip] = numbers[on], own[1]
        if self.body.effort == "current":
            errors = _CURRENT_ERROR * found.forces
            found.covariances[:] += errors[..., None] * errors[..., None, :]
        return found

    def skim(self, motion: FilteredMotion, stride: int) -> TipReadings:
        """Read only every so many rows of filtered motion, and match no surfaces."""
        kept = motion.take(slice(None, None, stride))
        parts = chunks(len(kept.age), _CHUNK_ROWS)
        return TipReadings.join([self._read(kept.take(rows), stride * self._dt) for rows in parts])

    def modes(self, found: TipReadings) -> tuple[Ints, Floats]:
        """Return each row's mode, and the probability of its contact state."""
        body, touching = self.body, found.contacts
        modes = touching @ (1 << np.arange(touching.shape[1]))
        if body.surfaces:
            on = found.surfaces.max(axis=1)
            modes = np.where(
                (on >= 0) & (touching.sum(axis=1) == 1), body.first_surface + on, modes
            )
        return modes, np.maximum(found.chances, 1 - found.chances).prod(axis=1)

    def _read(self, motion: FilteredMotion, step: float) -> TipReadings:
        body, robot = self.body, self.body.robot
        found = TipReadings.blank(len(motion.age), len(robot.tips), len(robot.joints))
        terms = body.rigid.terms(motion.positions, motion.velocities, motion.accelerations)
        alive = (motion.held <= body.sensing.holds).all(axis=1)
        usable = motion.settled & alive
        found.poses[:], found.settled[:], found.sound[:] = terms.poses, motion.settled, usable
        found.alive[:] = alive
        found.speeds[:] = (motion.velocities + self._latency * motion.accelerations)[:, BASE:]
        efforts = motion.efforts
        gravity = robot.body.gravity(motion.positions) if body.effort == "no_gravity" else efforts
        for tip, limb in enumerate(self._limbs):
            limb.read(motion, terms, gravity, usable, step, tip, found)
        if body.stance:
            found.chances[:] = body.stance.chances(robot, motion, terms)
        if body.fault:
            found.sound[:] = False
        return found
