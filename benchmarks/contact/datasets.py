"""The labelled recordings, each split into a part to fit and a later part to score."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contact.plants import MORE_PLANTS
from reno_ros import Recording, read_log
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Simulation

JOINTS = "/joint_states/*/position,/joint_states/*/velocity", "/joint_states/*/effort"
FRANKA = "q[0-6],dq[0-6]", "tau_J[0-6]"
CUBE_HALF_SIDE = 0.0524
CUBE_CONTACT_HEIGHT = 0.003 - 0.0019
GO1_TROTS = 45.1, 64.2
UNKNOWN = -1


@dataclass
class Dataset:
    """`test` holds (recording, labels) pairs. A row with the label -1 is not scored.

    `train_labels` has those of `train`, for the methods that are taught.
    """

    train: list[Recording]
    train_labels: list[np.ndarray]
    test: list[tuple[Recording, np.ndarray]]

    @property
    def contacts(self):
        return len(set(np.concatenate([labels for _, labels in self.test])) - {UNKNOWN})


def split(recording, labels, share):
    cut = int(len(recording) * share)
    return Dataset(
        [recording[:cut]], [labels[:cut].astype(int)], [(recording[cut:], labels[cut:].astype(int))]
    )


def column(path, name):
    return read_log(path, name).states[:, 0]


def simulated(path, every=1):
    """Keep one row in `every`. A longer step has the mean effort, and the most common contact."""
    recording, labels = read_log(path, *JOINTS), column(path, "contact").astype(int)
    rows = np.arange(0, len(recording) - every, every)
    efforts = np.mean([recording.inputs[rows + k] for k in range(every)], axis=0)
    during = np.array([labels[np.maximum(rows - k, 0)] for k in range(every)])
    labels = np.array([np.bincount(step).argmax() for step in during.T])
    kept = Recording(recording.channels, recording.times[rows], recording.states[rows], efforts)
    return split(kept, labels, 0.5)


def franka(path):
    return split(read_log(path, *FRANKA), column(path, "label"), 0.6)


def gait_imu(folder, foot):
    path = folder / "walk_imu.csv"
    return split(read_log(path, f"{foot}_acc_*,{foot}_gyr_*"), column(path, f"{foot}_contact"), 0.5)


def gait_markers(folder, foot):
    """Toe and heel heights and their velocities, with the IMU file's labels."""
    side = foot[0].upper()
    heights = read_log(folder / "walk_mocap.csv", f"{side}_TOE_z,{side}_FCC_z")
    velocities = np.diff(heights.states, axis=0) / np.diff(heights.times)[:, None]
    recording = Recording.from_arrays(heights.times[1:], np.c_[heights.states[1:], velocities])
    contact = read_log(folder / "walk_imu.csv", f"{foot}_contact")
    rows = np.searchsorted(contact.times, recording.times).clip(max=len(contact) - 1)
    return split(recording, contact.states[rows, 0], 0.5)


def cube(folder):
    def labels(path):
        w, x, y, z, height = read_log(path, "qw,qx,qy,qz,z").states.T
        vertical = np.abs([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
        touching = height - CUBE_HALF_SIDE * vertical.sum(axis=0) < CUBE_CONTACT_HEIGHT
        return np.r_[UNKNOWN, touching[1:] | touching[:-1]]

    paths = sorted(folder.glob("toss_*.csv"))
    tosses = [read_log(path, "z,v[xyz],w[xyz]") for path in paths]
    truth = [labels(path) for path in paths]
    return Dataset(tosses[:60], truth[:60], list(zip(tosses[60:], truth[60:], strict=True)))


def emps(folder):
    train, test = (read_log(folder / f, "qm", "force") for f in ("train.csv", "test_pulses.csv"))

    def directions(recording):
        moves = np.diff(recording.states[:, 0], prepend=recording.states[0, 0])
        return np.where(moves == 0, UNKNOWN, moves > 0)

    return Dataset([train], [directions(train)], [(test, directions(test))])


def peeling(path):
    return split(read_log(path, "?_position,force_?"), column(path, "contact"), 0.6)


def go1_leg(path, leg, extra=""):
    """One leg's positions while it trots, alone or with their differences or the body's gyro."""
    gyro = "/imu/angular_velocity/?" if extra == "gyro" else ()
    whole = read_log(path, f"/joint_states/{leg}_*/position", gyro)
    if extra == "velocities":
        rates = np.diff(whole.states, axis=0, prepend=whole.states[:1]) / np.median(
            np.diff(whole.times)
        )
        names = [
            *whole.channels.state,
            *(n.replace("position", "velocity") for n in whole.channels.state),
        ]
        whole = Recording.from_arrays(whole.times, np.hstack([whole.states, rates]), None, names)
    rows = slice(*np.searchsorted(whole.times, GO1_TROTS))
    return split(whole[rows], column(path, f"contact_{leg}_foot")[rows], 0.6)


def all_datasets(folder: Path):
    """Map each set's name to a function that loads it."""
    sets = {}
    for plant in ("ball", "cartpole", "hopper", "hopper_flat"):
        path = folder / "simulated" / f"{plant}.csv"
        sets[f"{plant} 500 Hz"] = lambda path=path: simulated(path)
        sets[f"{plant} 100 Hz"] = lambda path=path: simulated(path, every=5)
    for path in sorted((folder / "franka_touch").glob("*.csv")):
        sets[f"franka {path.stem}"] = lambda path=path: franka(path)
    for foot in ("left", "right"):
        sets[f"gait IMU {foot}"] = lambda foot=foot: gait_imu(folder / "gait_imu", foot)
    for foot in ("left", "right"):
        sets[f"gait markers {foot}"] = lambda foot=foot: gait_markers(folder / "gait_imu", foot)
    sets["cube"] = lambda: cube(folder / "cube_toss")
    sets["emps"] = lambda: emps(folder / "emps")
    sets["peeling"] = lambda: peeling(folder / "peeling" / "peeling.csv")
    for extra in ("", "velocities", "gyro"):
        for leg in ("FR", "FL", "RR", "RL"):
            name = f"go1 {leg} with {extra}" if extra else f"go1 {leg}"
            sets[name] = partial(go1_leg, folder / "go1_trot" / "trot.csv", leg, extra)
    return sets


def simulated_datasets(seed):
    """Map names to functions that simulate our own robots: 20 s to fit, and 20 s to score."""

    def simulate(plant, rate):
        return lambda: split(*Simulation(plant, rate, seed).record(40), 0.5)

    plants = {"finger": PLANTS["finger"], "acrobot": PLANTS["acrobot"], **MORE_PLANTS}
    return {
        f"{name} {rate} Hz": simulate(plant, rate)
        for name, plant in plants.items()
        for rate in (500, 100)
    }
