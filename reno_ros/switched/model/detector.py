"""Says which contact state each step was in, from that step and earlier ones.

Its features are each channel and its departures from running means, and what `Observer`s make of
the forces. A `Forest` turns them into probabilities. docs/switched-models.md has the equations.
"""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.cleaning import SPIKE_ROWS
from reno_ros.signals.delay_line import DelayLine
from reno_ros.signals.steps import Steps
from reno_ros.switched.model.forest import Forest
from reno_ros.switched.model.motion import Coordinates
from reno_ros.switched.model.regimes import TAILS, Regimes, Terms, expanded

# The regressors of this many rows stay in the processor's cache.
_CACHED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Observer:
    """Compares the accelerations with each state's, after two lags that each keep `keep` a step.

    For each state but 0, `pushes` is the direction in which it departs from state 0, whitened.
    """

    keep: float
    terms: Terms
    regimes: Regimes
    pushes: Floats

    def features(self, regressors: Floats, targets: Floats) -> Floats:
        """Return the size of the departure, then each state's lead over state 0 and push."""
        regimes = self.regimes
        return _observed(regressors, targets, regimes.weights, regimes.whitening, self.pushes)


@dataclass(frozen=True, eq=False)
class Sensing:
    """How steps become signals, and a motion table whose inputs are `delay` steps old.

    A channel that leaps by more than its entry in `leaps` is a glitch, and is held for a few rows.
    `keeps` is the share of its past that each running mean keeps in a step.
    """

    coordinates: Coordinates
    delay: float
    leaps: Floats
    keeps: Floats


@dataclass(frozen=True, eq=False)
class Detector:
    """`trust` scales the forest's log-odds to calibrated probabilities."""

    sensing: Sensing
    observers: tuple[Observer, ...]
    forest: Forest
    trust: float

    @property
    def classes(self) -> int:
        """The number of states that it tells apart."""
        return 1 + self.forest.leaves.shape[2]


class FeatureRun:
    """The memory that `Sensing` needs from one batch of steps to the next."""

    def __init__(self, sensing: Sensing, states: int) -> None:
        self._sensing, width = sensing, len(sensing.leaps)
        self._line = DelayLine(sensing.delay, width - states)
        self._inputs, self._changes = self._line.empty(), np.zeros(states)
        self._held, self._means = np.full((2, width), np.nan), np.zeros((len(sensing.keeps), width))

    def __call__(
        self, before: Floats, signals: Floats, lengths: Floats, starts: Bools, rows: Bools
    ) -> tuple[Floats, Floats, Bools]:
        """Return the running-mean features of `rows`, the motion table, and the runs' starts.

        `signals` holds [x⁺, u] of each step.
        """
        sensing = self._sensing
        features, before, changes, inputs, starts = _sensed(
            before,
            signals,
            lengths,
            starts,
            rows,
            sensing.leaps,
            sensing.keeps,
            self._held,
            self._means,
        )
        acting = self._line(inputs, starts, self._inputs)
        return (
            features,
            sensing.coordinates.table(before, changes, acting, starts, self._changes),
            starts,
        )


class DetectorRun:
    """Runs a detector over one batch of steps after another."""

    def __init__(self, detector: Detector, states: int) -> None:
        self.detector, self._features = detector, FeatureRun(detector.sensing, states)
        # Gathered once, since a live sample costs more in calls than in arithmetic.
        self._observers: list[Any] = [
            (
                each.keep,
                np.zeros((2, len(each.terms.mean))),
                *astuple(each.terms),
                *astuple(each.regimes),
                each.pushes,
            )
            for each in detector.observers
        ]

    def __call__(self, steps: Steps, lengths: Floats, starts: Bools) -> Floats:
        """Return each step's probabilities, as (steps, classes). `lengths` are in units of dt."""
        detector, signals = self.detector, np.concatenate([steps.after, steps.inputs], axis=1)
        features, table, starts = self._features(
            steps.before.copy(), signals, lengths, starts, lengths > 0
        )
        observed = [_lagged_and_observed(table, starts, *each) for each in self._observers]
        odds = detector.forest(np.concatenate([features, *observed], axis=1))
        return _probabilities(odds, detector.trust)


