"""Finds a stream's contact states with no labels, or as many states as were asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.signals.smoothing import Decimator
from reno_ros.switched.detection.candidates import Candidate, Cue, agreement, candidates
from reno_ros.switched.detection.chooser import Chooser
from reno_ros.switched.detection.mixture import Mixture
from reno_ros.switched.detection.splitting import split_up_to
from reno_ros.switched.detection.traits import traits_of
from reno_ros.switched.detection.view import Motion, View, sharp_view, slow_view
from reno_ros.switched.scoring import overlap

# The slow view is not searched after this evidence in the fine one, or after enough evidence with
# noise under this share of the accelerations.
_CONVINCING, _CLEAN = 0.95, 0.06
# Candidates have a vote if they agree with the best on this share of each state.
_ALIKE = 0.82
# Edges are placed by the dynamics if those cues have this share of the vote.
_BY_DYNAMICS = 0.7
# How sure the slower labels count as, when the edges of contacts are placed at the sharp scale.
_EDGE_DOUBT = 0.03
# A candidate gets a closer look, at this many seconds on each side of its visits, if it adds this
# much to the log-likelihood of each of its rows.
_AROUND_SECONDS, _STRIKING = 0.2, 3.0
# A wider contact must add this much to the log-likelihood of a row.
_WIDER_GAIN = 0.2


class Proposal(NamedTuple):
    """A candidate, the view whose rows it labels, and its traits."""

    view: View
    candidate: Candidate
    traits: dict[str, float]


class Discovery(NamedTuple):
    """`shares` (pairs, states) are probabilities. The chooser gives `evidence` and `merit`."""

    shares: Floats
    evidence: float
    merit: float
    delay: float


def proposals_in(view: View, is_slow: bool) -> list[Proposal]:
    """Return a view's candidates."""
    found, scale = candidates(view), {"step": view.fitter.step, "slow": float(is_slow)}
    described = zip(found, traits_of(view, found), strict=True)
    return [Proposal(view, candidate, traits | scale) for candidate, traits in described]


def discover(fine: View, states: int, chooser: Chooser) -> Discovery:
    """Label the view's pairs. With `states` 0, the chooser decides how many there are."""
    found = [] if states == 1 else proposals_in(fine, False)
    real = chooser.judge([each.traits for each in found])[0]
    is_clean = any(each.traits["quiet noise"] < np.log(_CLEAN) for each in found)
    if found and not (
        real.max() >= _CONVINCING or (is_clean and chooser.is_enough(real.max(), len(fine)))
    ):
        found += proposals_in(slow_view(fine), True)
    found = [each for each in found if not states or each.candidate.labels.max() < states]
    real, merits = chooser.judge([each.traits for each in found])
    evidence = float(real.max(initial=0))
    if found and not states and not chooser.is_enough(evidence, len(fine)):
        closer, rare = _closer_look(fine, found, chooser)
        if closer:
            found, evidence, merits = [rare], closer, np.array([closer / 2])
    shares, delay = np.ones((len(fine.slow.owners), 1)), fine.delay
    if found and (states or chooser.is_enough(evidence, len(fine))):
        shares, by_dynamics = _consensus(found, merits**2)
        if by_dynamics > _BY_DYNAMICS:
            shares, delay = _sharpened(fine, shares)
        # A state that has lost all its steps on the way is none.
        shares = shares[:, np.unique(shares[fine.slow.centres].argmax(axis=1))] + 1e-12
        shares /= shares.sum(axis=1, keepdims=True)
    if shares.shape[1] < states:
        labels = split_up_to(fine, shares[fine.slow.centres].argmax(axis=1), states)
        shares = np.eye(states)[labels[fine.slow.owners]]
    if states > 1 and not chooser.is_enough(evidence, len(fine)):
        shares = _or_switched_from_outside(sharp_view(fine, delay), shares)
    return Discovery(
        shares[:, np.argsort(-shares.sum(axis=0), kind="stable")],
        evidence,
        float(merits.max(initial=0)),
        delay,
    )


