"""Inputs that are as rough and as extreme as the training data, and are none of them.

They come from two summaries of each channel alone: its spectrum by |k|, and its histogram. So a
model file can keep them, and be shared without its data.
"""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.operators.fields import Singles, chunks
from reno_ros.operators.frames import Frame
from reno_ros.operators.signature import Signature

# The histogram's steps. They are finer toward both ends, where the hard values are.
_LEVELS = 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, 33))
# Rounds of imposing the spectrum and the histogram in turn.
_ROUNDS = 5


def made_up(inputs: Singles, signature: Signature, count: int) -> tuple[Singles, Singles]:
    """Return (count, channels, *modes) coefficients like these inputs', and some parameters."""
    geometry, rng, some = signature.geometry, np.random.default_rng(0), next(chunks(inputs))
    band, grid = geometry.input, geometry.grid
    shells = np.rint(2 * band.frequencies(geometry.extent)).clip(max=max(band.modes) * 2)
    shells = np.unique(shells, return_inverse=True)[1].reshape(band.modes)
    fields = np.empty((count, len(signature.inputs), *band.modes), np.float32)
    for channel, values in enumerate(some.swapaxes(0, 1)):
        spectrum = _by_shell(np.square(band.analyse(values)).mean(axis=0), shells)
        shares = (np.arange(np.prod(grid)) + 0.5) / np.prod(grid)
        ordered = np.interp(shares, _LEVELS, np.quantile(values, _LEVELS))
        for index in range(count):
            start = rng.standard_normal(band.modes)
            fields[index, channel] = _matched(start, spectrum, shells, ordered, band, grid)
    parameters = [rng.uniform(each.low, each.high, count) for each in signature.parameters]
    return fields, np.array(parameters, np.float32).reshape(-1, count).T


def _matched(
    coefficients: Floats,
    spectrum: Floats,
    shells: np.ndarray,
    ordered: Floats,
    band: Frame,
    grid: tuple[int, ...],
) -> Floats:
    """Give a random field a spectrum and, by rank, some values. It ends with the values."""
    for _ in range(_ROUNDS):
        gains = np.sqrt(spectrum / np.maximum(_by_shell(np.square(coefficients), shells), 1e-60))
        ranks = band.synthesise(coefficients * gains, grid).argsort(axis=None).argsort()
        coefficients = band.analyse(ordered[ranks].reshape(grid))
    return coefficients


def _by_shell(energy: Floats, shells: np.ndarray) -> Floats:
    """Replace each mode's energy by the mean of those with about its |k|."""
    return (np.bincount(shells.ravel(), energy.ravel()) / np.bincount(shells.ravel()))[shells]
