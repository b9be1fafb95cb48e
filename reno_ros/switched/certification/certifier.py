"""Fixes a certificate's terms, and puts them to the tree, which certifies or repairs the modes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.certification.skill import band, is_bounded, skills
from reno_ros.switched.certification.statement import restated
from reno_ros.switched.certification.tolerance import (
    BUDGET_SPENT,
    bias_limit,
    noise_tolerance,
    tail_factor,
)
from reno_ros.switched.certification.tree import RepairTree, TreeCounts
from reno_ros.switched.dynamics.holdout import TEST, Holdout
from reno_ros.switched.dynamics.selection import DynamicsFit, DynamicsFitter
from reno_ros.switched.model.certificate import Certificate, Quality, Skill
from reno_ros.switched.model.misfits import misfits
from reno_ros.switched.model.switched_model import SwitchedModel

MOST_NODES = 400
# The tree tries to narrow a tolerance by this share at a time, with this many nodes a try.
_TIGHTENING, _TIGHTENING_NODES = 0.8, 12
# It may raise the rollouts' error by this factor, which is within their scatter.
HARMLESS = 1.05
# A fit for the horizon may cost single steps this factor of the tolerance.
_MOST_CARRIED = 3.0


class FixedTerms(NamedTuple):
    """A certificate that awaits its verdict, and the matrices that it was fixed for."""

    certificate: Certificate
    dynamics: Floats


def fix_terms(
    fitter: DynamicsFitter,
    fit: DynamicsFit,
    early: Bools,
    given: Floats | None,
    budget: float,
    dt: float,
    counts: TreeCounts,
) -> FixedTerms:
    """Take the `given` tolerance, or set it from the `early` pairs and let the tree tighten it."""
    pairs, dynamics, tolerance = fitter.regression.pairs, fit.dynamics, given
    if tolerance is None:
        early = early & (fitter.parts != TEST)
        own, labels = pairs.where(early), fit.labels[early]
        first = fit.fits.dynamics(fit.fits.moments(early), fit.shrinkage)
        # Matrices from so few pairs may suit them worse than those from all pairs do.
        noise = np.minimum(*(noise_tolerance(own, labels, each) for each in (first, dynamics)))
        factor = min(tail_factor(own, each, noise, budget) for each in (first, dynamics))
        allowed, outliers = None, int(BUDGET_SPENT * budget * len(own))
        while (tighter := _TIGHTENING * factor) >= 1:
            allowed = allowed or HARMLESS * fitter.validation.error(dynamics, fit.guard)
            tree = RepairTree(
                dynamics, fitter.regression.standardiser, tighter * noise, len(own), counts
            )
            tree.add(own, labels)
            verdict = tree.solve(outliers, _TIGHTENING_NODES).verdict
            if verdict != "yes" or fitter.validation.error(tree.dynamics, fit.guard) > allowed:
                break
            factor, dynamics = tighter, tree.dynamics
            counts.repairs += 1
        tolerance = factor * noise
    return FixedTerms(
        Certificate(tolerance, bias_limit(pairs, dynamics, tolerance, dt), budget), dynamics
    )


def carried_terms(
    terms: Certificate, pairs: Pairs, dynamics: Floats, fitted: Bools, dt: float, is_given: bool
) -> Certificate | None:
    """Return the terms for other matrices, or None if the `fitted` pairs need far wider ones."""
    budget = terms.outlier_budget / (BUDGET_SPENT if is_given else 1)
    factor = tail_factor(pairs.where(fitted), dynamics, terms.tolerance, budget)
    if factor > (1 if is_given else _MOST_CARRIED):
        return None
    tolerance = factor * terms.tolerance
    return replace(
        terms, tolerance=tolerance, bias_limit=bias_limit(pairs, dynamics, tolerance, dt)
    )


@dataclass(frozen=True)
class Examiner:
    """Measures any version of a model on the test part, beside the one-mode model `linear`."""

    test: Holdout
    linear: Floats
    inputs_excited: bool
    unexcited: tuple[str, ...]
    typical_change: Floats
    own_skills: tuple[Skill, ...]
    unrefined_error: float = 0.0

    def quality(self, dynamics: Floats, guard: Floats) -> Quality:
        """Roll these matrices out."""
        test = self.test
        misses, holding = test.misses(dynamics, guard), test.states(0) - test.states(test.horizon)
        return Quality(
            test.horizon,
            test.size(misses),
            test.error(self.linear, self.linear[:, :1]),
            test.size(holding),
            is_bounded(test, misses),
            self.inputs_excited,
            self.unexcited,
            self.typical_change,
            skills(test, dynamics, guard),
            self.own_skills,
            band(test, dynamics, guard),
            self.unrefined_error,
        )


def with_dynamics(
    model: SwitchedModel, dynamics: Floats, examiner: Examiner | None
) -> SwitchedModel:
    """Return the model with matrices that the tree has moved. That adds to their uncertainty."""
    return replace(
        model,
        core=dynamics + np.eye(*dynamics.shape[1:]),
        standard_errors=np.hypot(model.standard_errors, dynamics - model.dynamics),
        quality=examiner.quality(dynamics, model.guard) if examiner else model.quality,
    )


class Certifier:
    """Keeps `model`'s matrices and certificate true of the newest `capacity` pairs.

    All the model's modes must be active. With an `examiner`, a repair is examined anew.
    """

    def __init__(
        self,
        model: SwitchedModel,
        capacity: int,
        counts: TreeCounts,
        examiner: Examiner | None = None,
    ) -> None:
        self.model, self._counts, self._examiner = model, counts, examiner
        self.is_repaired = False
        self._tree = RepairTree(
            model.dynamics, model.scale, model.certificate.tolerance, capacity, counts
        )

    def __len__(self) -> int:
        return len(self._tree)

    @property
    def is_broken(self) -> bool:
        """Whether the modes fail on the pairs so far, or none of the steps made a pair."""
        return not len(self) or self.model.certificate.verdict != "yes"

    def certify(self, pairs: Pairs, labels: Ints | None = None) -> SwitchedModel:
        """Add pairs, resume the search, and return the model with its outcome."""
        model, tree, before = self.model, self._tree, self._tree.dynamics
        tree.add(pairs, labels)
        result = tree.solve(model.certificate.allowed(len(tree)), MOST_NODES)
        if tree.dynamics is not before:
            self._counts.repairs += 1
            self.is_repaired, model = True, with_dynamics(model, tree.dynamics, self._examiner)
        outcome = {
            "samples": len(tree),
            "left_out": len(result.missed),
            "refutation": result.refutation,
        }
        self.model = restated(model, verdict=result.verdict, **outcome)
        return self.model


def left_out(model: SwitchedModel, dynamics: Floats, pairs: Pairs) -> int:
    """Count the pairs that these matrices leave outside the model's tolerance."""
    return int(
        (misfits(dynamics, pairs.points, pairs.changes, model.certificate.tolerance) > 1).sum()
    )


def certified(
    model: SwitchedModel, pairs: Pairs, examiner: Examiner, counts: TreeCounts
) -> SwitchedModel:
    """Return the model with its verdict on a whole log. If it fits as it is, no tree is built."""
    missed = left_out(model, model.dynamics, pairs)
    if missed <= model.certificate.allowed(len(pairs)):
        return restated(model, verdict="yes", samples=len(pairs), left_out=missed)
    return Certifier(model, len(pairs), counts, examiner).certify(pairs)
