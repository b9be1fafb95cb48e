"""Small systems with known modes, which need no simulator."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from reno_ros import Recording
from reno_ros.physics.zoo.sensors import wander

DT = 0.005
STATE, INPUT = (
    ("/joint_states/cart/position", "/joint_states/cart/velocity"),
    ("/joint_states/cart/effort",),
)


class Run(NamedTuple):
    recording: Recording
    contacts: np.ndarray


def wall_matrix(mass=1.0, stiffness=0.0, wall=0.0):
    """[A B c] of a damped mass on a weak spring, pressed into a wall at `wall`."""
    spring, damping = 30 + stiffness, 1 + stiffness / 100
    velocity = np.array([-spring, -damping, 1, stiffness * wall]) * DT / mass + [0, 1, 0, 0]
    return np.array([[1, 0, 0, 0] + DT * velocity, velocity])


def cart(steps=3000, seed=0, mass=1.0, walls=(0.1,), stiffness=1500.0, start=None, noise=1.0):
    """A driven mass between soft walls. Contact k is with walls[k - 1]. It goes on from `start`."""
    random = np.random.default_rng(seed)
    first = 0.0 if start is None else start.recording.times[-1] + DT
    times = first + DT * np.arange(steps)
    efforts = 5 * np.sin(4.5 * times) + 1.5 * np.sin(1.3 * times) + random.normal(0, 1.5, steps)
    states, contacts = np.zeros((steps + 1, 2)), np.zeros(steps + 1, int)
    states[0] = 0 if start is None else start.recording.states[-1]
    for t in range(steps):
        touched = [k for k, wall in enumerate(walls, start=1) if states[t, 0] / wall > 1]
        contacts[t + 1] = max(touched, default=0)
        matrix = (
            wall_matrix(mass, stiffness, walls[touched[0] - 1]) if touched else wall_matrix(mass)
        )
        states[t + 1] = matrix @ [*states[t], efforts[t], 1]
    measured = states[:-1] + noise * random.normal(0, [1e-5, 3e-4], (steps, 2))
    return Run(Recording.from_arrays(times, measured, efforts, STATE, INPUT), contacts[:-1])


def spring(kind, seed=0, steps=4000):
    """A mass on a spring, with one thing that its two measured channels do not show."""
    random = np.random.default_rng(seed)
    commands = 3 * wander(random, steps, 6, 1)[:, 0]
    forces = lfilter([0.1], [1, -0.9], commands) if kind == "lagging actuator" else commands
    states, hidden = np.zeros((steps, 2)), np.zeros(2)
    for t in range(steps - 1):
        pull = (400 * (hidden[0] - states[t, 0]) + 8 * (hidden[1] - states[t, 1])) * (
            kind == "second mass"
        )
        speed = states[t, 1] + DT * (forces[t] + pull - 30 * states[t, 0] - states[t, 1])
        states[t + 1] = states[t, 0] + DT * speed, speed
        hidden[1] -= DT * pull
        hidden[0] += DT * hidden[1]
    if kind == "filtered sensors":
        states = lfilter([0.15], [1, -0.85], states, axis=0)
    states += random.normal(size=states.shape) * 1e-4 * states.std(axis=0)
    return Recording.from_arrays(DT * np.arange(steps), states, commands, STATE, INPUT)


def linear(states, inputs, steps, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(states, states)), random.normal(size=(states, inputs))
    a *= 0.95 / np.abs(np.linalg.eigvals(a)).max()
    u, x = random.normal(size=(steps, inputs)), np.zeros((steps, states))
    for t in range(steps - 1):
        x[t + 1] = a @ x[t] + b @ u[t] + random.normal(0, 0.02, states)
    return Recording.from_arrays(np.arange(steps) * 0.01, x, u)


def write_csv(path, recording):
    table = np.column_stack([recording.times, recording.states, recording.inputs])
    header = ",".join(["time", *recording.channels.all])
    np.savetxt(path, table, "%.17g", ",", header=header, comments="")
    return path


def feed(identifier, recording):
    """Give an online identifier every row, and return its answers."""
    rows = zip(recording.times, recording.states, recording.applied, strict=True)
    return [identifier.update(*row) for row in rows]


def gently_then_hard():
    """A heavier cart, driven too gently for the old model to notice, then briefly in earnest."""
    free = cart(1500, 1, mass=1.3, walls=()).recording
    gentle = Recording(free.channels, free.times, 0.05 * free.states, 0.05 * free.inputs)
    return gentle, cart(260, 2, mass=1.3, walls=()).recording[190:]
