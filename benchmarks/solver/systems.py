"""Seeded switched systems whose noise fills the "no" tube, so that the true answer is known."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats, Ints

EPS = (0.01, 0.02)
TAU = 1e-3
GAMMA = 10.0
DWELL = 50
SWITCHING = {"random": 1, "dwelling": DWELL}


class Samples(NamedTuple):
    x: Floats
    y: Floats
    matrices: Floats
    labels: Ints


def switched_samples(
    seed: int, count: int, states: int, modes: int, dwell: int = 1, inputs: int = 0
) -> Samples:
    """Draw x ~ N(0, I) and y = A[mode] x + noise. Runs last `dwell` to 2·`dwell` − 1 samples."""
    random = np.random.default_rng(seed)
    matrices = random.normal(size=(modes, states, states + inputs)) / np.sqrt(states + inputs)
    lengths = random.integers(dwell, 2 * dwell, size=count // dwell + 1)
    labels = np.repeat(random.integers(modes, size=len(lengths)), lengths)[:count]
    x = random.normal(size=(count, states + inputs))
    y = random.uniform(-1, 1, (count, states)) * (EPS[0] * np.abs(x).max(axis=1)[:, None] + TAU)
    for mode, matrix in enumerate(matrices):
        y[labels == mode] += x[labels == mode] @ matrix.T
    return Samples(x, y, matrices, labels)
