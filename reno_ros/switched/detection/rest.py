"""Splits a stream into rest and unrest, for robots whose sensors show little of their dynamics.

An arm that holds a pose, or a foot on the ground, stays near one point. That is the evidence here,
beside a little from how each step departs from a linear model.
"""

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.detection.markov import smoothed
from reno_ros.switched.detection.mixture import SETTLED, stay_of
from reno_ros.switched.regression import Standardiser, inverse, solve_ridge

# Student-t degrees of freedom, and floors under the variances as shares of the channel's own.
# A state rings after a touch and an input does not, so the input's floor is far lower.
_STATE = 1.5, 0.28
_INPUT = 15.0, 0.005
_RESIDUAL = 2.0, 0.45
_RESIDUAL_WEIGHT = 0.8


def rest_and_unrest(
    states: Floats, changes: Floats, inputs: Floats, starts: Bools, step: float, first: Ints
) -> Ints:
    """Improve on the labels `first`. Rows are `step` seconds apart."""
    points, ends = np.hstack([states, inputs]), np.hstack([states + changes, inputs])
    regressors, places = Standardiser.of(points)(points), Standardiser.of(ends)(ends)[:, :-1]
    left = changes - regressors @ solve_ridge(regressors.T @ regressors, regressors.T @ changes).T
    # A channel that is predicted exactly must not be judged by its rounding errors.
    left *= inverse(np.maximum(left.std(axis=0), 1e-5 * changes.std(axis=0)))
    tails, floors = np.repeat([_STATE, _INPUT], [states.shape[1], inputs.shape[1]], axis=0).T.copy()
    regressors, left, places = regressors.T.copy(), left.T.copy(), places.T.copy()
    shares = np.eye(2)[first]
    return _fitted(regressors, left, places, tails, floors, starts, stay_of(step), shares).argmax(
        axis=1
    )


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _fitted(
    regressors: Floats,
    targets: Floats,
    places: Floats,
    tails: Floats,
    floors: Floats,
    starts: Bools,
    stay: float,
    shares: Floats,
) -> Floats:
    outputs, count = targets.shape
    centres, variances = np.zeros((2, len(places))), np.full((2, len(places)), np.inf)
    trust, squares = np.ones((2, count)), np.empty((2, outputs, count))
    evidence, likelihood = np.empty((count, 2)), -np.inf
    for _ in range(30):
        noise = np.full(outputs, _RESIDUAL[1])
        for k in range(2):
            own = shares[:, k].copy()
            weighted = regressors * (own * trust[k])
            gram = weighted @ regressors.T + 0.4 * np.eye(len(regressors))
            fit = np.linalg.solve(gram, weighted @ targets.T).T.copy()
            squares[k] = (targets - fit @ regressors) ** 2
            noise += squares[k] @ (own * trust[k]) / count
            evidence[:, k] = _placed(places, own, tails, floors, centres[k], variances[k])
        for k in range(2):
            trust[k] = (_RESIDUAL[0] + outputs) / (_RESIDUAL[0] + (1 / noise) @ squares[k])
            evidence[:, k] += _RESIDUAL_WEIGHT * (_RESIDUAL[0] + outputs) / 2 * np.log(trust[k])
        shares, total = smoothed(evidence, starts, stay)
        total -= count * _RESIDUAL_WEIGHT * np.log(noise).sum() / 2
        if abs(total / count - likelihood) < SETTLED:
            break
        likelihood = total / count
    return shares


@njit(cache=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
def _placed(
    places: Floats, shares: Floats, tails: Floats, floors: Floats, centre: Floats, variance: Floats
) -> Floats:
    """Take one step of a state's Student-t centre and variance, and return the log-likelihoods."""
    count = len(shares)
    evidence, product = np.zeros(count), np.ones(count)
    for i in range(len(places)):
        mass, first, second, precision = 1e-9, 0.0, 0.0, 1 / (tails[i] * variance[i])
        for row in range(count):
            offset = places[i, row] - centre[i]
            weight = shares[row] / (1 + offset * offset * precision)
            mass, first, second = (
                mass + weight,
                first + weight * offset,
                second + weight * offset**2,
            )
        gain = 1 + (precision > 0) / tails[i]
        centre[i] += first / mass
        variance[i] = gain * max(second - first**2 / mass, 0) / (shares.sum() + 1e-9) + floors[i]
        precision = 1 / (tails[i] * variance[i])
        for row in range(count):
            product[row] *= 1 + (places[i, row] - centre[i]) ** 2 * precision
        # One logarithm of a product is far cheaper than a sum of logarithms.
        if i == len(places) - 1 or tails[i + 1] != tails[i] or i % 16 == 15:
            evidence -= (tails[i] + 1) / 2 * np.log(product)
            product[:] = 1.0
    return evidence - np.log(variance).sum() / 2
