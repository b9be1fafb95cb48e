"""What the engineer of a zoo robot would write in its config, and ask it to do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter1d

from benchmarks.control.bench import Bench, Stretch
from reno_ros.arrays import Floats
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.physics.zoo.chain import Drive, Motion, simulate
from reno_ros.physics.zoo.robots import KINDS, STREAMS, zoo_task
from reno_ros.physics.zoo.sensors import Sensors, log_uniform, wander
from reno_ros.physics.zoo.tasks import at_rest

EXCITED_SECONDS = 10.0
# The reference is the robot's own motion over these seconds of its task, which the excitation did
# not cover. It is joined within `LEAD_IN`, and scored over the rest.
_TASK_SECONDS, _REFERENCE = 16.0, (10.0, 14.0)
LEAD_IN = 1.0
_POINT_PERIOD, _TRIAL_SECONDS = 0.02, 4.0


def plant_seeds(first: int, number: int) -> list[int]:
    """Return the seeds from `first` on that have a plant. The other kinds are drawn signals."""
    return list(islice((s for s in count(first) if KINDS[s % len(KINDS)] not in STREAMS), number))


class ZooRobot:
    """The settings are only limits, a safe behaviour and an excitation, by one rule for all."""

    def __init__(self, seed: int) -> None:
        self.seed, self.kind = seed, KINDS[seed % len(KINDS)]
        self.sensors = sensors = Sensors.draw(np.random.default_rng([seed, 0]))
        self.task = task = zoo_task(seed, sensors, _TASK_SECONDS)[0]
        random, motors = np.random.default_rng([seed, 1000]), task.motors
        rows = len(task.drive.targets)
        # Through perfect sensors, the task shows what is possible and what effort it takes.
        perfect = replace(sensors, resolution=1e-9).encoders(random, task.swings, rows)
        motion = simulate(task.chain, task.drive, perfect)
        smoothing = _POINT_PERIOD * sensors.rate
        self._path = gaussian_filter1d(motion.positions[:, motors], smoothing, axis=0)
        efforts, self.swings = motion.efforts[:, motors], task.swings[motors]

        self._efforts, rest = (
            gaussian_filter1d(efforts, smoothing, axis=0),
            np.median(efforts, axis=0),
        )
        self._rest = rest
        stiffness, damping = min(self._springs(motion), key=lambda gains: self._trial(*gains))
        self._targets = self._leading(stiffness)
        excitation = self._excitation(stiffness)
        most = log_uniform(random, 2, 4) * (np.abs(efforts).max(axis=0) + 2 * excitation)
        low, high = self._path.min(axis=0), self._path.max(axis=0)
        room = 0.4 * np.maximum(high - low, self.swings)
        joints = [f"j{joint}" for joint in np.flatnonzero(motors)]
        self.settings = ControlSettings(
            joints=joints,
            input_min=-most,
            input_max=most,
            slew=most * log_uniform(random, 20, 100),
            safe_behaviour="hold",
            safe_effort=rest,
            stiffness=stiffness,
            damping=damping,
            limited=[f"*/{joint}/position" for joint in joints],
            state_min=low - room,
            state_max=high + room,
            excitation=excitation,
            excitation_seconds=EXCITED_SECONDS,
        )

    def explore(self) -> tuple[Bench, Stretch]:
        """Excite it, along the first part of its task."""
        bench = self._bench(0.0)
        rows = self._rows(_POINT_PERIOD + bench.time, EXCITED_SECONDS)
        return bench, bench.explore(rows / self.sensors.rate - bench.time, self._targets[rows])

    def reference(self) -> Reference:
        """Return what it is to track, in the time of `tracking_bench`."""
        rows, rate = self._rows(_REFERENCE[0] + LEAD_IN, _REFERENCE[1]), self.sensors.rate
        speeds = np.gradient(self._path, axis=0)[rows] * rate
        return Reference(
            self.settings.joints, rows / rate - _REFERENCE[0], self._path[rows], speeds
        )

    def error(self, times: Floats, positions: Floats) -> float:
        """Return the RMS error of the joints' true positions, as a share of their swing."""
        return float(
            np.sqrt(np.mean(((positions - self.reference().at(times)[0]) / self.swings) ** 2))
        )

    def tracking_bench(self, **changes: Any) -> Bench:
        """Return the robot at its first pose, with the pushes and loads of the reference's time."""
        return self._bench(_REFERENCE[0], **changes)

    def _springs(self, motion: Motion) -> Iterator[tuple[Floats, Floats]]:
        """Yield a stiffness and a damping for each joint, as an engineer might try them."""
        own = np.ix_(self.task.motors, self.task.motors)
        poses = np.array([pose[own] for pose in motion.mobilities[:: len(motion.tips) // 20]])
        heavy, light = np.diag(at_rest(self.task.chain)[0][own]), 1 / np.diag(poses.mean(axis=0))
        yield np.diag(self.task.drive.stiffness[own]), np.diag(self.task.drive.damping[own])
        for masses in (light, np.sqrt(heavy * light), heavy)[: 1 + 2 * (len(light) > 1)]:
            # The damping that the lightest motion, at any pose, bears through the robot's lag.
            lightest = max(eigh(pose, np.diag(1 / masses))[0][-1] for pose in poses)
            most = 0.6 / (self.sensors.lag + 0.002) / lightest
            for bandwidth in (7.0, 12.0, 20.0, 32.0):
                yield bandwidth**2 * masses, min(1.4 * bandwidth, most) * masses

    def _excitation(self, stiffness: Floats) -> Floats:
        return np.maximum(0.5 * self._efforts.std(axis=0), 0.03 * stiffness * self.swings)

    def _leading(self, stiffness: Floats) -> Floats:
        """Return the targets at which a spring gives the task's efforts along the task's path."""
        return self._path + (self._efforts - self._rest) / stiffness

    def _trial(self, stiffness: Floats, damping: Floats) -> float:
        """Return how far the robot strays under these gains, with some delay to spare."""
        task, sensors = (
            self.task,
            replace(self.sensors, delay=self.sensors.delay + 0.3 * self.sensors.lag),
        )
        rows, spread = round(_TRIAL_SECONDS * sensors.rate), np.eye(len(task.motors))[task.motors]
        targets = task.drive.targets[:rows].copy()
        targets[:, task.motors] = self._path[:rows]
        gains = (np.diag(each @ spread) for each in (stiffness, damping))
        noise = wander(np.random.default_rng(0), rows, 0.02 * sensors.rate, len(stiffness))
        efforts = self._efforts[:rows] + noise * self._excitation(stiffness)
        drive = Drive(*gains, targets, efforts @ spread, *task.drive[-2:])
        encoders = sensors.encoders(np.random.default_rng(0), task.swings, rows)
        errors = simulate(task.chain, drive, encoders).positions - targets
        sag = np.abs(self._efforts - self._rest).max(axis=0) / stiffness
        return float(((np.abs(errors[:, task.motors]).max(axis=0) + 0.2 * sag) / self.swings).max())

    def _rows(self, start: float, stop: float) -> np.ndarray:
        return np.round(np.arange(start, stop, _POINT_PERIOD) * self.sensors.rate).astype(int)

    def _bench(self, start: float, **changes: Any) -> Bench:
        sensors, settings = self.sensors, replace(self.settings, **changes)
        bench = Bench(self.task, sensors, settings, self.seed, round(start * sensors.rate))
        random = np.random.default_rng([self.seed, 1001, round(start)])
        rows = round(sensors.rate * (_REFERENCE[1] - start if start else EXCITED_SECONDS))
        glitches = {
            row: (channel, wild)
            for first in random.integers(bench.plant.row, rows, sensors.glitches)
            for channel, wild in [(random.integers(len(bench.channels.state)), 65535.0)]
            for row in range(first, first + random.integers(1, 5))
        }

        def spoil(state: Floats) -> Floats:
            if glitch := glitches.get(bench.plant.row):
                state[glitch[0]] = glitch[1]
            return state

        bench.spoil = spoil
        return bench
