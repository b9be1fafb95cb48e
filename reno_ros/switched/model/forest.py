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
        return _summed(features, self.columns, self.cuts, self.leaves)


@njit(cache=True, nogil=True)
def _summed(features: Floats, columns: Ints, cuts: Floats, leaves: Floats) -> Floats:
    (trees, inner), outputs = columns.shape, leaves.shape[2]
    sums = np.zeros((len(features), outputs))
    for row in range(len(features)):
        for tree in range(trees):
            node = 0
            while node < inner:
                node = 2 * node + 1 + (features[row, columns[tree, node]] > cuts[tree, node])
            for output in range(outputs):
                sums[row, output] += leaves[tree, node - inner, output]
    return sums
