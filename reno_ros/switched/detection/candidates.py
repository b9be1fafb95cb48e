"""Ways to split a view into states. Each suits some robots, and none knows whether it is right."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.detection.mixture import Mixture
from reno_ros.switched.detection.rest import rest_and_unrest
from reno_ros.switched.detection.view import View
from reno_ros.switched.regression import Standardiser

# Labels that agree on this share of each state are one candidate.
_SAME = 0.95
# How many of the likeliest affine splits are candidates, and are refined with curvature.
_FINALISTS = 3


class Cue(IntEnum):
    """What tells a candidate's two states apart."""

    AFFINE = 0  # Each has its own affine dynamics.
    SMOOTH = 1  # Each has its own smooth dynamics.
    REST = 2  # The state and the inputs stay near one point in one of them.
    STILL = 3  # The state alone does.
    FRICTION = 4  # The one joint's direction.


class Candidate(NamedTuple):
    """A state for each row of a view. Of two, 0 is the commoner. Of three, it is the middle one."""

    cue: Cue
    labels: Ints


def candidates(view: View) -> list[Candidate]:
    """Return the splits that use both states."""
    found = [*_by_dynamics(view), *_by_rest(view)]
    if view.motion.positions == 1:
        moves = view.slow(view.motion.pairs.changes[:, view.motion.coordinates.positions])
        found.append((Cue.FRICTION, (moves[:, 0] > 0).astype(np.int64)))
    return [
        Candidate(cue, 1 - labels if labels.max() == 1 and labels.mean() > 0.5 else labels)
        for cue, labels in found
        if np.bincount(labels, minlength=2).min() > 2
    ]


def agreement(first: Ints, second: Ints) -> float:
    """Return the mean share of a state that two splits have in common, however they number them."""
    table = np.bincount(2 * (first > 0) + (second > 0), minlength=4).reshape(2, 2)
    sizes = np.maximum(np.maximum.outer(table.sum(axis=1), table.sum(axis=0)), 1)
    return float(max(np.trace(table / sizes), np.trace((table / sizes)[::-1])) / 2)


def _by_dynamics(view: View) -> Iterator[tuple[Cue, Ints]]:
    """EM from a random start rarely finds a contact, so it starts from each likely sign of one."""
    fitter, affine = view.fitter, [view.affine] * 2
    trials = [fitter.fit(first.astype(np.int64), affine, 5) for first in _first_guesses(view)]
    finalists = [
        fitter.fit(trial.labels, affine, 12, 2) for trial in _distinct(trials, _FINALISTS + 1)
    ]
    finalists = _distinct(finalists, _FINALISTS)
    yield from ((Cue.AFFINE, finalist.labels) for finalist in finalists)
    # Free motion is one smooth function. A second as free as that would only fit more curvature.
    widths = [view.smooth, view.affine]
    guesses = [_surprising(view.one_smooth), *_extremes(_pushes(view, view.one_smooth))]
    guesses += [finalists[0].labels == state for state in (1, 0)]
    trials = [fitter.fit(guess.astype(np.int64), widths, 4, 1) for guess in guesses]
    refined = [fitter.fit(trial.labels, widths, 10, 2) for trial in _distinct(trials, _FINALISTS)]
    refined = _distinct(refined, _FINALISTS)
    yield from ((Cue.SMOOTH, mixture.labels) for mixture in refined)
    if view.motion.positions:
        sided = [_two_sided(view, mixture.labels) for mixture in (*refined[:2], *finalists[:2])]
        trials = [fitter.fit(guess, [view.affine] * 3, 5, 2) for guess in sided]
        for trial in _distinct(trials, 2):
            yield Cue.SMOOTH, fitter.fit(trial.labels, [*widths, view.affine], 8, 2).labels


