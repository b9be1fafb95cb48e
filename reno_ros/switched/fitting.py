"""From prepared steps to a model that awaits its verdict, for logs and live windows alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from reno_ros.arrays import Bools, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.certification.certifier import Examiner, fix_terms
from reno_ros.switched.certification.skill import skills_on_all
from reno_ros.switched.certification.tolerance import early_steps, given_tolerance
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.detection.contacts import find_contacts
from reno_ros.switched.detection.splitting import halves
from reno_ros.switched.detection.view import View, fine_view
from reno_ros.switched.dynamics.excitation import inputs_excited, unexcited_directions
from reno_ros.switched.dynamics.holdout import TEST, horizon_of
from reno_ros.switched.dynamics.lag import model_delay
from reno_ros.switched.dynamics.selection import REAL_GAIN, DynamicsFit, DynamicsFitter
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.preparation import Prepared
from reno_ros.switched.regression import Regression
from reno_ros.switched.settings import MAX_MODES, IdentifySettings

# A fit needs this many pairs for each column of a mode's matrix, and for each mode asked for.
PAIRS_A_COLUMN = 5
# A contact state is tried as two modes if they add this much to the log-likelihood of a row.
_PROMISING = 0.3

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Draft:
    """A model, and how it came about.

    `whole` marks the searched steps that gave the `pairs`. Each of those has its mode in `labels`,
    and its part of the data in `parts`.
    """

    model: SwitchedModel
    whole: Bools
    pairs: Pairs
    labels: Ints
    parts: Ints
    examiner: Examiner


def least_pairs(channels: Channels, modes: int) -> int:
    """Return the fewest pairs that a fit takes."""
    return PAIRS_A_COLUMN * (len(channels.all) + 2) * max(modes, 2)


def draft(
    channels: Channels,
    prepared: Prepared,
    settings: IdentifySettings,
    early_share: float,
    counts: TreeCounts,
    last: SwitchedModel | None = None,
    progress: Progress = lambda stage: None,
) -> Draft:
    """Fit everything but the verdict. The first `early_share` of the steps sets the tolerance."""
    progress("Finding the contact states")
    steps, timing = prepared.steps.where(prepared.searched), prepared.sampling.timing
    fine = fine_view(prepared.motion)
    found = find_contacts(fine, steps, timing, settings.modes, last)

    progress("Fitting the modes and testing rollouts")
    is_free = found.classes == np.bincount(found.classes).argmax()
    undelayed, whole = prepared.sampling.pairs(steps)
    delay = model_delay(undelayed, is_free & whole, fine.slow.stride, timing.dt)
    # The delay names channels of the state, which should not change at every refit.
    if last and abs(delay - last.sampling.delay) < max(0.5, delay / 10):
        delay = last.sampling.delay
    sampling = replace(prepared.sampling, delay=delay)
    pairs, delayed_whole = sampling.pairs(steps)
    # Runs that are hardly longer than the delay cannot show it.
    if delayed_whole.sum() < whole.sum() / 2:
        sampling, pairs, delayed_whole = prepared.sampling, undelayed, whole
    regression, contacts = Regression(pairs.where(delayed_whole)), found.classes[delayed_whole]
    fitter = DynamicsFitter(
        regression, contacts, timing.dt, horizon_of(settings.horizon, timing.dt)
    )
    fit, classes = fitter.fit(contacts, len(found.numbers)), np.arange(len(found.numbers))
    if not settings.modes:
        fit, classes = _with_more_modes(fitter, fit, fine, found.classes, delayed_whole)

    given = (
        given_tolerance(settings.tolerance, len(channels.state), sampling)
        if settings.tolerance
        else None
    )
    early = early_steps(contacts, early_share)
    certificate, dynamics = fix_terms(
        fitter, fit, early, given, settings.outlier_budget, timing.dt, counts
    )
    linear = Regression(regression.pairs.where(fitter.parts != TEST))
    examiner = Examiner(
        fitter.test,
        linear.standardiser.to_raw(linear.overall)[None],
        fit.has_real_gains and inputs_excited(regression),
        unexcited_directions(regression, sampling.state_names(channels) + channels.input),
        np.sqrt(np.mean(regression.pairs.changes**2, axis=0)),
        skills_on_all(regression.pairs, fitter.test.horizon, dynamics, fit.guard),
    )
    model = SwitchedModel(
        channels,
        sampling,
        dynamics + np.eye(*dynamics.shape[1:]),
        np.hypot(fit.fits.standard_errors(fit.shrinkage), dynamics - fit.dynamics),
        found.numbers[classes],
        classes,
        np.bincount(fit.labels, minlength=len(classes)),
        np.ones(len(classes), bool),
        found.detector,
        fit.guard,
        regression.standardiser,
        certificate,
        examiner.quality(dynamics, fit.guard),
        found.evidence,
    )
    return Draft(model, delayed_whole, regression.pairs, fit.labels, fitter.parts, examiner)


def _with_more_modes(
    fitter: DynamicsFitter, fit: DynamicsFit, fine: View, contacts: Ints, whole: np.ndarray
) -> tuple[DynamicsFit, Ints]:
    """Split the contact states if that predicts clearly better. Return each mode's state too."""
    labels, classes = contacts.copy(), list(range(fit.fits.modes))
    for state in range(fit.fits.modes):
        # A mean that reaches over a switch fits neither state, and would earn a mode of its own.
        rows = np.flatnonzero(fine.slow((contacts[:, None] == state).astype(float))[:, 0] > 0.999)
        if len(rows) < 2 * PAIRS_A_COLUMN * fine.affine or len(classes) == MAX_MODES:
            continue
        gain, sides = halves(fine, rows)
        # Two halves that came one after the other are a change in the robot, and no pair of modes.
        if gain > _PROMISING * len(rows) and np.count_nonzero(np.diff(sides)) > PAIRS_A_COLUMN:
            nearest = np.searchsorted(rows, fine.slow.owners).clip(max=len(rows) - 1)
            labels[(contacts == state) & (sides[nearest] != (sides.mean() > 0.5))] = len(classes)
            classes.append(state)
    for split, owners in chain([(labels[whole], classes)], _by_depth(fitter, fit)):
        if (
            len(owners) > fit.fits.modes
            and REAL_GAIN * fitter.promise(split, len(owners), fit) < fit.error
        ):
            finer = fitter.fit(split, len(owners))
            is_better = REAL_GAIN**2 * finer.error < fit.error
            if is_better and finer.has_real_gains >= fit.has_real_gains:
                return finer, np.array(owners)
    return fit, np.arange(fit.fits.modes)


def _by_depth(fitter: DynamicsFitter, fit: DynamicsFit) -> Iterator[tuple[Ints, list[int]]]:
    """Yield each state cut into thirds by depth behind its guard, as a soft contact stiffens."""
    states, regression = fit.fits.modes, fitter.regression
    if not fit.has_real_gains or not 1 < states <= MAX_MODES - 2:
        return
    scores = regression.pairs.points @ fit.guard[0, :, :-1].T + fit.guard[0, :, -1]
    for state in range(states):
        rows = np.flatnonzero(fit.labels == state)
        if len(rows) < 3 * PAIRS_A_COLUMN * len(regression.gram):
            continue
        depths = scores[rows, state] - np.delete(scores[rows], state, axis=1).max(axis=1)
        labels = fit.labels.copy()
        _, middle, deep = np.array_split(rows[np.argsort(depths)], 3)
        labels[middle], labels[deep] = states, states + 1
        yield labels, [*range(states), state, state]
