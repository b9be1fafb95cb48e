"""The gradient of a batch of rollouts' errors, with respect to the matrices and the guard.

The guard is softened, so that it has a gradient: a step mixes the modes' changes in shares that
grow with their scores. All is in single precision, with the batch along the last axis.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Ints

Singles = np.ndarray
_F = np.float32
# A rollout that runs away stops here, in standard deviations.
_LARGEST = _F(100)
# An error counts less past this many times the usual one, so that a few do not steer the fit.
_FAR = _F(6)
# Nor may one rollout's sensitivity be over this many times the batch's, as at a grazing contact.
_MOST_SENSITIVE = _F(3)


class RolloutData(NamedTuple):
    """One row a pair. `table` has the standardised [x, u, means, 1].

    `counted` is 0 where the step's error is held out, and `contacts` is −1 where it is not known.
    Mean j follows the column `sources[j]` at `paces[j]`. `weights` prices each state's squared
    error, and `scales` says how far the fit moves each state's change.
    """

    table: Singles
    lengths: Singles
    counted: Singles
    contacts: Ints
    sources: Ints
    paces: Singles
    weights: Singles
    scales: Singles


class Batch(NamedTuple):
    """The rows that rollouts start at, and noise for each step's change and for the scores."""

    origins: Ints
    kicks: Singles
    biases: Singles


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def rollout_gradient(
    stacked: Singles, owners: Ints, data: RolloutData, batch: Batch, sharpness: float, pull: float
) -> Singles:
    """`stacked` has each mode's rows, and then the guard's. Mode k is of contact state `owners[k]`.

    `pull` weighs the cross-entropy that keeps the guard's first choice in the true contact state.
    """
    (steps, states, count), width = batch.kicks.shape, stacked.shape[1]
    modes, first = len(owners), width - 1 - len(data.paces)
    points, errors = np.empty((steps + 1, width, count), _F), np.empty((steps, states, count), _F)
    lengths, counted = np.empty((steps, count), _F), np.empty((steps, count), _F)
    for b, row in enumerate(batch.origins):
        for j in range(width):
            points[0, j, b] = data.table[row, j]
        for t in range(steps):
            lengths[t, b], counted[t, b] = data.lengths[row + t], data.counted[row + t]
            for j in range(states):
                errors[t, j, b] = data.table[row + t + 1, j]
            for j in range(states, first):
                points[t + 1, j, b] = data.table[row + t + 1, j]
            points[t + 1, width - 1, b] = 1

    outputs, shares = (
        np.empty((steps, len(stacked), count), _F),
        np.empty((steps, modes, count), _F),
    )
    one, other, sharp = np.empty(count, _F), np.empty(count, _F), _F(sharpness)
    for t in range(steps):
        now, after, output, share = points[t], points[t + 1], outputs[t], shares[t]
        np.dot(stacked, now, output)
        for k in range(modes):
            for b in range(count):
                share[k, b] = sharp * (output[modes * states + k, b] + batch.biases[k, b])
        _softmax(share, one)
        for i in range(states):
            for b in range(count):
                one[b] = batch.kicks[t, i, b]
            for k in range(modes):
                for b in range(count):
                    one[b] += share[k, b] * output[k * states + i, b]
            for b in range(count):
                after[i, b] = min(max(now[i, b] + lengths[t, b] * one[b], -_LARGEST), _LARGEST)
                errors[t, i, b] = after[i, b] - errors[t, i, b]
        for j in range(len(data.paces)):
            source, pace = data.sources[j], data.paces[j]
            for b in range(count):
                after[first + j, b] = (_F(1) - pace) * now[first + j, b] + pace * now[source, b]

    gradient, part = np.zeros(stacked.shape, _F), np.empty(stacked.shape, _F)
    costate, back = np.zeros((width, count), _F), np.empty((width, count), _F)
    slopes, transposed = np.empty((len(stacked), count), _F), np.ascontiguousarray(stacked.T)
    for t in range(steps - 1, -1, -1):
        output, share = outputs[t], shares[t]
        _add_error(costate, errors[t], data.weights, counted[t], one)
        _clip(costate, data.scales, one)
        for b in range(count):
            other[b] = 0
        for k in range(modes):
            for b in range(count):
                one[b] = 0
            for i in range(states):
                for b in range(count):
                    slope = costate[i, b] * lengths[t, b]
                    slopes[k * states + i, b] = share[k, b] * slope
                    one[b] += slope * output[k * states + i, b]
            for b in range(count):
                slopes[modes * states + k, b] = one[b]
                other[b] += one[b] * share[k, b]
        for k in range(modes):
            for b in range(count):
                lead = slopes[modes * states + k, b] - other[b]
                slopes[modes * states + k, b] = sharp * share[k, b] * lead
        if t == 0:
            _add_pull(slopes[modes * states :], share, owners, data, batch.origins, pull)
        np.dot(slopes, points[t].T, part)
        for i in range(len(stacked)):
            for j in range(width):
                gradient[i, j] += part[i, j]
        np.dot(transposed, slopes, back)
        for j in range(len(data.paces)):
            source, pace = data.sources[j], data.paces[j]
            for b in range(count):
                one[b] = pace * costate[first + j, b]
            for b in range(count):
                back[source, b] += one[b]
            for b in range(count):
                back[first + j, b] -= one[b]
        for j in range(width):
            for b in range(count):
                costate[j, b] += back[j, b]
    return gradient


