"""Inputs that are inside a model's range and unlike its training data, with their true outputs."""

from contextlib import suppress

import numpy as np
from problems import TEST_SEED, Pairs, allen_cahn_solution, sine_series

from reno_ros.arrays import Floats
from reno_ros.physics import burgers, heated_plate, stirred_flow
from reno_ros.physics.pad.shapes import random_press
from reno_ros.physics.pad.solver import NotConverged, PadSolver

CELLS = (np.arange(64) + 0.5) / 64


def burgers_pairs() -> Pairs:
    """Constants, and single waves about them."""
    angles = 2 * np.pi * np.arange(256) / 256
    waves = ((0, 1), (0.5, 1), (1, 1), (1, 2), (1, 4), (1.3, 8))
    initial = [
        [mean + size * np.sin(k * angles)] for mean in (-1, -0.6, 0, 0.5, 1) for size, k in waves
    ]
    return np.array(initial), burgers.solve(np.array(initial))


def ordinary_presses() -> Pairs:
    """Presses of the training family."""
    return _pressed([random_press([TEST_SEED, index]) for index in range(150)])


def flat_presses() -> Pairs:
    """A flat plate over the whole pad, level or tilted."""
    depths = (0.03, 0.05, 0.1, 0.15, 0.2, 0.25)
    return _pressed(
        [np.full((64, 64), d) + tilt * (CELLS - 0.5) for d in depths for tilt in (0, 0.1)]
    )


def flow_pairs() -> Pairs:
    """Stripes, chequers and a pair of tight vortices, under stirrers in other places."""
    rng, (x, y) = np.random.default_rng(0), np.meshgrid(CELLS, CELLS, indexing="ij")
    states = []
    for _ in range(20):
        k, size, radius = rng.integers(1, 7), rng.uniform(2, 9), rng.uniform(0.05, 0.1)
        pair = [np.exp(-((x - at) ** 2 + (y - 0.5) ** 2) / (2 * radius**2)) for at in (0.4, 0.6)]
        stripes = np.sin(2 * np.pi * k * x)
        shapes = stripes, stripes * np.sin(2 * np.pi * k * y), pair[0] - pair[1]
        states += [[size * shape] for shape in shapes]
    controls = np.roll(stirred_flow.forcing(rng.uniform(-1, 1, (len(states), 4))), 13, axis=2)
    return np.concatenate([states, controls], axis=1), stirred_flow.solve(
        states, controls[:, None]
    )[:, 0]


def plate_pairs() -> Pairs:
    """Plates that are hot all over, under a lamp, a line or several torches."""
    rng, inputs = np.random.default_rng(0), []
    for _ in range(15):
        line = np.exp(-(((CELLS[:, None] - rng.uniform(0.2, 0.8)) / 0.1) ** 2)) + 0 * CELLS
        torches = heated_plate.heating(rng.uniform(0, 1, (5, 2))).max(axis=0)[0]
        for heating in (np.full((64, 64), rng.uniform(50, 200)), 200 * line, torches):
            inputs.append([np.full((64, 64), rng.uniform(300, 800)), heating])
    given = np.array(inputs)
    return given, heated_plate.solve(given[:, :1], given[:, None, 1:])[:, 0]


def poisson_pairs() -> Pairs:
    """Sources of a few modes, coarse or finer than any in training."""
    rng, order = np.random.default_rng(0), np.arange(1, 25)
    sources = np.zeros((60, 1, 24, 24))
    for each in sources:
        each[0, rng.integers(0, 24, 3), rng.integers(0, 24, 3)] = rng.uniform(-1, 1, 3)
    solved = sources / (np.pi**2 * (order[:, None] ** 2 + order**2))
    return sine_series(sources, 64), sine_series(solved, 64)


def allen_cahn_pairs() -> Pairs:
    """The same range of modes, with a flatter spectrum or a far smaller size."""
    rng, order = np.random.default_rng(0), np.arange(1, 25)
    decays, sizes = rng.uniform(0, 1.2, (2, 40, 1, 1, 1))
    amplitudes = rng.uniform(-1, 1, (40, 1, 24, 24)) * (order[:, None] ** 2 + order**2) ** -decays
    amplitudes *= 10 ** (-2 * sizes) * 4e-3 / np.linalg.norm(amplitudes, axis=(2, 3), keepdims=True)
    initial = sine_series(amplitudes, 64)
    return initial, allen_cahn_solution(initial)


def _pressed(presses: list[Floats]) -> Pairs:
    solver, pairs = PadSolver(), []
    for press in presses:
        with suppress(NotConverged):
            pairs.append((press[None], solver.solve(press).fields))
    inputs, outputs = zip(*pairs, strict=True)
    return np.array(inputs), np.array(outputs)


PAIRS = {
    "burgers": burgers_pairs,
    "poisson": poisson_pairs,
    "allen_cahn": allen_cahn_pairs,
    "flow": flow_pairs,
    "plate": plate_pairs,
}
