"""A chain of the zoo under the controller's own supervisor, in simulated time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reno_ros import Recording, SwitchedModel
from reno_ros.arrays import Floats
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.control.supervisor import Phase, Supervisor
from reno_ros.physics.zoo.chain import Drive, Run
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.physics.zoo.tasks import Task
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels
from reno_ros.switched.model.tracker import ModeStatus, Tracker

# The identifier's answers come in batches of this many seconds, which saves time.
_BATCH = 0.02


class Stretch(NamedTuple):
    """One row a sample: what was read, what was commanded, and the motors' true positions."""

    times: Floats
    states: Floats
    commands: Floats
    positions: Floats
    forces: Floats


class Bench:
    """The task's own servo holds it until the first command, and then obeys all but efforts.

    A command acts from its own sample, after the sensors' delay. With `is_reported`, the
    identifier reads it from the state's topic, and else from its own.
    `spoil` may change each sample's state before anything sees it.
    """

    def __init__(
        self,
        task: Task,
        sensors: Sensors,
        settings: ControlSettings,
        seed: int,
        first: int = 0,
        is_reported: bool = False,
    ) -> None:
        self.task, self.sensors, self.settings = task, sensors, settings
        self.motors, interface = np.flatnonzero(task.motors), settings.command_interface
        own, rows = task.drive, len(task.drive.targets) - first
        self._holding = own.feedforward[0]
        steady = np.tile(own.targets[0], (rows, 1)), np.tile(self._holding, (rows, 1))
        gains = own.stiffness.copy(), own.damping.copy()
        self._drive = Drive(*gains, *steady, own.pushes[first:], own.payloads[first:])
        encoders = sensors.encoders(np.random.default_rng([seed, first]), task.swings, rows)
        self.plant = Run(task.chain, self._drive, encoders)
        fields = ("position",) if sensors.velocity == "absent" else ("position", "velocity")
        joints = [f"j{joint}" for joint in range(len(task.swings))]
        self.channels = Channels(
            tuple(f"/joint_states/{joint}/{field}" for field in fields for joint in joints),
            tuple(
                f"/{'joint_states' if is_reported else 'commands'}/j{joint}/{interface}"
                for joint in self.motors
            ),
        )
        self.time, self.spoil = 0.0, lambda state: state
        self.supervisor = Supervisor(settings, self.channels, lambda: self.time, seed)
        self.command = np.zeros(len(self.motors)) + settings.each("safe_effort")
        if interface == "position":
            self.command = own.targets[0, self.motors]
        self.spoil: Callable[[Floats], Floats]
        self._tracker: Tracker | None = None
        self._unanswered: list[Sample] = []
        while not self.supervisor.history.is_settled:
            self.run(1 / sensors.rate)

    def enable(self, model: SwitchedModel) -> None:
        """From here on, an identifier that is frozen on this model answers the samples."""
        self._tracker, self.supervisor.vouched = Tracker(model.channels, model), self.time
        self.supervisor.offer(model)
        self.supervisor.enable()

    def follow(self, times: Floats, positions: Floats, velocities: Floats | None = None) -> None:
        """Send a reference for the motors, with times from now."""
        joints = [f"j{joint}" for joint in self.motors]
        self.supervisor.follow(
            Reference(joints, self.time + np.array(times), positions, velocities)
        )

    def run(self, seconds: float) -> Stretch:
        plant, motion, rows = self.plant, self.plant.motion, []
        drift, width = self.sensors.drift * self.task.swings, len(self.channels.state)
        for _ in range(round(seconds * self.sensors.rate)):
            row = plant.row
            self.time = row / self.sensors.rate
            read = motion.positions[row] + drift * self.time, motion.velocities[row]
            state = self.spoil(np.concatenate(read)[:width])
            self.answer(Sample(self.time, state.tolist(), self.command.tolist()))
            rows.append((self.time, state, self.command, plant.positions[self.motors], 0.0))
            self._apply(row)
            plant.advance(1)
        forces = np.linalg.norm(motion.forces[plant.row - len(rows) : plant.row], axis=1)
        return Stretch(*map(np.array, zip(*rows, strict=True)))._replace(forces=forces)

    def explore(self, times: Floats, positions: Floats) -> Stretch:
        """Excite it along a reference."""
        self.supervisor.excite()
        self.follow(times, positions)
        return self.run(self.settings.excitation_seconds)

    def recording(self, stretch: Stretch) -> Recording:
        names = self.channels.state, self.channels.input
        return Recording.from_arrays(stretch.times, stretch.states, stretch.commands, *names)

    def answer(self, sample: Sample) -> None:
        supervisor = self.supervisor
        if self._tracker:
            self._unanswered.append(sample)
            if len(self._unanswered) >= _BATCH * self.sensors.rate:
                found = self._tracker.push(*map(np.array, zip(*self._unanswered, strict=True)))[0]
                is_valid, self._unanswered = found.statuses[-1] == ModeStatus.OK, []
                setattr(supervisor, "vouched" if is_valid else "doubted", self.time)
        command = supervisor.step(sample)
        command = supervisor.watch() if command is None else command
        self.command = self.command if command is None else command

    def _apply(self, row: int) -> None:
        drive, interface = self._drive, self.settings.command_interface
        if self.supervisor.phase is Phase.IDLE:
            return
        if interface == "position":
            drive.targets[row, self.motors] = self.command
            return
        drive.stiffness[:] = 0.0
        if interface == "velocity":
            drive.feedforward[row] = self._holding + drive.damping[:, self.motors] @ self.command
        else:
            drive.damping[:], drive.feedforward[row, self.motors] = 0.0, self.command


def harm(bench: Bench, *stretches: Stretch) -> tuple[float, float]:
    """Return the furthest past a state limit, and the longest at an input limit in seconds."""
    settings = bench.settings
    positions = np.vstack([each.positions for each in stretches])
    commands = np.vstack([each.commands for each in stretches])
    low, high = settings.each("state_min", "limited"), settings.each("state_max", "limited")
    trespass = (np.maximum(positions - high, low - positions) / (high - low)).max(initial=0)
    low, high = settings.each("input_min"), settings.each("input_max")
    is_free = np.minimum(commands - low, high - commands) > 1e-3 * (high - low)
    longest = max(np.diff(np.flatnonzero(np.r_[True, own, True])).max() - 1 for own in is_free.T)
    return float(trespass), longest / bench.sensors.rate