@njit(cache=True, fastmath=True, error_model="numpy")
def _softmax(scores: Singles, spare: Singles) -> None:
    """Turn scores into shares. (1 + s/8)⁸ stands in for the exponential, since it vectorises."""
    modes, count = scores.shape
    for b in range(count):
        spare[b] = scores[0, b]
    for k in range(1, modes):
        for b in range(count):
            spare[b] = max(spare[b], scores[k, b])
    for k in range(modes):
        for b in range(count):
            root = max(_F(1) + (scores[k, b] - spare[b]) * _F(1 / 8), _F(0.1))
            fourth = root * root * (root * root)
            scores[k, b] = fourth * fourth
    for b in range(count):
        spare[b] = 0
    for k in range(modes):
        for b in range(count):
            spare[b] += scores[k, b]
    for k in range(modes):
        for b in range(count):
            scores[k, b] /= spare[b]


@njit(cache=True, fastmath=True, error_model="numpy")
def _add_error(
    costate: Singles, errors: Singles, weights: Singles, counted: Singles, spare: Singles
) -> None:
    for b in range(len(spare)):
        spare[b] = 0
    for i in range(len(weights)):
        for b in range(len(spare)):
            spare[b] += weights[i] * errors[i, b] * errors[i, b]
    for b in range(len(spare)):
        spare[b] = counted[b] / np.sqrt(_F(1) + spare[b] / (_FAR * _FAR))
    for i in range(len(weights)):
        for b in range(len(spare)):
            costate[i, b] += weights[i] * errors[i, b] * spare[b]


@njit(cache=True, fastmath=True, error_model="numpy")
def _clip(costate: Singles, scales: Singles, spare: Singles) -> None:
    for b in range(len(spare)):
        spare[b] = 0
    for i in range(len(scales)):
        for b in range(len(spare)):
            spare[b] += (costate[i, b] * scales[i]) * (costate[i, b] * scales[i])
    roots = _F(0)
    for b in range(len(spare)):
        spare[b] = np.sqrt(spare[b])
        roots += np.sqrt(spare[b])
    most = _MOST_SENSITIVE * min((roots / _F(len(spare))) ** 2, _LARGEST) + _F(1e-20)
    for b in range(len(spare)):
        spare[b] = most / max(spare[b], most)
    for j in range(len(costate)):
        for b in range(len(spare)):
            costate[j, b] *= spare[b]


@njit(cache=True, error_model="numpy")
def _add_pull(
    slopes: Singles, shares: Singles, owners: Ints, data: RolloutData, origins: Ints, pull: float
) -> None:
    for b, row in enumerate(origins):
        if data.contacts[row] < 0:
            continue
        right = 1e-30
        for k, owner in enumerate(owners):
            right += shares[k, b] * (owner == data.contacts[row])
        for k, owner in enumerate(owners):
            is_right = owner == data.contacts[row]
            slopes[k, b] += pull * data.counted[row] * shares[k, b] * (1 - is_right / right)
