"""Gradient boosting of a `Forest`, on histograms.

scikit-learn's takes ten times a whole fit's time, and would be a heavy dependency.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from reno_ros.arrays import Floats, Ints
from reno_ros.solver.window import evenly_spaced
from reno_ros.switched.model.forest import Forest

_BINS = 48
# Each tree sees this share of the features, so that no answer rests on one of them alone.
_FEATURE_SHARE = 0.3
# A row that is predicted this closely is passed over, and most rows soon are.
_SETTLED = 2e-3


def boost(
    features: Floats,
    targets: Floats,
    weights: Floats,
    start: Floats,
    trees: int,
    depth: int,
    rate: float,
    favoured: int = 0,
) -> Forest:
    """Minimise the cross-entropy, from the log-odds `start`.

    `targets` and `start` are (rows, classes − 1). Class 0 has the rest of the probability.
    The last `favoured` features are shown to the trees twice as often as the others.
    """
    ordered = np.sort(evenly_spaced(features, 8 * _BINS).T, axis=1)
    ranks = np.arange(1, _BINS) * (ordered.shape[1] - 1) // _BINS
    edges = np.ascontiguousarray(ordered[:, ranks] + ordered[:, ranks + 1]) / 2
    count = features.shape[1]
    lots = np.random.default_rng(0).random((trees, count))
    lots[:, count - favoured :] /= 2
    shuffled = lots.argsort(axis=1)
    seen = np.sort(shuffled[:, : int(np.ceil(_FEATURE_SHARE * count))], axis=1)
    bins = _binned(np.ascontiguousarray(features), edges)
    columns, cuts, leaves = _grown(
        bins, np.ascontiguousarray(targets), weights, start.copy(), seen, depth, rate
    )
    return Forest(columns, edges[columns, cuts], leaves)


@njit(cache=True, nogil=True)
def _binned(features: Floats, edges: Floats) -> NDArray[np.uint8]:
    bins = np.empty(features.shape, np.uint8)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            value, below = features[row, column], 0
            for edge in range(edges.shape[1]):
                below += value > edges[column, edge]
            bins[row, column] = below
    return bins


@njit(cache=True, nogil=True, fastmath=True)
def _grown(
    bins: NDArray[np.uint8],
    targets: Floats,
    weights: Floats,
    odds: Floats,
    seen: Ints,
    depth: int,
    rate: float,
) -> tuple[Ints, Ints, Floats]:
    (count, outputs), trees, inner = targets.shape, len(seen), 2**depth - 1
    columns, cuts = np.zeros((trees, inner), np.int64), np.zeros((trees, inner), np.int64)
    leaves, slopes = np.zeros((trees, inner + 1, outputs)), np.empty((count, outputs, 2))
    unsettled, nodes = np.empty(count, np.bool_), np.empty(count, np.int64)
    for tree in range(trees):
        _differentiate(odds, targets, weights, slopes, unsettled)
        nodes[:], own = 0, seen[tree]
        for level in range(depth):
            first = 2**level - 1
            sums = np.zeros((first + 1, outputs, len(own), _BINS, 2))
            for row in range(count):
                for k in range(outputs if unsettled[row] else 0):
                    table, slope, curve = (
                        sums[nodes[row] - first, k],
                        slopes[row, k, 0],
                        slopes[row, k, 1],
                    )
                    for j in range(len(own)):
                        place = bins[row, own[j]]
                        table[j, place, 0] += slope
                        table[j, place, 1] += curve
            for node in range(first, 2 * first + 1):
                best, cuts[tree, node] = _best_split(sums[node - first])
                columns[tree, node] = own[best]
            for row in range(count):
                node = nodes[row]
                nodes[row] = 2 * node + 1 + (bins[row, columns[tree, node]] > cuts[tree, node])
        totals = np.zeros((inner + 1, outputs, 2))
        for row in range(count):
            for k in range(outputs):
                totals[nodes[row] - inner, k, 0] += slopes[row, k, 0]
                totals[nodes[row] - inner, k, 1] += slopes[row, k, 1]
        for leaf in range(inner + 1):
            for k in range(outputs):
                leaves[tree, leaf, k] = rate * min(
                    max(totals[leaf, k, 0] / (totals[leaf, k, 1] + 1), -4), 4
                )
        for row in range(count):
            for k in range(outputs):
                odds[row, k] += leaves[tree, nodes[row] - inner, k]
    return columns, cuts, leaves


@njit(cache=True, fastmath=True)
def _differentiate(
    odds: Floats, targets: Floats, weights: Floats, slopes: Floats, unsettled: NDArray[np.bool_]
) -> None:
    for row in range(len(odds)):
        total, unsettled[row] = 1.0, False
        for k in range(odds.shape[1]):
            slopes[row, k, 1] = np.exp(min(odds[row, k], 50.0))
            total += slopes[row, k, 1]
        for k in range(odds.shape[1]):
            chance = slopes[row, k, 1] / total
            slopes[row, k, 0] = weights[row] * (targets[row, k] - chance)
            slopes[row, k, 1] = weights[row] * chance * (1 - chance)
            unsettled[row] |= abs(targets[row, k] - chance) > _SETTLED


@njit(cache=True, fastmath=True)
def _best_split(sums: Floats) -> tuple[int, int]:
    """Return the feature and the bin whose split gains most. Each leaf has a ridge of 1."""
    outputs, features = sums.shape[0], sums.shape[1]
    best, feature, cut, gains = -1.0, 0, 0, np.empty(_BINS)
    for j in range(features):
        gains[:] = 0
        for k in range(outputs):
            slope = curve = left = bend = 0.0
            for place in range(_BINS):
                slope, curve = slope + sums[k, j, place, 0], curve + sums[k, j, place, 1]
            for place in range(_BINS - 1):
                left, bend = left + sums[k, j, place, 0], bend + sums[k, j, place, 1]
                gains[place] += left**2 / (bend + 1) + (slope - left) ** 2 / (curve - bend + 1)
        for place in range(_BINS - 1):
            if gains[place] > best:
                best, feature, cut = gains[place], j, place
    return feature, cut
