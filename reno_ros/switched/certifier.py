"""Puts a model's modes to the incremental tree, which certifies them or repairs them."""

from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.solver.incremental import IncrementalSolver
from reno_ros.switched.misfits import misfits
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.trust import NO_SHARE

# A budget of nodes, not of seconds, so that a busy machine finds the same model.
MOST_NODES = 400
# Entries of a repaired model may be this many times the proposal's largest.
_ENTRY_HEADROOM = 1e3
# Of the tolerance. No rounding error puts such a step outside.
_PLAINLY_INSIDE = 0.99


@dataclass
class TreeCounts:
    """The search's work so far: nodes, OSQP centres, and how often it changed the matrices."""

    nodes: int = 0
    centres: int = 0
    repairs: int = 0


def solver_samples(model: SwitchedModel, pairs: Pairs) -> tuple[Floats, Floats]:
    """Return the solver's x and y: standardised points, and changes in units of the tolerance."""
    return model.scale(pairs.points), pairs.changes / model.certificate.tolerance


def certified(
    model: SwitchedModel, pairs: Pairs, labels: Ints, counts: TreeCounts
) -> SwitchedModel:
    """Return the model with its verdict on a whole log. Where it plainly fits, no tree is built."""
    stated = model.certificate
    found = misfits(model.dynamics, pairs.points, pairs.changes, stated.tolerance)
    if np.count_nonzero(found > _PLAINLY_INSIDE) <= stated.allowed(len(pairs)):
        left_out = int(np.count_nonzero(found > 1))
        stated = replace(stated, verdict="yes", samples=len(pairs), left_out=left_out)
        return replace(model, certificate=stated)
    certifier = Certifier(model, len(pairs), counts)
    certifier.add(pairs, labels)
    return certifier.certify()


class Certifier:
    """Keeps `model`'s matrices and certificate true of the newest `capacity` pairs.

    All the model's modes must be active.
    """

    def __init__(self, model: SwitchedModel, capacity: int, counts: TreeCounts) -> None:
        self.model, self._counts = model, counts
        self._units = model.certificate.tolerance[:, None]
        self._matrices = model.scale.from_raw(model.dynamics) / self._units
        gamma = _ENTRY_HEADROOM * max(1.0, np.abs(self._matrices).max())
        self._solver = IncrementalSolver(
            len(self._matrices), tau=NO_SHARE, tau_gap=1 / NO_SHARE, gamma=gamma, window=capacity
        )
        self._solver.guide(self._matrices)

    def __len__(self) -> int:
        return len(self._solver)

    @property
    def is_broken(self) -> bool:
        """Whether the modes fail on the pairs so far, or none of the steps made a pair."""
        return not len(self) or self.model.certificate.verdict != "yes"

    def add(self, pairs: Pairs, labels: Ints | None = None) -> None:
        """Add pairs. The tree first tries each in its label's mode, by default the filter's."""
        hints = self.model.filter.labels(pairs) if labels is None else labels
        self._solver.add(*solver_samples(self.model, pairs), hints, copy=False)

    def certify(self) -> SwitchedModel:
        """Resume the search, and return the model with its outcome."""
        model, solver = self.model, self._solver
        solver.outliers = model.certificate.allowed(len(solver))
        result = solver.solve(max_nodes=MOST_NODES)
        self._counts.nodes += result.nodes
        self._counts.centres += result.centres
        left_out = len(result.missed)
        if not np.array_equal(result.matrices, self._matrices):
            self._counts.repairs += 1
            self._matrices = result.matrices
            dynamics = model.scale.to_raw(result.matrices * self._units)
            model = replace(model, matrices=dynamics + np.eye(*dynamics.shape[1:]))
        certificate = replace(
            model.certificate,
            verdict=result.verdict,
            samples=len(solver),
            left_out=left_out,
            refutation=result.refutation,
        )
        self.model = replace(model, certificate=certificate)
        return self.model
