"""Runs a random robot, and returns its log with the truth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from reno_ros.arrays import Floats, Ints
from reno_ros.physics.zoo import streams
from reno_ros.physics.zoo.chain import Motion, simulate
from reno_ros.physics.zoo.sensors import Sensors, log_uniform, wander
from reno_ros.physics.zoo.tasks import TASKS, Clock, Task, walled
from reno_ros.signals.recording import Recording

SECONDS = 25.0
# A third have neither contact nor dry friction.
KINDS = (
    *("wall", "free", "hopper", "walls", "free", "pushed", "wall", "payload", "backlash"),
    *("walker", "free", "wall", "hopper", "linear", "friction", "wall", "free", "wrist"),
    *("stride", "payload", "walls", "walker", "free", "pushed", "wall", "rover", "backlash"),
    *("toss", "free", "wall", "hopper", "linear", "guided", "walls", "free", "stride"),
    *("pressed", "free", "trot"),
)
WITHOUT_CONTACT = ("free", "payload", "linear", "rover")
# These have their shapes drawn, at up to this rate, in place of a simulation.
STREAMS = ("linear", "rover", "stride", "toss", "guided", "pressed", "trot")
_STREAM_RATE = 500.0
# A robot is drawn again unless each contact state has this share of each half of its run.
_LEAST_SHARE = 0.005


@dataclass(frozen=True)
class ZooRun:
    """`contacts` has each row's true state, and −1 where there is none.

    `gains` (joints, inputs) is the mean acceleration that a unit of effort gives in free motion.
    """

    kind: str
    sensors: Sensors
    recording: Recording
    contacts: Ints
    gains: Floats | None


def zoo_run(seed: int, sensors: Sensors | None = None, seconds: float = SECONDS) -> ZooRun:
    """Return the robot of this seed, through its own random sensors unless others are given."""
    kind = KINDS[seed % len(KINDS)]
    sensors = sensors or Sensors.draw(np.random.default_rng([seed, 0]))
    if kind in STREAMS:
        random = np.random.default_rng([seed, 1])
        sensors = replace(
            sensors, rate=min(sensors.rate, _STREAM_RATE) / (5 if kind == "rover" else 1)
        )
        channels, contacts = getattr(streams, kind)(
            random, np.arange(round(seconds * sensors.rate)) / sensors.rate
        )
        return ZooRun(kind, sensors, sensors.recording(random, channels), contacts, None)
    task, motion, random = zoo_task(seed, sensors, seconds)
    contacts = _truth(kind, task, motion)
    recording = sensors.recording(random, _channels(random, kind, task, motion, sensors))
    gains = motion.mobilities[contacts == 0].mean(axis=0)[:, task.motors]
    return ZooRun(kind, sensors, recording, contacts, gains)


def zoo_task(
    seed: int, sensors: Sensors, seconds: float
) -> tuple[Task, Motion, np.random.Generator]:
    """Return a simulated kind's robot, its run under its own servo, and the generator as it is."""
    kind = KINDS[seed % len(KINDS)]
    times = np.arange(round(seconds * sensors.rate)) / sensors.rate
    for attempt in range(1, 200):
        random = np.random.default_rng([seed, attempt])
        task = TASKS[kind](random, Clock(times, sensors.lag))
        encoders = sensors.encoders(random, task.swings, len(times))
        motion = simulate(task.chain, task.drive, encoders)
        if kind in ("wall", "walls", "wrist") and np.isfinite(motion.positions).all():
            task = walled(random, task, motion, 1 + (kind == "walls"))
            motion = simulate(task.chain, task.drive, encoders)
        contacts = _truth(kind, task, motion)
        states = 1 + (len(task.chain.stops) or kind not in WITHOUT_CONTACT)
        halves = [
            np.bincount(half[half >= 0], minlength=states) for half in np.array_split(contacts, 2)
        ]
        is_tame = (np.ptp(motion.positions.clip(-1e9, 1e9), axis=0) < 6 * task.swings).all()
        if (
            np.isfinite(motion.positions).all()
            and is_tame
            and np.min(halves) > _LEAST_SHARE * len(times) / 2
        ):
            break
    return task, motion, random


def _truth(kind: str, task: Task, motion: Motion) -> Ints:
    if task.pressed is not None:
        return task.pressed
    if kind == "friction":
        speeds = motion.true_velocities[:, 0]
        return np.where(np.abs(speeds) < 0.05 * speeds.std(), -1, speeds > 0)
    return motion.contacts


def _channels(
    random: np.random.Generator, kind: str, task: Task, motion: Motion, sensors: Sensors
) -> dict[str, Floats]:
    """Most robots report their joints and efforts. Some have other sensors in their place."""
    joints, rows, choice = sensors.joints(motion, task.swings), len(motion.tips), random.random()

    def sensed(name: str, values: Floats, most: float) -> dict[str, Floats]:
        noise = log_uniform(random, most / 8, most) * values.std(axis=0).mean()
        noisy = values + noise * wander(random, rows, 0.004 * sensors.rate, values.shape[1])
        return streams.named(name, noisy)

    efforts = {
        f"/joint_states/j{i}/effort": motion.efforts[:, i] for i in np.flatnonzero(task.motors)
    }
    if kind == "wrist":
        forces = _low_pass(
            motion.forces - task.drive.pushes, sensors.rate * log_uniform(random, 0.002, 0.03)
        )
        return joints | sensed("/wrench/data[{}]", forces, 0.1)
    if kind == "pushed":
        return joints | sensed("/joint_states/j{}/effort", motion.efforts, 0.15)
    if kind == "walker" and choice > 0.8:
        return sensed("/leg/torque[{}]", motion.efforts, 0.2)
    if kind == "walker" and choice < 0.3:
        # The body's sway says nothing of this leg, though a user may name it as an input.
        return joints | sensed(
            "/body/{}/effort", wander(random, rows, 0.03 * sensors.rate, 2) ** 3, 0.1
        )
    is_blind = choice < {"walker": 0.6, "free": 0.15, "hopper": 0.15}.get(kind, 0)
    return joints if is_blind else joints | efforts


def _low_pass(rows: Floats, memory: float) -> Floats:
    keep = np.exp(-1 / memory)
    return lfilter([1 - keep], [1, -keep], rows, axis=0)
