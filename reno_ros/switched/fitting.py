"""From pairs to a model that awaits its verdict. Logs and live windows both take this path."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Bools, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.switched.dynamics import (
    ModeFits,
)
from reno_ros.switched.excitation import inputs_excited, unexcited_directions
from reno_ros.switched.guard import fit_guard
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.proposal import propose
from reno_ros.switched.regression import Regression
from reno_ros.switched.settings import IdentifySettings
from reno_ros.switched.tolerance import estimated_tolerance, given_tolerance
from reno_ros.switched.trial import Trial, best_trial
from reno_ros.switched.trust import Certificate, Quality

# The search for modes, and the guard, see at most this many pairs, in evenly spread blocks.
MOST_SEARCHED = 20_000
_SEARCH_BLOCK = 500
# A fit needs this many pairs for each column of a mode's matrix, and for each mode asked for.
PAIRS_A_COLUMN = 5

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Draft:
    """A model, and the trial that chose its modes."""

    model: SwitchedModel
    trial: Trial

    def rechecked(self, repaired: SwitchedModel) -> SwitchedModel:
        """Return the tree's version of the model, with its rollouts tested for divergence again."""
        bounded = self.trial.holdout.is_bounded(repaired.dynamics, repaired.guard)
        quality = replace(repaired.quality, bounded=self.model.quality.bounded and bounded)
        return replace(repaired, quality=quality)


def least_pairs(channels: Channels, modes: int) -> int:
    """Return the fewest pairs that a fit takes."""
    return PAIRS_A_COLUMN * (len(channels.all) + 2) * max(modes, 2)


def draft(
    channels: Channels,
    sampling: Sampling,
    pairs: Pairs,
    settings: IdentifySettings,
    early: Callable[[Ints], Bools],
    progress: Progress = lambda stage: None,
) -> Draft:
    """Fit everything but the verdict. `early(labels)` marks the pairs that set the tolerance."""
    progress("Finding the modes")
    regression, searched = Regression(pairs), _searched(len(pairs))
    sample = regression if searched.all() else Regression(pairs.where(searched))
    proposals = propose(sample, settings.modes)

    progress("Fitting guards and testing rollouts")
    trial = best_trial(regression, proposals, searched)
    (mode_filter, contacts), labels, holdout = trial.proposal, trial.labels, trial.holdout
    modes, shrinkage = mode_filter.modes, trial.shrinkage
    fits = ModeFits(regression, labels, modes, np.ones(len(pairs), bool))
    dynamics, guard = fits.dynamics(shrinkage), fit_guard(regression, labels, modes, searched)
    quality = Quality(
        holdout.horizon,
        trial.error,
        holdout.error(trial.linear, trial.guard),
        holdout.is_bounded(trial.dynamics, trial.guard),
        inputs_excited(regression),
        unexcited_directions(regression, sampling.state_names(channels) + channels.input),
    )
    if settings.tolerance:
        tolerance = given_tolerance(settings.tolerance, len(channels.state), sampling)
    else:
        tolerance = estimated_tolerance(regression, trial, early(labels), settings.outlier_budget)
    model = SwitchedModel(
        channels,
        sampling,
        dynamics + np.eye(*dynamics.shape[1:]),
        fits.standard_errors(),
        contacts,
        fits.counts,
        mode_filter,
        guard,
        regression.standardiser,
        Certificate(tolerance, settings.outlier_budget),
        quality,
    )
    return Draft(model, trial)


def _searched(count: int) -> Bools:
    blocks = math.ceil(count / _SEARCH_BLOCK)
    chosen = np.zeros(blocks, bool)
    chosen[np.linspace(0, blocks - 1, min(blocks, MOST_SEARCHED // _SEARCH_BLOCK)).astype(int)] = 1
    return np.repeat(chosen, _SEARCH_BLOCK)[:count]
