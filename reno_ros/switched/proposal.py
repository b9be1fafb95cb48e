"""The statistical proposal: how many modes there are, where, and which are one contact state."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.grouping import group
from reno_ros.switched.ladder import (
    grow,
    likeliest,
    rest_and_unrest,
    shrink,
    single,
    split_by_place,
)
from reno_ros.switched.mixture import SHARP, SOFT, Mixture, MixtureFitter
from reno_ros.switched.regression import Regression, apply_affine
from reno_ros.switched.scoring import overlap

# There is no switching unless two modes cut some channel's mean error to this share. Contact
# recordings give at most 0.86. Linear systems and a wheeled base give at least 0.91.
SWITCHING_SHARE = 0.89
# Modes differ plainly if two leave less than the first share, or three less than the second.
PLAIN_SHARES = (0.48, 0.25)
# If three modes leave more than this share, they must switch this often, or add this much to each
# pair's log-likelihood. A wheeled base that turns left and then right does neither.
WEAK_SHARE = 0.68
FEWEST_WEAK_SWITCHES = 16
STRONG_GAIN = 0.8
# A plain split that adds this much is a contact. Smooth motion has given at most 1.6.
DECISIVE_GAIN = 2.0
# Above this `_restlessness`, a mode shows in how much the robot shakes more than in its dynamics.
# Real arms, feet and impacts give at least 1.0, and simulated robots with weak contact 0.62.
RESTLESS = 0.85
# A further mode must add this much to each pair's log-likelihood, besides paying for its entries.
LEAST_GAIN = 0.01
MOST_CHOSEN_MODES = 7
# Fewer modes will do if they give this share of each contact state the same label.
SAME_CONTACTS = 0.985
MOST_PROPOSALS = 3
# A swinging foot splits about as well into early and late swing as into stance and swing. Rest
# against unrest is kept unless another split adds this much to each pair's log-likelihood.
REST_PREFERENCE = 0.2


class Proposal(NamedTuple):
    """A filter, and the contact state of each of its modes."""

    filter: ModeFilter
    contacts: Ints


def propose(regression: Regression, modes: int) -> list[Proposal]:
    """Return proposals that give the same contact states, fewest modes first. 0 modes chooses."""
    fitter = MixtureFitter(regression, SHARP)
    ladder = [single(fitter)]
    one_mode = [Proposal(ladder[0].filter, np.zeros(1, np.int64))]
    if modes == 1:
        return one_mode
    ladder.append(grow(fitter, ladder[0]))
    if not modes and not _gains(regression, ladder[1]):
        return one_mode
    ladder.append(grow(fitter, ladder[1]))
    shares = np.array([_error_share(regression, mixture) for mixture in ladder[1:]])
    if not modes and shares.min() > WEAK_SHARE and not _recurs(ladder):
        return one_mode
    if (shares > PLAIN_SHARES).all() and _restlessness(regression, ladder[1]) > RESTLESS:
        return [_by_size(_soft(regression, modes or 2), np.arange(modes or 2))]
    if modes:
        return [_by_size(_exactly(fitter, ladder, modes), np.arange(modes))]
    is_decisive = shares[0] < PLAIN_SHARES[0] and _gain(ladder) > DECISIVE_GAIN
    return [_by_size(*rung) for rung in _chosen(fitter, ladder, is_decisive)]


def _soft(regression: Regression, modes: int) -> Mixture:
    fitter = MixtureFitter(regression, SOFT)
    one = single(fitter)
    two, other = rest_and_unrest(fitter), grow(fitter, one)
    if other.likelihood > two.likelihood + REST_PREFERENCE * len(fitter.pairs):
        two = other
    return two if modes == 2 else _exactly(fitter, [one, two], modes)


def _exactly(fitter: MixtureFitter, ladder: list[Mixture], modes: int) -> Mixture:
    """Fit this many modes, from below and from above."""
    while len(ladder) <= modes:
        ladder.append(grow(fitter, ladder[-1]))
    return likeliest([ladder[modes - 1], shrink(fitter, ladder[modes])])


def _chosen(
    fitter: MixtureFitter, ladder: list[Mixture], is_decisive: bool
) -> list[tuple[Mixture, Ints]]:
    """Climb while modes pay, group the top rung's, and list the rungs that agree with it."""
    pairs = len(fitter.pairs)
    price = LEAST_GAIN * pairs + fitter.regression.overall.size * np.log(pairs) / 4
    while (pays := ladder[-1].likelihood - ladder[-2].likelihood > price) and len(
        ladder
    ) < MOST_CHOSEN_MODES:
        ladder.append(grow(fitter, ladder[-1]))
    if not pays:
        ladder.pop()
    contacts = group(fitter.regression, ladder, is_decisive)
    if contacts.max() == 1 and not is_decisive:
        # Under weak contact, modes may follow the sign of the force and mix up opposite walls.
        top = ladder[-1]
        touching = contacts != np.bincount(contacts[top.labels]).argmax()
        other = [*ladder[:2], split_by_place(fitter, top, touching)]
        regrouped = group(fitter.regression, other, is_decisive)
        if regrouped.max() > 1 and other[-1].likelihood > top.likelihood - price * touching.sum():
            ladder, contacts = other, regrouped
    labels = contacts[ladder[-1].labels]
    if not contacts.any():
        return [(ladder[0], contacts[:1])]
    agreeing = []
    for mixture in ladder[1:-1]:
        shared = overlap(mixture.labels, labels, (mixture.modes, contacts.max() + 1))
        shares = shared / np.maximum(shared.sum(axis=0), 1)
        own = shares.argmax(axis=1)
        if np.bincount(own, shares.max(axis=1), contacts.max() + 1).min() >= SAME_CONTACTS:
            agreeing.append((mixture, own))
    return [*agreeing, (ladder[-1], contacts)][:MOST_PROPOSALS]