def _closer_look(fine: View, found: Sequence[Proposal], chooser: Chooser) -> tuple[float, Proposal]:
    """Judge the most striking rare candidate on the time around its visits alone.

    A long log dilutes what a few touches gain. The evidence is 0 unless it is enough.
    """
    own = [each for each in found if each.view is fine and each.candidate.labels.max() == 1]
    rare = max(own or found, key=lambda each: each.traits["gain in the rarer"])
    if not own or rare.traits["gain in the rarer"] < _STRIKING:
        return 0.0, rare
    reach, visits = round(_AROUND_SECONDS / fine.fitter.step), np.cumsum(rare.candidate.labels)
    rows, motion = np.arange(len(fine)), fine.motion
    is_near = visits.take(rows + reach, mode="clip") > visits.take(rows - reach, mode="clip")
    if not reach < is_near.sum() < len(fine) / 2:
        return 0.0, rare
    pairs = motion.pairs.where(is_near[fine.slow.owners])
    excerpt = View(Motion(pairs, motion.coordinates, motion.dt), fine.slow.stride, fine.delay)
    same = [
        each.traits
        for each in proposals_in(excerpt, False)
        if agreement(each.candidate.labels, rare.candidate.labels[is_near]) > _ALIKE
    ]
    evidence = float(chooser.judge(same)[0].max(initial=0))
    return evidence * (
        chooser.is_enough(evidence, len(excerpt)) and chooser.is_enough(evidence, len(fine))
    ), rare


def _consensus(found: Sequence[Proposal], votes: Floats) -> tuple[Floats, float]:
    """Average the candidates that are like the best. Also return the dynamics' share of votes."""
    best = found[int(votes.argmax())]
    states, centres = best.candidate.labels.max() + 1, best.view.slow.centres
    shares, by_dynamics = np.zeros((len(best.view.slow.owners), states)), 0.0
    for (view, (cue, labels), _), vote in zip(found, votes + 1e-30, strict=True):
        if labels.max() + 1 != states or vote < votes.max() / 20:
            continue
        shared = overlap(labels[view.slow.owners[centres]], best.candidate.labels, (states, states))
        recalls = shared / np.maximum(shared.sum(axis=0), 1)
        numbers = recalls.argmax(axis=1)
        if len(set(numbers.tolist())) == states and recalls.max(axis=1).min() >= _ALIKE:
            shares += vote * _spread(view.slow, np.eye(states)[numbers[labels]])
            by_dynamics += vote * (cue <= Cue.SMOOTH)
    return shares / shares[0].sum(), by_dynamics / shares[0].sum()


def _or_switched_from_outside(sharp: View, shares: Floats) -> Floats:
    """Modes that were asked for need not be contacts, and may change faster than a view shows."""
    states, labels = shares.shape[1], shares[sharp.slow.centres].argmax(axis=1)
    fits = [
        sharp.fitter.given(own, [sharp.affine] * states, 6)
        for own in (labels, split_up_to(sharp, 0 * labels, states))
    ]
    is_plain = fits[1].regimes.noise.max() < fits[0].regimes.noise.min() / 2
    return fits[1].shares[sharp.slow.owners] if is_plain else shares


def _spread(slow: Decimator, shares: Floats) -> Floats:
    """Interpolate a view's rows to every pair."""
    rows = np.arange(len(slow.owners))
    return np.column_stack([np.interp(rows, slow.centres, column) for column in shares.T])


def _sharpened(fine: View, shares: Floats) -> tuple[Floats, float]:
    """Place the edges as exactly as the sensors allow. Where noise hides them, they stay."""
    labels, states = shares[fine.slow.centres].argmax(axis=1), shares.shape[1]
    widths = [fine.smooth] * states
    delay = fine.delayed(fine.fitter.given(labels, widths)).delay
    sharp = sharp_view(fine, delay)
    slower = sharp.slow(shares)
    prior = np.log(slower + _EDGE_DOUBT)
    first = np.where(slower.max(axis=1) > 0.9, slower.argmax(axis=1), -1)
    fit = sharp.fitter.fit(first, widths, 6, 2, prior)
    if states == 2:
        fit = _with_weak_contact(sharp, fit)
    return _spread(sharp.slow, fit.shares), delay


def _with_weak_contact(sharp: View, fit: Mixture) -> Mixture:
    """A light touch, as of a toe, can hide in free motion. So try again from its quietest half."""
    fitter, free = sharp.fitter.with_finer_floor(), fit.labels == 0
    # It takes a contact that is common for its light part to outweigh flight.
    if not 0 < free.mean() < 0.75:
        return fit
    first = ~free | (fit.evidence[:, 0] < np.median(fit.evidence[free, 0]))
    wider = fitter.fit(first.astype(np.int64), [sharp.affine, sharp.smooth], 20, 2)
    old = fitter.fit(fit.labels, [sharp.smooth] * 2, 3, 2)
    new = fitter.fit(wider.labels, [sharp.smooth] * 2, 8, 2)
    is_wider = new.labels[~free].mean() > _ALIKE
    return new if is_wider and new.likelihood > old.likelihood + _WIDER_GAIN else fit
