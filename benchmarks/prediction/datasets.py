"""The runs to predict, by group. Each is a list of recordings to fit, and a later one to score."""

from functools import partial

import numpy as np

from benchmarks.contact import datasets as contact
from reno_ros import Recording, read_log

LEGS = "FR", "FL", "RR", "RL"


def unlabelled(load):
    dataset = load()
    return dataset.train, [recording for recording, _ in dataset.test]


def split(recording):
    cut = int(0.6 * len(recording))
    return [recording[:cut]], [recording[cut:]]


def log(path, state, input=()):
    return split(read_log(path, state, input))


def cube(folder):
    """q and −q are one orientation, so each toss gets the sign that changes least."""
    tosses = []
    for path in sorted(folder.glob("toss_*.csv")):
        toss = read_log(path, "q[wxyz],z,v[xyz],w[xyz]")
        turns = toss.states[:, :4]
        turns[1:] *= np.cumprod(np.sign((turns[1:] * turns[:-1]).sum(axis=1)))[:, None]
        tosses.append(toss)
    return tosses[:60], tosses[60:]


def handwriting(folder):
    def letter(path):
        pen = read_log(path, "vx,vy,force_rate")
        moving = np.flatnonzero(pen.states.any(axis=1))
        return pen[moving[0] : moving[-1] + 1]

    return tuple(list(map(letter, sorted(folder.glob(f"?_[{n}].csv")))) for n in ("123", "45"))


def go1(path):
    whole = read_log(path, "/joint_states/*/position")
    return split(whole[slice(*np.searchsorted(whole.times, contact.GO1_TROTS))])


def groups(folder, seed):
    """Map each group's name to its sets, and each set's name to a function that loads it."""
    labelled = {**contact.all_datasets(folder), **contact.simulated_datasets(seed)}
    sets = {name: partial(unlabelled, load) for name, load in labelled.items()}
    real = {n: load for n, load in sets.items() if not n.endswith(("Hz", "velocities", "gyro"))}
    real |= {
        "go1, 12 joints": partial(go1, folder / "go1_trot" / "trot.csv"),
        "cube": partial(cube, folder / "cube_toss"),
        "handwriting": partial(handwriting, folder / "handwriting"),
        "iiwa": partial(
            log,
            folder / "iiwa_wrench" / "01-tag_multimodal.csv",
            "*pose.position.?,*wrench.force.?",
        ),
        "turtlebot3": partial(
            log,
            next((folder / "bag_turtlebot3").glob("rosbag2*")),
            "/odom/twist/twist/linear/x,/odom/twist/twist/angular/z",
            "/cmd_vel/twist/linear/x,/cmd_vel/twist/angular/z",
        ),
        "husky": partial(
            log,
            folder / "bag_husky" / "test1.bag",
            "/imu/data/angular_velocity/?,/imu/data/linear_acceleration/?",
        ),
    }
    legs = {
        f"go2 {leg}": partial(
            log,
            folder / "full_size" / "go2.csv",
            f"/joint_states/{leg}_*/position,/joint_states/{leg}_*/velocity",
            f"/joint_states/{leg}_*/effort",
        )
        for leg in LEGS
    }
    plants = {name: load for name, load in sets.items() if name.endswith("Hz")}
    return {"Real recordings": real, "Simulated legs": legs, "Simulated plants": plants}


def as_arrays(recordings: list[Recording]):
    """Return what another release needs to rebuild them."""
    return [
        (r.times.tolist(), r.states.tolist(), r.inputs.tolist(), r.channels.state, r.channels.input)
        for r in recordings
    ]
