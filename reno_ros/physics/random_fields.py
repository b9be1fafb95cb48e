"""Random periodic functions, defined apart from any grid."""

from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Floats


def fourier_series(amplitudes: Floats, shape: Sequence[int]) -> Floats:
    """Sample Re Σ_k a_k exp(2πi k·x) at x = j / n, on any grid.

    The last `len(shape)` dimensions of `amplitudes` are the wavenumbers −K … K of each axis.
    """
    values = amplitudes
    for dimension, count in zip(range(-len(shape), 0), shape, strict=True):
        highest = values.shape[dimension] // 2
        angles = 2 * np.pi * np.outer(np.arange(-highest, highest + 1), np.arange(count) / count)
        values = (values.swapaxes(dimension, -1) @ np.exp(1j * angles)).swapaxes(dimension, -1)
    return np.ascontiguousarray(values.real)


def gaussian_amplitudes(rng: np.random.Generator, count: int, deviations: Floats) -> Floats:
    """Draw amplitudes for `count` functions, whose variance at any point is Σ deviations²."""
    real, imaginary = np.moveaxis(rng.standard_normal((count, 2, *deviations.shape)), 1, 0)
    return deviations * (real + 1j * imaginary)


def wandering(rng: np.random.Generator, runs: int, steps: int, count: int) -> Floats:
    """Return (runs, steps, count) random controls from −1 to 1.

    Each run has its own pace, from a fresh draw at every step to almost none, as plans do.
    """
    memory = np.sqrt(rng.uniform(0, 0.98, (runs, 1)))
    values = rng.standard_normal((runs, steps, count))
    for step in range(1, steps):
        values[:, step] = memory * values[:, step - 1] + np.sqrt(1 - memory**2) * values[:, step]
    return np.tanh(values)
