"""How far a step lies from the mode that predicts it best. At most 1 is within the tolerance."""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats
from reno_ros.parallel import by_chunks
from reno_ros.switched.regression import apply_affine

# Errors are averaged over this many seconds. Noise cancels in that mean, and a bias does not.
BIAS_SECONDS = 0.1
# A bias is allowed this share of the mean change too, so a robot that moves further stays valid.
_BIAS_OF_CHANGE = 0.25


def misfits(dynamics: Floats, points: Floats, changes: Floats, tolerance: Floats) -> Floats:
    """Return each step's largest error in tolerances, under the mode that fits it best."""
    return by_chunks(
        lambda rows: _least(
            mode_misfits(changes[rows], apply_affine(dynamics, points[rows]), tolerance)
        ),
        len(points),
    )


def compile_misfits() -> None:
    """Compile the loops now, or load them from numba's cache, so that no step waits for it."""
    row = np.ones((1, 1))
    misfits(np.ones((1, 1, 2)), row, row, row[0])


@njit(cache=True, nogil=True, error_model="numpy")
def mode_misfits(changes: Floats, predicted: Floats, tolerance: Floats) -> Floats:
    """Return each step's largest error in tolerances under each mode, as (steps, modes)."""
    largest = np.zeros(predicted.shape[:2])
    for row in range(len(changes)):
        for mode in range(predicted.shape[1]):
            for i in range(len(tolerance)):
                error = abs(changes[row, i] - predicted[row, mode, i]) / tolerance[i]
                largest[row, mode] = max(largest[row, mode], error if error < 1e300 else np.inf)
    return largest


@njit(cache=True, nogil=True)
def _least(table: Floats) -> Floats:
    return np.array([table[row].min() for row in range(len(table))])


@njit(cache=True)
def bias_pace(dt: float) -> float:
    """Return the weight of one step in the running mean error."""
    return dt / (dt + BIAS_SECONDS) if dt < BIAS_SECONDS / 4 else 0.2


@njit(cache=True, nogil=True)
def biases(
    changes: Floats, predicted: Floats, fits: Floats, starts: Bools, dt: float, memory: Floats
) -> Floats:
    """Return the size of each channel's running mean error, less what its motion excuses.

    A step counts in the mode that `fits` it best, and not at all if it is outside the tolerance, so
    that a glitch does not linger. `memory` (2, states) is updated.
    """
    found, pace = np.empty(changes.shape), bias_pace(dt)
    for row in range(len(changes)):
        if starts[row]:
            memory[:] = 0.0
        mode = fits[row].argmin()
        for i in range(changes.shape[1]):
            if fits[row, mode] <= 1:
                memory[0, i] += pace * (changes[row, i] - predicted[row, mode, i] - memory[0, i])
                memory[1, i] += pace * (changes[row, i] - memory[1, i])
            found[row, i] = abs(memory[0, i]) - _BIAS_OF_CHANGE * abs(memory[1, i])
    return found