@njit(cache=True, nogil=True)
def lagged(table: Floats, starts: Bools, keep: float, memory: Floats) -> Floats:
    """Pass each column through two first-order lags. `memory` (2, columns) is updated."""
    lags = np.empty(table.shape)
    for row in range(len(table)):
        pace = 1 - keep
        for i in range(table.shape[1]):
            if starts[row]:
                memory[0, i] = memory[1, i] = table[row, i]
            memory[0, i] += pace * (table[row, i] - memory[0, i])
            memory[1, i] += pace * (memory[0, i] - memory[1, i])
            lags[row, i] = memory[1, i]
    return lags


@njit(cache=True, nogil=True)
def _sensed(
    before: Floats,
    signals: Floats,
    lengths: Floats,
    starts: Bools,
    rows: Bools,
    leaps: Floats,
    keeps: Floats,
    held: Floats,
    means: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Bools]:
    """`held` has each channel's last believed value, and for how many rows it has been held."""
    (count, width), states, kept = signals.shape, before.shape[1], 0
    features, starts = np.empty((rows.sum(), (1 + len(keeps)) * width)), starts.copy()
    origins, changes = np.empty((count, states)), np.empty((count, states))
    inputs, believed = np.empty((count, width - states)), held[0]
    for row in range(count):
        is_fresh = starts[row] = starts[row] or np.isnan(believed[0])
        for i in range(width):
            if is_fresh:
                believed[i], held[1, i] = before[row, i] if i < states else signals[row, i], 0.0
                means[:, i] = believed[i]
            last = believed[i]
            if abs(signals[row, i] - last) <= leaps[i] or held[1, i] >= SPIKE_ROWS:
                # A leap that lasts is real, but it is no motion.
                starts[row] |= abs(signals[row, i] - last) > leaps[i]
                believed[i], held[1, i] = min(max(signals[row, i], -1e100), 1e100), 0.0
                if starts[row] and not is_fresh:
                    means[:, i] = last = believed[i]
            else:
                held[1, i] += 1
            if i < states:
                origins[row, i], changes[row, i] = last, (believed[i] - last) / lengths[row]
            else:
                inputs[row, i - states] = believed[i]
        if rows[row]:
            for i in range(width):
                features[kept, i] = believed[i]
            for k in range(len(keeps)):
                for i in range(width):
                    features[kept, (k + 1) * width + i] = believed[i] - means[k, i]
            kept += 1
        for k in range(len(keeps)):
            for i in range(width):
                means[k, i] += (1 - keeps[k]) * (believed[i] - means[k, i])
    return features, origins, changes, inputs, starts


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _observed(
    regressors: Floats, targets: Floats, weights: Floats, whitening: Floats, pushes: Floats
) -> Floats:
    states, (outputs, count) = len(weights), targets.shape
    features = np.zeros((count, 2 * states - 1))
    for k in range(states):
        whitened = whitening[k] @ (targets - weights[k] @ regressors)
        for row in range(count):
            square = 0.0
            for i in range(outputs):
                square += whitened[i, row] ** 2
                for other in range(1, states if k == 0 else 0):
                    features[row, 2 * other] += pushes[other - 1, i] * whitened[i, row]
            distance = np.log(1 + square / TAILS)
            features[row, max(2 * k - 1, 0)] = features[row, 0] - distance if k else distance
    return features


@njit(cache=True, nogil=True)
def _lagged_and_observed(
    table: Floats,
    starts: Bools,
    keep: float,
    memory: Floats,
    mean: Floats,
    scale: Floats,
    signs: Ints,
    products: Ints,
    weights: Floats,
    whitening: Floats,
    pushes: Floats,
) -> Floats:
    lags, features = (
        lagged(table, starts, keep, memory),
        np.empty((len(table), 2 * len(weights) - 1)),
    )
    for first in range(0, len(table), _CACHED_ROWS):
        regressors, targets = expanded(
            lags[first : first + _CACHED_ROWS], mean, scale, signs, products
        )
        features[first : first + _CACHED_ROWS] = _observed(
            regressors, targets, weights, whitening, pushes
        )
    return features


@njit(cache=True, nogil=True)
def _probabilities(odds: Floats, trust: float) -> Floats:
    """Large log-odds show how well the forest fits its teacher, not the truth, so tame them."""
    chances = np.zeros((len(odds), 1 + odds.shape[1]))
    for row in range(len(odds)):
        chances[row, 1:] = odds[row]
        best, total = chances[row].max(), 0.0
        for k in range(chances.shape[1]):
            chances[row, k] = np.exp(trust * np.arcsinh((chances[row, k] - best) / 4))
            total += chances[row, k]
        chances[row] /= total
    return chances
