"""A sum of small decision trees. `detection/boosting.py` fits one."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Forest:
    """Complete binary trees, each stored as a heap: node i has the children 2i + 1 and 2i + 2.

    A row goes right where its feature `columns[tree, node]` exceeds `cuts[tree, node]`.
    `leaves` (trees, leaves, classes − 1) holds log-odds against class 0.
    """

    columns: Ints
    cuts: Floats
    leaves: Floats

    def __call__(self, features: Floats) -> Floats:
        """Return each row's log-odds, as (rows, classes − 1)."""
        return log_odds(features, self.columns, self.cuts, self.leaves)


@njit(cache=True, nogil=True)
def log_odds(features: Floats, columns: Ints, cuts: Floats, leaves: Floats) -> Floats:
    (trees, inner), outputs = columns.shape, leaves.shape[2]
    sums = np.zeros((len(features), outputs))
    nodes = np.empty(trees, np.uint64)
    for row in range(len(features)):
        own, nodes[:] = features[row], 0
        # A level of all trees at a time, so that no step waits for the one before.
        while trees and nodes[0] < inner:
            for tree in range(trees):
                node = nodes[tree]
                nodes[tree] = (
                    node
                    + node
                    + np.uint64(1 + (own[np.uint64(columns[tree, node])] > cuts[tree, node]))
                )
        for output in range(outputs):
            total = 0.0
            for tree in range(trees):
                total += leaves[tree, nodes[tree] - np.uint64(inner), output]
            sums[row, output] = total
    return sums
