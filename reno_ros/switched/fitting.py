"""From pairs to a model that awaits its verdict. Logs and live windows both take this path."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import CHUNK_ROWS, chunks, each
from reno_ros.signals.blocks import BLOCK, spread_blocks
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Pairs, Sampling
from reno_ros.switched.confounding import has_confounded_gains
from reno_ros.switched.dynamics import ModeFits
from reno_ros.switched.excitation import inputs_excited, unexcited_directions
from reno_ros.switched.guard import fit_guard
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.proposal import propose
from reno_ros.switched.regression import Regression, inverse
from reno_ros.switched.settings import IdentifySettings
from reno_ros.switched.tolerance import estimated_tolerance, given_tolerance
from reno_ros.switched.trial import Trial, best_trial
from reno_ros.switched.trust import Certificate, Quality

# The search for modes, the guard and the held-out rollouts see at most this many pairs.
MOST_SEARCHED = 20_000
# A fit needs this many pairs for each column of a mode's matrix, and for each mode asked for.
PAIRS_A_COLUMN = 5

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Draft:
    """A model, each pair's mode, and the trial that chose the modes."""

    model: SwitchedModel
    labels: Ints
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
    regression = Regression(pairs)
    sample = _searched(regression)
    proposals = propose(sample, settings.modes)

    progress("Fitting guards and testing rollouts")
    trial = best_trial(sample, proposals)
    (mode_filter, contacts), holdout = trial.proposal, trial.holdout
    labels = trial.labels if sample is regression else mode_filter.labels(pairs)
    modes, shrinkage = mode_filter.modes, trial.shrinkage
    fits = ModeFits(regression, labels, modes, np.ones(len(pairs), bool))
    dynamics = fits.dynamics(shrinkage)
    guard = fit_guard(sample, trial.labels, modes, np.ones(len(sample.pairs), bool))
    quality = Quality(
        holdout.horizon,
        trial.error,
        holdout.error(trial.linear, trial.guard),
        holdout.is_bounded(trial.dynamics, trial.guard),
        inputs_excited(regression)
        and not has_confounded_gains(fits, sample, trial.labels, sampling.timing.dt),
        unexcited_directions(regression, sampling.state_names(channels) + channels.input),
    )
    if settings.tolerance:
        tolerance = given_tolerance(settings.tolerance, len(channels.state), sampling)
    else:
        tolerance = estimated_tolerance(
            regression, trial, labels, early(labels), settings.outlier_budget
        )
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
    return Draft(model, labels, trial)


def _searched(regression: Regression) -> Regression:
    pairs = regression.pairs
    if len(pairs) <= MOST_SEARCHED:
        return regression

    def block_squares(rows: slice) -> Floats:
        residuals = regression.part(rows)[1]
        return np.add.reduceat(residuals**2, np.arange(0, len(residuals), BLOCK))

    squares = np.concatenate(each(block_squares, chunks(len(pairs), CHUNK_ROWS // BLOCK * BLOCK)))
    surprise = squares @ inverse(squares.sum(axis=0))
    return Regression(pairs.where(spread_blocks(len(pairs), MOST_SEARCHED, surprise)))
