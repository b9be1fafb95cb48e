"""Says which contact state each step was in, from that step and earlier ones.

Its features are each channel and its departures from running means, and what `Observer`s make of
the forces. A `Forest` turns them into probabilities. docs/switched-models.md has the equations.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.cleaning import SPIKE_ROWS
from reno_ros.signals.delay_line import DelayLine, delayed
from reno_ros.signals.steps import Steps, values_of
from reno_ros.switched.model.forest import Forest, log_odds
from reno_ros.switched.model.motion import Coordinates, motion_table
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
        return _observed(regressors, targets, *self.whitened(), self.pushes)

    def whitened(self) -> tuple[Floats, Floats]:
        """Return the maps from regressors and from targets, which differ by all states' errors."""
        whitening, targets = self.regimes.whitening, self.regimes.whitening.shape[1]
        return np.concatenate(whitening @ self.regimes.weights), whitening.reshape(-1, targets)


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


def sensing_memory(sensing: Sensing, states: int) -> tuple[Any, ...]:
    """Return what `sense` needs, and keeps from one batch of steps to the next."""
    width, own = len(sensing.leaps), sensing.coordinates
    line, held = DelayLine(sensing.delay, width - states), np.full((2, width), np.nan)
    means = sensing.leaps, sensing.keeps, held, np.zeros((len(sensing.keeps), width))
    motion = np.zeros(states), own.positions, own.movers, own.rates
    return means, (line.empty(), *line.weights), motion


class DetectorRun:
    """Runs a detector over one batch of steps after another.

    `arguments` are those of `detect`, gathered once: a live sample costs more in calls than in
    arithmetic.
    """

    def __init__(self, detector: Detector, states: int) -> None:
        forest = detector.forest
        self.arguments = (
            sensing_memory(detector.sensing, states),
            _stacked(detector.observers),
            (forest.columns, forest.cuts, forest.leaves),
            float(detector.trust),
        )

    def __call__(self, steps: Steps, lengths: Floats, starts: Bools) -> Floats:
        """Return each step's probabilities, as (steps, classes). `lengths` are in units of dt."""
        table = np.ascontiguousarray(steps.table)
        return detect(table, steps.states, lengths, starts, *self.arguments)


def _stacked(observers: tuple[Observer, ...]) -> tuple[np.ndarray, ...]:
    """Return each of the observers' arrays with one entry an observer, so that any number compile.

    One with fewer products than another gets more, of no weight.
    """
    most, rows = max((len(each.terms.products) for each in observers), default=0), []
    for each in observers:
        terms, (weights, whitening) = each.terms, each.whitened()
        spare = (0, most - len(terms.products))
        products, weights = (
            np.pad(terms.products, [spare, (0, 0)]),
            np.pad(weights, [(0, 0), spare]),
        )
        own = terms.mean, terms.scale, terms.signs, products, weights, whitening, each.pushes
        rows.append((float(each.keep), np.zeros((2, len(terms.mean))), *own))
    if not rows:
        forms = zip((1, 3, 2, 2, 2, 3, 3, 3, 3), "ddddqqddd", strict=True)
        return tuple(np.empty((0,) * axes, np.int64 if k == "q" else float) for axes, k in forms)
    return tuple(np.array(column) for column in zip(*rows, strict=True))


@njit(cache=True, nogil=True)
def detect(
    table: Floats,
    states: int,
    lengths: Floats,
    starts: Bools,
    sensing: Any,
    observers: Any,
    forest: Any,
    trust: float,
) -> Floats:
    """Return the probabilities of the steps in a table of `Steps`."""
    after, before, inputs = values_of(table, states)
    keeps, memories, means, scales, signs, products, weights, whitening, pushes = observers
    width = 2 * pushes.shape[1] + 1
    features, motion, starts = sense(
        before.copy(),
        np.hstack((after, inputs)),
        lengths,
        starts,
        lengths > 0,
        sensing,
        len(keeps) * width,
    )
    for k in range(len(keeps)):
        lags, first = (
            lagged(motion, starts, keeps[k], memories[k]),
            features.shape[1] - (len(keeps) - k) * width,
        )
        for top in range(0, len(lags), _CACHED_ROWS):
            own = lags[top : top + _CACHED_ROWS]
            regressors, targets = expanded(own, means[k], scales[k], signs[k], products[k])
            found = _observed(regressors, targets, weights[k], whitening[k], pushes[k])
            for row in range(len(found)):
                for i in range(width):
                    features[top + row, first + i] = found[row, i]
    return _probabilities(log_odds(features, *forest), trust)


@njit(cache=True, nogil=True)
def sense(
    before: Floats,
    signals: Floats,
    lengths: Floats,
    starts: Bools,
    rows: Bools,
    memory: Any,
    spare: int,
) -> tuple[Floats, Floats, Bools]:
    """Return the running-mean features of `rows`, the motion table, and the runs' starts.

    `signals` holds [x⁺, u] of each step. The features end with `spare` columns that are not set.
    """
    means, line, motion = memory
    features, before, changes, inputs, starts = _sensed(
        before, signals, lengths, starts, rows, spare, *means
    )
    if line[0][1:].size:
        inputs = delayed(inputs, starts, *line)
    return features, motion_table(before, changes, inputs, starts, *motion), starts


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
    spare: int,
    leaps: Floats,
    keeps: Floats,
    held: Floats,
    means: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Bools]:
    """`held` has each channel's last believed value, and for how many rows it has been held."""
    (count, width), states, kept = signals.shape, before.shape[1], 0
    features, starts = np.empty((rows.sum(), (1 + len(keeps)) * width + spare)), starts.copy()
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
    (outputs, count), states = targets.shape, len(pushes) + 1
    features, errors = np.zeros((2 * states - 1, count)), whitening @ targets
    errors -= weights @ regressors
    for k in range(states):
        own = features[max(2 * k - 1, 0)]
        for i in range(outputs):
            for row in range(count):
                own[row] += errors[k * outputs + i, row] ** 2
            for row in range(count if k else 0):
                features[2 * k, row] += pushes[k - 1, i] * errors[i, row]
        for row in range(count):
            distance = np.log(1 + own[row] / TAILS)
            own[row] = features[0, row] - distance if k else distance
    return features.T.copy()


@njit(cache=True, nogil=True)
def _probabilities(odds: Floats, trust: float) -> Floats:
    """Large log-odds show how well the forest fits its teacher, not the truth, so tame them."""
    chances = np.zeros((len(odds), 1 + odds.shape[1]))
    for row in range(len(odds)):
        best, total = 0.0, 0.0
        for k in range(odds.shape[1]):
            chances[row, k + 1], best = odds[row, k], max(best, odds[row, k])
        for k in range(chances.shape[1]):
            lead = (best - chances[row, k]) / 4
            # This is exp(−trust · asinh(lead)).
            chances[row, k] = (lead + np.sqrt(1 + lead * lead)) ** -trust if lead else 1.0
            total += chances[row, k]
        for k in range(chances.shape[1]):
            chances[row, k] /= total
    return chances