def _two_sided(view: View, labels: Ints) -> Ints:
    """Guess that the rarer state lies at a wall, and that there is another wall opposite."""
    rarer = labels == (labels.mean() < 0.5)
    if not 0 < rarer.sum() < len(rarer):
        return labels
    offsets = view.positions - view.positions[~rarer].mean(axis=0)
    spreads = [offsets[own].T @ offsets[own] / own.sum() for own in (rarer, ~rarer)]
    ridge = 0.05 * np.eye(offsets.shape[1])
    along = offsets @ eigh(spreads[0], spreads[1] + ridge)[1][:, -1]
    # What lies between a wall and the middle is left for the fit to decide.
    lowest, low, high, highest = np.quantile(along, [0.12, 0.3, 0.7, 0.88])
    guess = np.where(rarer | (along < low) | (along > high), -1, 0)
    guess[np.where(rarer, along < low, along < lowest)] = 1
    guess[np.where(rarer, along > high, along > highest)] = 2
    return guess


def _first_guesses(view: View) -> Iterator[Bools]:
    yield _surprising(view.one_smooth)
    yield from _extremes(_pushes(view, view.one_affine))
    for values in principal(view.positions).T[:2]:
        yield from _extremes(values)


def _extremes(values: Floats) -> tuple[Bools, Bools, Bools]:
    """The low end, the high end, and both, as for two walls."""
    lowest, low, high, highest = np.quantile(values, [0.15, 0.25, 0.75, 0.85])
    return values < low, values > high, (values < lowest) | (values > highest)


def _pushes(view: View, fit: Mixture) -> Floats:
    """The lasting part of what a fit leaves, along its main direction."""
    pushes = moving_mean(view.residuals(fit)[0].T)
    return principal(np.tanh(pushes))[:, 0]


def _surprising(fit: Mixture) -> Bools:
    return otsu(moving_mean(-fit.evidence[:, 0]))


def _distinct(mixtures: list[Mixture], most: int) -> list[Mixture]:
    kept: list[Mixture] = []
    for mixture in sorted(mixtures, key=lambda mixture: -mixture.likelihood):
        if len(kept) < most and all(agreement(mixture.labels, k.labels) < _SAME for k in kept):
            kept.append(mixture)
    return kept


def _by_rest(view: View) -> Iterator[tuple[Cue, Ints]]:
    motion = view.motion
    states, inputs = view.table[:, : motion.driven.start], view.slow(motion.inputs)
    moves = view.slow(motion.pairs.changes[:, motion.coordinates.positions])
    changes = np.hstack([moves, view.table[:, -motion.targets :]])
    # One smooth channel among a sensor's others is no position, and its rate would only mislead.
    if len(motion.coordinates.rates) < len(motion.coordinates.movers):
        measured = states.shape[1] - len(motion.coordinates.rates)
        states, changes = states[:, :measured], changes[:, :measured]
    for cue, driven in ((Cue.STILL, inputs[:, :0]), (Cue.REST, inputs))[: 1 + bool(inputs.size)]:
        both = np.hstack([states, driven])
        points = Standardiser.of(both)(both)
        unrest = np.log(np.linalg.norm(points - np.median(points, axis=0), axis=1) + 1e-9)
        first = otsu(unrest).astype(np.int64)
        yield cue, rest_and_unrest(states, changes, driven, view.starts, view.fitter.step, first)


def moving_mean(rows: Floats) -> Floats:
    """Average each row with its two neighbours on each side."""
    padded = np.concatenate([rows[:1], rows[:1], rows, rows[-1:], rows[-1:]])
    return sum((padded[i : i + len(rows)] for i in range(5)), np.zeros(rows.shape)) / 5


def principal(rows: Floats) -> Floats:
    """Return the rows' principal components, the largest first."""
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


def otsu(values: Floats) -> Bools:
    """Split at the threshold that leaves the least variance within the two sides."""
    if len(values) < 2:
        return np.zeros(len(values), bool)
    ordered = np.sort(values)
    below = np.arange(1, len(values))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    return values > ordered[np.argmax(sums**2 / (below * (len(values) - below)))]
