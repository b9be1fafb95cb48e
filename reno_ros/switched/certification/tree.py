"""A model's modes as the solver's problem: standardised points, and changes in tolerances."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.solver.incremental import IncrementalSolver
from reno_ros.solver.result import Result
from reno_ros.switched.model.certificate import NO_SHARE
from reno_ros.switched.regression import Standardiser

# Entries of a repaired model may be this many times the proposal's largest.
_ENTRY_HEADROOM = 1e3


@dataclass
class TreeCounts:
    """The search's work so far: nodes, OSQP centres, and how often it changed the matrices."""

    nodes: int = 0
    centres: int = 0
    repairs: int = 0


class RepairTree:
    """Moves `dynamics` only as far as it must to fit the newest `capacity` pairs."""

    def __init__(
        self,
        dynamics: Floats,
        scale: Standardiser,
        tolerance: Floats,
        capacity: int,
        counts: TreeCounts,
    ) -> None:
        self.dynamics, self._scale, self._tolerance, self._counts = (
            dynamics,
            scale,
            tolerance,
            counts,
        )
        self._matrices = scale.from_raw(dynamics) / tolerance[:, None]
        gamma = _ENTRY_HEADROOM * max(1.0, np.abs(self._matrices).max())
        self._solver = IncrementalSolver(
            len(dynamics), tau=NO_SHARE, tau_gap=1 / NO_SHARE, gamma=gamma, window=capacity
        )
        self._solver.guide(self._matrices)

    def __len__(self) -> int:
        return len(self._solver)

    def add(self, pairs: Pairs, labels: Ints | None) -> None:
        """Add pairs. The tree first tries each in its label's mode."""
        self._solver.add(
            self._scale(pairs.points), pairs.changes / self._tolerance, labels, copy=False
        )

    def solve(self, outliers: int, nodes: int) -> Result:
        """Resume the search. A budget of nodes lets a busy machine find the same model."""
        self._solver.outliers = outliers
        result = self._solver.solve(max_nodes=nodes)
        self._counts.nodes += result.nodes
        self._counts.centres += result.centres
        if not np.array_equal(result.matrices, self._matrices):
            self._matrices = result.matrices
            self.dynamics = self._scale.to_raw(result.matrices * self._tolerance[:, None])
        return result
