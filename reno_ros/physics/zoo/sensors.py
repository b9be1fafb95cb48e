"""Ordinary sensors, and their faults."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from reno_ros.arrays import Floats
from reno_ros.physics.zoo.chain import Encoders, Motion
from reno_ros.signals.recording import Recording

RATES = (100, 200, 250, 500, 1000, 2000, 5000)
VELOCITIES = ("measured", "differenced", "filtered", "absent")


@dataclass(frozen=True)
class Sensors:
    """`resolution` and `drift` (a second) are shares of a joint's swing. Times are in seconds.

    `glitches` counts the bursts of wild values. `stray` adds an irrelevant channel.
    """

    rate: float = 500.0
    resolution: float = 1e-5
    velocity: str = "measured"
    filter_time: float = 0.005
    delay: float = 0.0
    glitches: int = 0
    drift: float = 0.0
    stray: bool = False

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Sensors":
        """Draw a set at random."""
        return cls(
            float(random.choice(RATES)),
            log_uniform(random, 5e-6, 1e-3),
            str(random.choice(VELOCITIES)),
            random.uniform(0.002, 0.01),
            random.uniform(0, 0.02) * (random.random() < 0.7),
            int(random.integers(1, 4)) * (random.random() < 0.3),
            random.uniform(-1e-3, 1e-3) * (random.random() < 0.25),
            random.random() < 0.2,
        )

    @property
    def lag(self) -> float:
        """The seconds from a motion to the effort that answers it."""
        return self.delay + 1 / self.rate + self.filter_time * (self.velocity in VELOCITIES[2:])

    def encoders(self, random: np.random.Generator, swings: Floats, rows: int) -> Encoders:
        """Return what a controller reads of joints that swing this far."""
        steps, dt = self.resolution * swings, 1 / self.rate
        keeps = {"measured": -1.0, "differenced": 0.0}
        keep = keeps.get(self.velocity, float(np.exp(-dt / self.filter_time)))
        noise = random.standard_normal((rows, 2, len(swings))) * steps * [[0.1], [50.0]]
        return Encoders(dt, self.delay, steps, keep, noise)

    def joints(self, motion: Motion, swings: Floats) -> dict[str, Floats]:
        """Return the joints' channels by name."""
        times = np.arange(len(motion.positions)) / self.rate
        fields = {"position": motion.positions + self.drift * swings * times[:, None]}
        if self.velocity != "absent":
            fields["velocity"] = motion.velocities
        return {
            f"/joint_states/j{joint}/{field}": values[:, joint]
            for field, values in fields.items()
            for joint in range(len(swings))
        }

    def recording(self, random: np.random.Generator, columns: dict[str, Floats]) -> Recording:
        """Return the log of these channels, with its faults. An effort's name makes an input."""
        rows, columns = len(next(iter(columns.values()))), dict(columns)
        times = np.arange(rows) / self.rate
        if self.stray:
            columns["/stray/data"] = wander(random, rows, log_uniform(random, 1, 300), 1)[:, 0]
        state = [name for name in columns if not name.endswith("effort")]
        names = state + [name for name in columns if name not in state]
        table = np.column_stack([columns[name] for name in names])
        for first in random.integers(rows, size=self.glitches):
            wild = random.choice([65535.0, -1000.0])
            table[first : first + random.integers(1, 5), random.integers(len(names))] = wild
        states, inputs = np.split(table, [len(state)], axis=1)
        return Recording.from_arrays(times, states, inputs, state, names[len(state) :])


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def wander(random: np.random.Generator, rows: int, memory: float, columns: int) -> Floats:
    """Return noise of deviation 1 that forgets itself over `memory` rows."""
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=(rows, columns)), axis=0)