def _by_size(mixture: Mixture, contacts: Ints) -> Proposal:
    """Number the contact states, and the modes within each, from the most common down."""
    sizes = mixture.shares.sum(axis=0)
    ranks = np.argsort(np.argsort(-np.bincount(contacts, sizes)))[contacts]
    order = np.lexsort((-sizes, ranks))
    return Proposal(mixture.filter.rearranged(order, mixture.filter.active), ranks[order])


def _gains(regression: Regression, two: Mixture) -> bool:
    # With few pairs, a second mode's entries fit much of the noise too.
    count, columns = regression.regressors.shape
    return _error_share(regression, two) < min(SWITCHING_SHARE, 0.96 - 2 * columns / count)


def _recurs(ladder: list[Mixture]) -> bool:
    """Whether the second mode is more than a few stretches of another manoeuvre."""
    switches = int(np.count_nonzero(np.diff(ladder[1].labels)))
    return switches >= FEWEST_WEAK_SWITCHES or _gain(ladder) > STRONG_GAIN


def _gain(ladder: list[Mixture]) -> float:
    """What the second mode adds to each pair's log-likelihood."""
    return (ladder[1].likelihood - ladder[0].likelihood) / len(ladder[1].shares)


def _restlessness(regression: Regression, two: Mixture) -> float:
    """The largest unexplained share of a channel's change, times the modes' ratio of noise."""
    moving = regression.change_spread > 0
    noise = two.filter.noise[:, moving] / regression.change_spread[moving]
    return float(noise.max() * np.exp(np.abs(np.log(noise[0] / noise[1]).mean())))


def _error_share(regression: Regression, mixture: Mixture) -> float:
    """The least share, over the channels, of one mode's mean absolute error that is left."""
    pairs = regression.pairs
    predicted = apply_affine(mixture.filter.dynamics, pairs.points)
    errors = pairs.changes - predicted[np.arange(len(pairs)), mixture.labels]
    # An error that is only rounding says nothing of modes.
    rounding = 1e-4 * regression.change_spread + 1e-150
    left, before = (np.abs(each).mean(axis=0) + rounding for each in (errors, regression.residuals))
    return float((left / before).min())
