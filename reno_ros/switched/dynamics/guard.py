"""The guard: which mode the next step will be in, from the state, the input and the last mode.

It is a tensor (last mode, next mode, columns). The next mode is the one whose row, times
[x, u, 1], is largest, so every switching surface is a plane.
"""

from itertools import combinations

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.regression import Regression
from reno_ros.switched.sums import weighted_gram

# On whitened points. Weak, because a contact surface is sharp, but it keeps the weights finite.
_RIDGE = 1e-3
# The last mode is the best predictor one step ahead, but a rollout that leans on it never
# switches. This prior leaves it to settle only what the state cannot.
_LAST_MODE_RIDGE = 30.0
# Directions with less variance than this, in standardised units, hold only noise.
_LEAST_VARIANCE = 1e-6
_MOST_ROWS = 3000
_NEAR = 4
_NEWTON_STEPS = 30
_SETTLED = 1e-2
# A pair whose mode is this certain adds nothing to the curvature.
_CERTAIN = 1e-5


def fit_guard(regression: Regression, labels: Ints, modes: int, keep: Bools) -> Floats:
    """Fit a multinomial logistic regression to the pairs that `keep` marks."""
    columns = regression.regressors.shape[1]
    rows = np.flatnonzero(keep & ~regression.pairs.starts)
    if modes == 1 or not len(rows):
        return np.zeros((modes, modes, columns))
    # The surface is decided by the steps near a switch. A sample of the others will do.
    switches = np.cumsum(np.diff(labels, prepend=labels[0]) != 0)
    is_near = switches.take(rows + _NEAR, mode="clip") > switches.take(rows - _NEAR, mode="clip")
    rows = np.union1d(*(evenly_spaced(own, _MOST_ROWS) for own in (rows, rows[is_near])))
    points = regression.regressors[rows]
    variances, directions = np.linalg.eigh(points.T @ points / len(rows))
    whitening = directions / np.sqrt(np.maximum(variances, 0) + _LEAST_VARIANCE)
    features = np.hstack([points @ whitening, np.eye(modes)[labels[rows - 1]]])
    ridge = np.r_[np.full(columns, _RIDGE), np.full(modes, _LAST_MODE_RIDGE)]
    weights = _logistic(features, labels[rows], modes, ridge)
    shared = regression.standardiser.to_raw(weights[:, :columns] @ whitening.T)
    guard = np.tile(shared, (modes, 1, 1))
    guard[:, :, -1] += weights[:, columns:].T
    return guard


def _logistic(features: Floats, labels: Ints, classes: int, ridge: Floats) -> Floats:
    """Minimise the penalised cross-entropy by Newton's method, with a backtracking line search."""
    targets, width = np.eye(classes).take(labels, axis=1), features.shape[1]

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        # Classes go down the rows, since numpy reduces across a short last axis slowly.
        scores = weights @ features.T
        scores -= scores.max(axis=0)
        odds = np.exp(np.maximum(scores, -100))  # Denormal numbers are slow.
        totals = odds.sum(axis=0)
        entropy = np.log(totals).sum() - np.vdot(targets, scores)
        return float((ridge * weights**2).sum() / 2 + entropy), odds / totals

    weights = np.zeros((classes, width))
    loss, chances = evaluate(weights)
    for _ in range(_NEWTON_STEPS):
        gradient = (chances - targets) @ features + ridge * weights
        # The curvature is a sum over pairs of classes, and most rows are in doubt between few.
        blocks = np.zeros((classes, width, classes, width))
        for k, other in combinations(range(classes), 2):
            doubts = chances[k] * chances[other]
            doubts *= doubts > _CERTAIN
            block = weighted_gram(features, doubts)
            blocks[k, :, other] = blocks[other, :, k] = -block
            blocks[k, :, k] += block
            blocks[other, :, other] += block
        hessian = blocks.reshape(classes * width, -1) + np.diag(np.tile(ridge, classes))
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(classes, width)
        if (step * gradient).sum() < _SETTLED * max(1.0, loss / 10):
            break
        for size in 0.5 ** np.arange(-1, 12):
            if (trial := evaluate(weights - size * step))[0] < loss:
                weights, (loss, chances) = weights - size * step, trial
                break
    return weights
