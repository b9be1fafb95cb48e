"""The detector of a model file of version 1: a hidden Markov model of the modes.

A step's evidence for mode j is a Student-t density of its residual under that mode's dynamics,
raised to a weight, times a Student-t density of where the step ended.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.regression import apply_affine

# Standardised residuals are capped here, so that squares and products stay finite.
_LARGEST_SQUARE = 1e30
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class ModeFilter:
    """All in the channels' own units. A scale of 0 marks a channel that is ignored.

    `dynamics` (modes, states, columns) maps [x, u, 1] to the change, whose residual has the scale
    `noise` (modes, states). `centres` and `spreads` (modes, states + inputs) place [x⁺, u].
    `tails` are degrees of freedom. `stay` is the probability that a mode lasts one more step.
    Live, the prior of the next mode is the guard's with `guard_weight`, and that one otherwise.
    """

    dynamics: Floats
    noise: Floats
    centres: Floats
    spreads: Floats
    noise_tails: float
    noise_weight: float
    state_tails: float
    input_tails: float
    stay: float
    guard_weight: float

    def follow(self, pairs: Pairs, guard: Floats, active: Bools, belief: Floats) -> Floats:
        """Return the modes' probabilities after each step. `belief` holds them before the first."""
        recipe = np.array([self.noise_tails, self.noise_weight, self.state_tails, self.input_tails])
        predicted, scales = (
            apply_affine(self.dynamics, pairs.points),
            (self.noise, self.centres, self.spreads),
        )
        evidence = _evidence(pairs.changes, predicted, pairs.ends, *scales, active, recipe)
        return _follow(
            evidence, pairs.points, pairs.starts, guard, belief, self.stay, self.guard_weight
        )

    def rearranged(self, sources: Ints) -> "ModeFilter":
        """Return the filter whose mode i is this one's `sources[i]`."""
        arrays = ("dynamics", "noise", "centres", "spreads")
        return replace(self, **{name: getattr(self, name)[sources] for name in arrays})


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _evidence(
    changes: Floats,
    predicted: Floats,
    ends: Floats,
    noise: Floats,
    centres: Floats,
    spreads: Floats,
    active: Bools,
    recipe: Floats,
) -> Floats:
    noise_tails, noise_weight, state_tails, input_tails = recipe
    count, modes, states = predicted.shape
    evidence, squares = np.empty((count, modes)), np.empty((count, modes))
    constants = np.where(active, 0.0, -np.inf)
    noise_precision = _precisions(noise, noise_weight, constants)
    place_precision = _precisions(spreads, 1.0, constants)
    noise_power = noise_weight * (noise_tails + np.count_nonzero(noise_precision[0])) / 2
    for row in range(count):
        for mode in range(modes):
            square = 0.0
            for i in range(states):
                residual = (changes[row, i] - predicted[row, mode, i]) * noise_precision[mode, i]
                square += residual * residual
            squares[row, mode] = square if square < _LARGEST_SQUARE else _LARGEST_SQUARE
    # A loop of its own: a call to the logarithm would spill the vector registers of the one above.
    for row in range(count):
        for mode in range(modes):
            distance = np.log(1 + squares[row, mode] / noise_tails)
            evidence[row, mode] = constants[mode] - noise_power * distance
    kinds = (0, states, state_tails), (states, ends.shape[1], input_tails)
    for row in range(count if np.count_nonzero(place_precision) else 0):
        for mode in range(modes):
            for first, stop, tails in kinds:
                # One logarithm of a product is far cheaper than a sum of logarithms.
                product, logarithm = 1.0, 0.0
                for i in range(first, stop):
                    square = ((ends[row, i] - centres[mode, i]) * place_precision[mode, i]) ** 2
                    square = square if square < _LARGEST_SQUARE else _LARGEST_SQUARE
                    product *= 1 + square / tails
                    if product > 1e200:
                        product, logarithm = 1.0, logarithm + np.log(product)
                evidence[row, mode] -= (tails + 1) / 2 * (logarithm + np.log(product))
    return evidence


@njit(cache=True, nogil=True)
def _precisions(scales: Floats, weight: float, constants: Floats) -> Floats:
    """Invert the scales, and add their part of each mode's normalisation to `constants`."""
    precisions = np.zeros(scales.shape)
    for mode in range(len(scales)):
        for i in range(scales.shape[1]):
            if scales[mode, i] > 0:
                precisions[mode, i] = 1 / scales[mode, i]
                constants[mode] -= weight * np.log(scales[mode, i])
    return precisions


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    evidence: Floats,
    points: Floats,
    starts: Bools,
    guard: Floats,
    first: Floats,
    stay: float,
    guard_weight: float,
) -> Floats:
    count, modes = evidence.shape
    beliefs, odds = np.empty((count, modes)), np.empty(modes)
    for row in range(count):
        before = beliefs[row - 1] if row else first
        _persist(before, starts[row], stay, 1 - guard_weight, beliefs, row)
        for last in range(modes):
            if starts[row] or not before[last] > _NEGLIGIBLE:
                continue
            best, mass = -np.inf, 0.0
            for mode in range(modes):
                odds[mode] = guard[last, mode, -1]
                for i in range(points.shape[1]):
                    odds[mode] += guard[last, mode, i] * points[row, i]
                best = max(best, odds[mode])
            for mode in range(modes):
                odds[mode] = np.exp(odds[mode] - best)
                mass += odds[mode]
            # An absurd sample overflows the scores, and then the guard has no say.
            for mode in range(modes if mass >= 1 else 0):
                beliefs[row, mode] += guard_weight * before[last] * odds[mode] / mass
        _observe(evidence, beliefs, row)
    return beliefs


@njit(cache=True, error_model="numpy", inline="always")
def _persist(
    before: Floats, is_start: bool, stay: float, weight: float, beliefs: Floats, row: int
) -> None:
    """Set a row to the prior that modes last, times a weight."""
    modes = len(before)
    move = (1 - stay) / max(modes - 1, 1)
    for mode in range(modes):
        prior = 1 / modes if is_start else move + (stay - move) * before[mode]
        beliefs[row, mode] = weight * prior if modes > 1 else 1.0


@njit(cache=True, error_model="numpy", inline="always")
def _observe(evidence: Floats, beliefs: Floats, row: int) -> None:
    """Turn a row from prior into posterior."""
    modes, best, mass = evidence.shape[1], -np.inf, 0.0
    for mode in range(modes):
        best = max(best, evidence[row, mode])
    for mode in range(modes):
        gap = evidence[row, mode] - best
        beliefs[row, mode] *= 1.0 if gap == 0 else np.exp(gap) if gap > -60 else 0.0
        mass += beliefs[row, mode]
    for mode in range(modes):
        beliefs[row, mode] /= mass
