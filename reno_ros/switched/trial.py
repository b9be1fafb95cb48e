"""Tries proposals on held-out rollouts, and picks one."""

from collections.abc import Sequence
from dataclasses import dataclass

from reno_ros.arrays import Floats, Ints
from reno_ros.parallel import each
from reno_ros.switched.dynamics import (
    ONE_LINEAR_MODEL,
    ModeFits,
    Shrinkage,
    choose_shrinkage,
)
from reno_ros.switched.guard import fit_guard
from reno_ros.switched.holdout import Holdout, training_pairs
from reno_ros.switched.proposal import Proposal
from reno_ros.switched.regression import Regression

# More modes are taken only if they divide the rollout error by this much.
WORTH_MORE_MODES = 1.2


@dataclass(frozen=True)
class Trial:
    """A proposal with each pair's mode. `dynamics`, `linear` and `guard` never saw `holdout`."""

    proposal: Proposal
    labels: Ints
    holdout: Holdout
    shrinkage: Shrinkage
    dynamics: Floats
    linear: Floats
    guard: Floats
    error: float


def best_trial(regression: Regression, proposals: Sequence[Proposal]) -> Trial:
    """Return the first proposal that predicts about as well as any."""
    trials = each(lambda proposal: _trial(regression, proposal), proposals)
    good_enough = WORTH_MORE_MODES * min(trial.error for trial in trials)
    return next(trial for trial in trials if trial.error <= good_enough)


def _trial(regression: Regression, proposal: Proposal) -> Trial:
    pairs, mode_filter = regression.pairs, proposal.filter
    labels, training = mode_filter.labels(pairs), training_pairs(len(pairs))
    guard = fit_guard(regression, labels, mode_filter.modes, training)
    holdout = Holdout(regression, training, mode_filter.follow(pairs, guard).argmax(axis=1))
    fits = ModeFits(regression, labels, mode_filter.modes, training)
    shrinkage = choose_shrinkage(fits, guard, holdout)
    dynamics, linear = fits.dynamics(shrinkage), fits.dynamics(ONE_LINEAR_MODEL)
    error = holdout.error(dynamics, guard)
    return Trial(proposal, labels, holdout, shrinkage, dynamics, linear, guard, error)
