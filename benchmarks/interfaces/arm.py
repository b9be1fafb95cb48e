"""An arm of coupled, sprung joints. Two have a soft stop each, which makes four modes."""

from pathlib import Path

import numpy as np
from numba import njit

from reno_ros import Recording
from reno_ros.logs.writing import write_table

RATE = 2000
STATE, INPUT = "/joint_states/*/position,/joint_states/*/velocity", "/joint_states/*/effort"


def arm(rows: int, joints: int = 7, seed: int = 0, rate: float = RATE) -> Recording:
    """Return a run of 2 × joints states and as many inputs as joints."""
    random, times = np.random.default_rng(seed), np.arange(rows) / rate
    coupling = np.random.default_rng(joints).normal(0, 4, (joints, joints))
    springs = 60 * np.eye(joints) + coupling + coupling.T
    efforts = 6 * np.sin(times[:, None] * np.linspace(9, 20, joints))
    efforts += random.normal(0, 2, (rows, joints))
    states = _simulated(springs, efforts, 1 / rate)
    states += random.normal(0, np.repeat([1e-6, 1e-4], joints), states.shape)
    position, velocity, effort = (
        [f"/joint_states/j{i}/{field}" for i in range(joints)]
        for field in ("position", "velocity", "effort")
    )
    return Recording.from_arrays(1 + times, states, efforts, position + velocity, effort)


@njit(cache=True)
def _simulated(springs: np.ndarray, efforts: np.ndarray, step: float) -> np.ndarray:
    rows, joints = efforts.shape
    states, position, velocity = np.zeros((rows, 2 * joints)), np.zeros(joints), np.zeros(joints)
    for row in range(rows):
        states[row, :joints], states[row, joints:] = position, velocity
        push = efforts[row] - springs @ position - 3 * velocity
        for joint in range(2):
            if position[joint] > 0.01:
                push[joint] -= 4000 * (position[joint] - 0.01) + 20 * velocity[joint]
        velocity += push * step
        position += velocity * step
    return states


def arm_csv(folder: Path, rows: int, joints: int = 7) -> Path:
    """Write a run once, with the eight decimals of a usual logger."""
    path = folder / f"arm_{joints}_{rows}.csv"
    if not path.exists():
        run = arm(rows, joints)
        columns = np.column_stack([run.times, run.states, run.inputs]).round(8).T
        write_table(path, list(zip(("time", *run.channels.all), columns, strict=True)))
    return path
