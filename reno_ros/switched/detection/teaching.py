"""Teaches a `Detector` some labels, whether a user gave them or the stream suggested them."""

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.detection.boosting import boost
from reno_ros.switched.detection.mixture import MixtureFitter, terms_of
from reno_ros.switched.detection.view import Motion
from reno_ros.switched.model.detector import (
    Detector,
    Observer,
    Sensing,
    lagged,
    sense,
    sensing_memory,
)
from reno_ros.switched.regression import inverse

# The time constants of the running means and of the observers' lags, in units of this many
# seconds, or of a step if that is longer.
_UNIT_SECONDS = 0.002
_MEANS = (1.5, 5.0, 16.0, 50.0)
_LAGS = (0.4, 2.0, 6.0)
# Each state teaches with at most this many rows.
_MOST_ROWS = 1500
# A state has a smooth model if it has this many rows for each of its terms, and else an affine one.
_ROWS_A_TERM = 10
_TREES, _DEPTH, _RATE = 40, 3, 0.25
# A channel that leaps by this many times its whole range so far has glitched.
_LEAP = 3.0


def teach(motion: Motion, shares: Floats, delay: float, trust: float) -> Detector:
    """Learn each pair's probabilities `shares` (pairs, classes). A row of zeros is unknown."""
    pairs, dt = motion.pairs, motion.dt
    before = np.ascontiguousarray(pairs.points[:, : pairs.states])
    signals = np.hstack([before + pairs.changes * pairs.lengths[:, None], motion.inputs])
    unit, ranges = max(dt, _UNIT_SECONDS), np.ptp(signals.T.copy(), axis=1)
    keeps = np.r_[0.0, np.exp(-dt / unit / np.array(_MEANS))]
    sensing = Sensing(motion.coordinates, delay, np.where(ranges > 0, _LEAP * ranges, 1e300), keeps)

    labels = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
    counts = np.bincount(labels[labels >= 0], minlength=shares.shape[1])
    rows, is_late = np.zeros((2, len(labels)), bool)
    for state in range(len(counts)):
        own = np.flatnonzero(labels == state)
        rows[evenly_spaced(own, _MOST_ROWS)], is_late[own[len(own) // 2 :]] = True, True
    features, table, starts = sense(
        before, signals, pairs.lengths, pairs.starts, rows, sensing_memory(sensing, pairs.states), 0
    )
    if motion.change:
        table = motion.change.levelled(table, motion.change.row, to_later=True)
    labels, observers, columns, is_late = labels[rows], [], [features], is_late[rows]
    for lag in _LAGS:
        keep = float(np.exp(-dt / unit / lag)) if lag * unit > dt / 2 else 0.0
        lags = lagged(table, starts, keep, np.zeros((2, table.shape[1])))[rows]
        fitter = MixtureFitter.of(
            terms_of(lags, motion.positions, motion.targets), lags, starts[rows], dt
        )
        observer, observed = _observer(fitter, keep, labels, len(counts), is_late)
        if observer.regimes.sees_forces:
            observers.append(observer)
            columns.append(observed)
    # Every state weighs the same, so that a rare one is learned as well as a common one.
    weights = (len(labels) / len(counts) / np.maximum(np.bincount(labels), 1))[labels]
    start = np.zeros((len(labels), len(counts) - 1))
    table = np.hstack(columns)
    favoured = table.shape[1] - features.shape[1]
    forest = boost(table, shares[rows, 1:], weights, start, _TREES, _DEPTH, _RATE, favoured)
    return Detector(sensing, tuple(observers), forest, trust)


def _observer(
    fitter: MixtureFitter, keep: float, labels: Ints, classes: int, is_late: Bools
) -> tuple[Observer, Floats]:
    """Also return each row's features from a fit to the other half of the log.

    The forest thus learns how far an observer can be trusted on rows that it has not seen.
    """
    terms, regressors, targets = fitter.terms, fitter.regressors, fitter.targets
    is_smooth = np.bincount(labels, minlength=classes) >= _ROWS_A_TERM * terms.width
    widths = np.where(is_smooth, terms.width, terms.affine).tolist()

    def fitted(known: Bools) -> Observer:
        own = np.where(known, labels, -1)
        regimes = fitter.given(own, widths).regimes
        departures = regimes.whitening[0] @ (targets - regimes.weights[0] @ regressors)
        departures *= inverse(np.linalg.norm(departures, axis=0))
        pushes = (own == np.arange(1, classes)[:, None]) @ departures.T
        return Observer(
            keep, terms, regimes, pushes * inverse(np.linalg.norm(pushes, axis=1))[:, None]
        )

    early, late = (fitted(half).features(regressors, targets) for half in (~is_late, is_late))
    return fitted(labels >= 0), np.where(is_late[:, None], early, late)
