"""The padded finger under the controller's own supervisor, in simulated time."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from reno_ros import Recording, SwitchedModel
from reno_ros.arrays import Floats
from reno_ros.control.history import INTERVALS
from reno_ros.control.reference import Reference
from reno_ros.control.settings import ControlSettings
from reno_ros.control.supervisor import Supervisor
from reno_ros.demo import presses
from reno_ros.physics.padded_finger import JOINTS, PADDED_FINGER
from reno_ros.physics.simulation import Simulation
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels

CONFIG = Path(__file__).parents[2] / "config" / "hil.yaml"
SHIPPED = {
    name.removeprefix("/**/"): section["ros__parameters"]
    for name, section in yaml.safe_load(CONFIG.read_text()).items()
}
RATE = SHIPPED["sim_robot"]["rate"]
CHANNELS = Channels(
    tuple(
        f"/joint_states/{joint}/{field}" for field in ("position", "velocity") for joint in JOINTS
    ),
    tuple(f"/joint_states/{joint}/effort" for joint in JOINTS),
)


def configured(**changes: Any) -> ControlSettings:
    """Return the shipped configuration's settings, with some changed."""
    given = {name: value for name, value in SHIPPED["controller"].items() if name != "input"}
    return ControlSettings(**given | changes)


class Trace(NamedTuple):
    """One row a sample. `efforts` act until the next row, and `forces` is their peak till then."""

    times: Floats
    states: Floats
    efforts: Floats
    forces: Floats

    def recording(self) -> Recording:
        return Recording.from_arrays(
            self.times, self.states, self.efforts, CHANNELS.state, CHANNELS.input
        )


class Rig:
    """A command acts from the sample after the one that it answers, as on the serial link."""

    def __init__(self, seed: int, **changes: Any) -> None:
        self.simulation, self.time = Simulation(PADDED_FINGER, RATE, seed), 0.0
        self.supervisor = Supervisor(configured(**changes), CHANNELS, lambda: self.time, seed)
        self.command = self.applied = self.supervisor.settings.each("safe_effort")
        self.run((INTERVALS + 1) / RATE)

    def answer(self, sample: Sample) -> Floats | None:
        """Return the command for a sample."""
        self.supervisor.vouched = self.time
        return self.supervisor.step(sample)

    def run(self, seconds: float) -> Trace:
        rows = []
        for _ in range(round(seconds * RATE)):
            self.time += 1 / RATE
            state = np.concatenate(self.simulation.sense())
            command = self.answer(Sample(self.time, state.tolist(), self.applied.tolist()))
            self.simulation.apply(self.command)
            rows.append((self.time, state, self.command, self.simulation.force))
            self.applied, self.command = self.command, self.command if command is None else command
        return Trace(*map(np.array, zip(*rows, strict=True)))

    def explore(self) -> Trace:
        seconds = self.supervisor.settings.excitation_seconds
        self.supervisor.excite()
        self.follow(presses.taps(self.time, seconds))
        return self.run(seconds)

    def enable(self, model: SwitchedModel) -> None:
        self.supervisor.offer(model)
        self.supervisor.enable()

    def follow(self, reference: Reference) -> None:
        self.supervisor.follow(reference)
