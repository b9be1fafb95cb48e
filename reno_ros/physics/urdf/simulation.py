"""Runs an arm or a quadruped from its URDF, one sample at a time."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.physics.urdf.arm_task import ArmTask
from reno_ros.physics.urdf.disturbances import Pushes, carried_share
from reno_ros.physics.urdf.drives import Drives
from reno_ros.physics.urdf.gait import Gait
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.plant import UrdfPlant
from reno_ros.physics.urdf.run import Run
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.sensors import UrdfSensors
from reno_ros.physics.urdf.servo import PositionServo
from reno_ros.physics.urdf.skeleton import GRAVITY, Skeleton
from reno_ros.signals.recording import Recording

# The holding servo's bandwidth times the loop's lag, and the least lag that it is tuned for.
_HOLDING_PHASE, _SHORTEST_LAG = 0.3, 0.005
_USUAL = Scenario()
_NOTHING = np.zeros(0)
_IMU_CHANNELS = [
    f"/imu/{field}/{axis}"
    for field in ("angular_velocity", "linear_acceleration")
    for axis in "xyz"
]


class UrdfReading(NamedTuple):
    """One sample, and the truth of the step that ended at it. What is not reported is empty."""

    positions: Floats
    velocities: Floats
    efforts: Floats
    imu: Floats
    contacts: np.ndarray
    forces: Floats
    payload: float


class UrdfSimulation:
    """An arm on a fixed base if there is one tip, and a quadruped on a floor if there are four.

    With no tips they are guessed. `joints` names the joints that move them, limb by limb. A
    reported command acts `scenario.delay` rows later. A measured torque or current acts at once.
    """

    def __init__(
        self, urdf: str, tips: Sequence[str] = (), scenario: Scenario = _USUAL, seed: int = 0
    ) -> None:
        self.skeleton = skeleton = Skeleton(urdf, tips)
        self.scenario, self.dt, self.tips = scenario, 1 / scenario.rate, skeleton.tips
        self.joints = [joint.name for joint in skeleton.joints]
        self.has_imu = skeleton.is_legged and scenario.imu
        # With a stream each, a seed's plant stays the same in every scenario.
        streams = np.random.default_rng(seed).spawn(7)
        drives, task, plant, sensors, pushes, self._random, servo = streams
        self.drives = Drives(skeleton, drives)
        self._model = NominalModel(skeleton, self.drives.rated_inertia)
        arguments = skeleton, self._model, scenario, task
        self._task = Gait(*arguments) if skeleton.is_legged else ArmTask(*arguments)
        self.surfaces, start = tuple(self._task.surfaces), self._task.start
        self.plant = UrdfPlant(skeleton, self.drives, self.surfaces, scenario, start, plant)
        self.sensors = UrdfSensors(skeleton, scenario, sensors)
        self._pushes = Pushes(skeleton, scenario.push, pushes) if scenario.push else None
        self._servo = PositionServo(self._model, scenario, servo)
        self._pending = deque([self._model.gravity(start)] * scenario.delay)
        self._row, self._payload, self._contacts = 0, 0.0, self.plant.touching
        self._held = self.plant.positions.copy()

    def place(self, positions: Floats) -> None:
        """Put an arm that has not yet moved in another pose."""
        self.plant.positions[:], self._held = positions, positions
        self._pending = deque([self._model.gravity(positions)] * self.scenario.delay)

    def outline(self, positions: Floats) -> Floats:
        """Return where an arm's joints and its tip are in a pose."""
        self._model.move(positions)
        return np.vstack([self._model.anchors, self._model.tips])

    def step(self, efforts: Floats | None = None) -> UrdfReading:
        """Read the sensors, and run one period under these efforts or the robot's own."""
        positions, velocities = self.sensors.joints(self.plant.positions)
        if efforts is None:
            efforts = self._task.command(positions, velocities, self.plant)
        self._held = positions
        return self._run(positions, velocities, efforts)

    def follow(self, targets: Floats) -> UrdfReading:
        """Run one period of an arm under its position servo, with these commands."""
        positions, velocities = self.sensors.joints(self.plant.positions)
        self._held = positions
        efforts = self._servo.efforts(targets, positions, self.plant.speeds)
        # The servo is in the drive, so the delay is of the targets and not of its efforts.
        self._pending = deque([self._clipped(efforts)] * self.scenario.delay)
        return self._run(positions, velocities, efforts)

    def hold(self) -> UrdfReading:
        """Run one period under a servo that keeps the joints where the last `step` found them."""
        positions, velocities = self.sensors.joints(self.plant.positions)
        bandwidth, count = _HOLDING_PHASE / max(self.scenario.lag, _SHORTEST_LAG), len(positions)
        accelerations = np.zeros(len(self.plant.speeds))
        accelerations[-count:] = bandwidth * (
            bandwidth * (self._held - positions) - 1.6 * velocities
        )
        self._model.move(positions)
        efforts = self._model.efforts(0.0, accelerations)
        if self.skeleton.is_legged:
            efforts -= GRAVITY * self.skeleton.mass * self._model.jacobians[:, 2].mean(axis=0)
        return self._run(positions, velocities, efforts[-count:])

    def record(self, seconds: float) -> Run:
        """Run on for a while under the robot's own controller."""
        if not self.dt <= seconds < np.inf:
            raise RenoError(f"a run must last at least one period, {self.dt} s, not {seconds}")
        times = (self._row + np.arange(round(seconds / self.dt))) * self.dt
        rows = UrdfReading._make(map(np.array, zip(*(self.step() for _ in times), strict=True)))

        def names(field: str, values: Floats) -> list[str]:
            return [f"/joint_states/{joint}/{field}" for joint in self.joints if values.size]

        recording = Recording.from_arrays(
            times,
            np.hstack([rows.positions, rows.velocities]),
            np.hstack([rows.efforts, rows.imu]),
            names("position", rows.positions) + names("velocity", rows.velocities),
            names("effort", rows.efforts) + (_IMU_CHANNELS if self.has_imu else []),
        )
        contacts, payload = rows.contacts.astype(np.int64), np.asarray(rows.payload)
        return Run(
            recording, self.tips, contacts, rows.forces, self.surfaces, self.plant.mass, payload
        )

    def _run(self, positions: Floats, velocities: Floats, efforts: Floats) -> UrdfReading:
        plant, command = self.plant, self._clipped(efforts)
        self._pending.append(command)
        acting = self._pending.popleft()
        reading = UrdfReading(
            positions,
            velocities if self.scenario.velocity else _NOTHING,
            self._reported(command, acting, positions),
            self.sensors.imu(plant.imu) if self.has_imu else _NOTHING,
            self._contacts,
            plant.forces,
            self._payload,
        )
        self._advance(acting)
        return reading

    def _clipped(self, efforts: Floats) -> Floats:
        return np.minimum(np.maximum(efforts, -self.drives.limit), self.drives.limit)

    def _reported(self, command: Floats, acting: Floats, positions: Floats) -> Floats:
        match self.scenario.effort:
            case "command":
                return command
            case "no_gravity":
                return command - self._model.gravity(positions)
            case "torque":
                return self.sensors.torques(acting)
            case "current":
                return self.sensors.torques(acting) / self.sensors.torque_constants
        return _NOTHING

    def _advance(self, efforts: Floats) -> None:
        plant, drives, time = self.plant, self.drives, self._row * self.dt
        if (payload := self.scenario.pickup * carried_share(time)) != self._payload:
            self._payload = payload
            plant.carry(payload)
        if self._pushes:
            plant.push[:] = self._pushes.wrench(time)
        ripple = drives.ripple * self._random.standard_normal(len(efforts))
        plant.apply(efforts + drives.offset + ripple)
        self._contacts = plant.touching
        if self._pushes and plant.push.any():
            self._contacts = plant.touching | self._pushes.tips
        self._row += 1
