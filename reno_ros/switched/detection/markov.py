"""The forward–backward pass of a Markov chain whose states are all equally likely to last."""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats

# Beliefs are left unnormalised until they have shrunk to this, since a division is slow.
_TINY = 1e-100


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})
def smoothed(evidence: Floats, starts: Bools, stay: float) -> tuple[Floats, float]:
    """Return the states' probabilities given all rows, and the log-likelihood of the rows.

    `evidence` (rows, states) holds log-likelihoods. The chain forgets at each of `starts`.
    """
    count, states = evidence.shape
    move = (1 - stay) / max(states - 1, 1)
    keep, odds, total = stay - move, np.empty((count, states)), 0.0
    for row in range(count):
        best = evidence[row, 0]
        for k in range(1, states):
            best = max(best, evidence[row, k])
        total += best
        for k in range(states):
            odds[row, k] = _exp(evidence[row, k] - best)
    beliefs, mass = np.empty((count, states)), 1.0
    for row in range(count):
        is_start, before, mass = starts[row] or row == 0, mass, 0.0
        scale = 1.0
        if before < _TINY:
            scale, total = 1 / _TINY, total + np.log(_TINY)
        for k in range(states):
            prior = before / states if is_start else move * before + keep * beliefs[row - 1, k]
            beliefs[row, k] = scale * prior * odds[row, k]
            mass += beliefs[row, k]
    total += np.log(mass)
    ahead = np.ones(states)
    for row in range(count - 1, -1, -1):
        mass = later = 0.0
        for k in range(states):
            beliefs[row, k] *= ahead[k]
            ahead[k] *= odds[row, k]
            mass, later = mass + beliefs[row, k], later + ahead[k]
        scale = 1 / _TINY if later < _TINY else 1.0
        for k in range(states):
            beliefs[row, k] /= mass
            ahead[k] = 1.0 if starts[row] else scale * (move * later + keep * ahead[k])
    return beliefs, total


@njit(cache=True, inline="always", fastmath={"contract"})
def _exp(value: float) -> float:
    """Of a value ≤ 0, roughly, and far faster than the library. A state at −∞ gets exactly 0."""
    part = max(value, -60.0) / 64
    power = 1 + part * (
        1 + part * (1 / 2 + part * (1 / 6 + part * (1 / 24 + part * (1 / 120 + part / 720))))
    )
    for _ in range(6):
        power *= power
    return power if value > -60 else 0.0
