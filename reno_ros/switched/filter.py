"""The mode filter: a hidden Markov model that says which mode each step was in.

A step's evidence for mode j is a Student-t density of its residual under that mode's dynamics,
raised to a weight, times a Student-t density of where the step ended.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import by_chunks
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.regression import apply_affine

# Standardised residuals are capped here, so that squares and products stay finite.
_LARGEST_SQUARE = 1e30
_NEGLIGIBLE = 1e-4
# Stands in for the steps' ends where place is no evidence.
NOWHERE = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class ModeFilter:
    """All in the channels' own units. A scale of 0 marks a channel that is ignored.

    `dynamics` (modes, states, columns) maps [x, u, 1] to the change, whose residual has the scale
    `noise` (modes, states). `centres` and `spreads` (modes, states + inputs) place [x⁺, u].
    `tails` are degrees of freedom. `stay` is the probability that a mode lasts one more step.
    Live, the prior of the next mode is the guard's with `guard_weight`, and that one otherwise.
    `active` is false for a mode that is no longer in use, and keeps only its number.
    """

    dynamics: Floats
    noise: Floats
    centres: Floats
    spreads: Floats
    active: Bools
    noise_tails: float
    noise_weight: float
    state_tails: float
    input_tails: float
    stay: float
    guard_weight: float

    @property
    def modes(self) -> int:
        """The number of modes."""
        return len(self.dynamics)

    @cached_property
    def uses_place(self) -> bool:
        """Whether where the robot is counts as evidence, as it does on noisy data."""
        return bool(self.spreads.any())

    def evidence(self, pairs: Pairs) -> Floats:
        """Return each pair's log-likelihood under each mode, as (pairs, modes)."""

        def of(rows: slice) -> Floats:
            predicted = apply_affine(self.dynamics, pairs.points[rows])
            ends = pairs[rows].ends if self.uses_place else NOWHERE
            return self.weigh(pairs.changes[rows], predicted, ends)[0]

        return by_chunks(of, len(pairs))

    def weigh(self, changes: Floats, predicted: Floats, ends: Floats) -> tuple[Floats, Floats]:
        """Return the log-likelihoods, and the squared sizes of the standardised residuals."""
        recipe = self.noise_tails, self.noise_weight, self.state_tails, self.input_tails
        scales = self.noise, self.centres, self.spreads, self.active
        return _evidence(np.ascontiguousarray(changes), predicted, ends, *scales, np.array(recipe))

    def follow(self, pairs: Pairs, guard: Floats, belief: Floats | None = None) -> Floats:
        """Return the modes' probabilities after each step, from that step and earlier ones only.

        `belief` holds them before the first step.
        """
        first = np.ones(self.modes) / self.modes if belief is None else belief
        points, evidence = np.ascontiguousarray(pairs.points), self.evidence(pairs)
        return _follow(evidence, points, pairs.starts, guard, first, self.stay, self.guard_weight)

    def smooth(self, evidence: Floats, starts: Bools) -> tuple[Floats, float]:
        """Return the modes' probabilities given all steps, and the log-likelihood of the steps."""
        beliefs, total = _forward(evidence, starts, self.stay)
        _backward(beliefs, starts, self.stay)
        return beliefs, total

    def labels(self, pairs: Pairs) -> Ints:
        """Return each pair's likeliest mode, given all the pairs."""
        return self.smooth(self.evidence(pairs), pairs.starts)[0].argmax(axis=1)

    def rearranged(self, sources: Ints, active: Bools) -> "ModeFilter":
        """Return the filter whose mode i is this one's `sources[i]`."""
        arrays = ("dynamics", "noise", "centres", "spreads")
        return replace(
            self, active=active, **{name: getattr(self, name)[sources] for name in arrays}
        )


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
) -> tuple[Floats, Floats]:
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
    return evidence, squares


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


@njit(cache=True, nogil=True, error_model="numpy")
def _forward(evidence: Floats, starts: Bools, stay: float) -> tuple[Floats, float]:
    beliefs, total, product = np.zeros(evidence.shape), 0.0, 1.0
    for row in range(len(evidence)):
        _persist(beliefs[row - 1], starts[row] or row == 0, stay, 1.0, beliefs, row)
        best, mass = _observe(evidence, beliefs, row)
        total, product = total + best, product * mass
        if product < 1e-200:
            total, product = total + np.log(product), 1.0
    return beliefs, total + np.log(product)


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
def _observe(evidence: Floats, beliefs: Floats, row: int) -> tuple[float, float]:
    """Turn a row from prior into posterior. The step's likelihood is exp(first) · second."""
    modes, best, mass = evidence.shape[1], -np.inf, 0.0
    for mode in range(modes):
        best = max(best, evidence[row, mode])
    for mode in range(modes):
        gap = evidence[row, mode] - best
        beliefs[row, mode] *= 1.0 if gap == 0 else np.exp(gap) if gap > -60 else 0.0
        mass += beliefs[row, mode]
    for mode in range(modes):
        beliefs[row, mode] /= mass
    return best, mass


@njit(cache=True, nogil=True, error_model="numpy")
def _backward(beliefs: Floats, starts: Bools, stay: float) -> None:
    """Turn filtered probabilities into smoothed ones, in place."""
    count, modes = beliefs.shape
    move = (1 - stay) / max(modes - 1, 1)
    ratios = np.empty(modes)
    for row in range(count - 2, -1, -1):
        if starts[row + 1]:
            continue
        total = 0.0
        for mode in range(modes):
            ratios[mode] = beliefs[row + 1, mode] / (move + (stay - move) * beliefs[row, mode])
            total += ratios[mode]
        for mode in range(modes):
            beliefs[row, mode] *= move * total + (stay - move) * ratios[mode]
