"""The statistical proposal: how many modes there are, where, and which are one contact state."""

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.grouping import group
from reno_ros.switched.ladder import grow, likeliest, shrink, single
from reno_ros.switched.mixture import SHARP, SOFT, Mixture, MixtureFitter
from reno_ros.switched.regression import Regression, apply_affine
from reno_ros.switched.scoring import overlap

# There is no switching unless two modes cut some channel's mean error to this share. Contact
# recordings give at most 0.86. Linear systems and a wheeled base give at least 0.91.
SWITCHING_SHARE = 0.89
# Modes differ plainly if two leave less than the first share of some channel's error variance,
# or three less than the second.
PLAIN_SHARES = (0.4, 0.1)
# Modes that leave more than these shares must switch this often, or add this much to each pair's
# log-likelihood. A wheeled base that turns left and then right does neither.
WEAK_SHARES = (0.4, 0.35)
FEWEST_WEAK_SWITCHES = 16
STRONG_GAIN = 0.8
# Above this `_restlessness`, a mode shows in how much the robot shakes more than in its dynamics.
# Real arms, feet and impacts give at least 1.0, and simulated robots with weak contact 0.62.
RESTLESS = 0.85
# A further mode must add this much to each pair's log-likelihood, besides paying for its entries.
LEAST_GAIN = 0.01
MOST_CHOSEN_MODES = 7
# Fewer modes are preferred while they give this share of each contact state the same label.
SAME_CONTACTS = 0.985


def propose(regression: Regression, modes: int) -> tuple[ModeFilter, Ints]:
    """Return a filter, and each of its modes' contact state. With `modes` = 0 it chooses."""
    fitter = MixtureFitter(regression, SHARP)
    ladder = [single(fitter)]
    one_mode = ladder[0].filter, np.zeros(1, np.int64)
    if modes == 1:
        return one_mode
    ladder.append(grow(fitter, ladder[0]))
    if not modes and not _gains(regression, ladder[1]):
        return one_mode
    ladder.append(grow(fitter, ladder[1]))
    shares = np.array([_error_share(regression, mixture, 2) for mixture in ladder[1:]])
    if not modes and (shares > WEAK_SHARES).all() and not _recurs(ladder):
        return one_mode
    if (shares > PLAIN_SHARES).all() and _restlessness(regression, ladder[1]) > RESTLESS:
        soft = MixtureFitter(regression, SOFT)
        return _by_size(_exactly(soft, [single(soft)], modes or 2), np.arange(modes or 2))
    if modes:
        return _by_size(_exactly(fitter, ladder, modes), np.arange(modes))
    return _by_size(*_chosen(fitter, ladder))


def _exactly(fitter: MixtureFitter, ladder: list[Mixture], modes: int) -> Mixture:
    """Fit this many modes, from below and from above."""
    while len(ladder) <= modes:
        ladder.append(grow(fitter, ladder[-1]))
    return likeliest([ladder[modes - 1], shrink(fitter, ladder[modes])])


def _chosen(fitter: MixtureFitter, ladder: list[Mixture]) -> tuple[Mixture, Ints]:
    """Climb while modes pay, group the top rung's, and take the lowest rung that agrees."""
    pairs = len(fitter.pairs)
    price = LEAST_GAIN * pairs + fitter.regression.overall.size * np.log(pairs) / 4
    while (pays := ladder[-1].likelihood - ladder[-2].likelihood > price) and len(
        ladder
    ) < MOST_CHOSEN_MODES:
        ladder.append(grow(fitter, ladder[-1]))
    if not pays:
        ladder.pop()
    contacts = group(fitter.regression, ladder)
    labels = contacts[ladder[-1].labels]
    for mixture in ladder[:-1]:
        shared = overlap(mixture.labels, labels, (mixture.modes, contacts.max() + 1))
        shares = shared / np.maximum(shared.sum(axis=0), 1)
        own = shares.argmax(axis=1)
        if np.bincount(own, shares.max(axis=1), contacts.max() + 1).min() >= SAME_CONTACTS:
            return mixture, own
    return ladder[-1], contacts


def _by_size(mixture: Mixture, contacts: Ints) -> tuple[ModeFilter, Ints]:
    """Number the contact states, and the modes within each, from the most common down."""
    sizes = mixture.shares.sum(axis=0)
    ranks = np.argsort(np.argsort(-np.bincount(contacts, sizes)))[contacts]
    order = np.lexsort((-sizes, ranks))
    return mixture.filter.rearranged(order, mixture.filter.active), ranks[order]


def _gains(regression: Regression, two: Mixture) -> bool:
    count, entries = regression.residuals.shape[0], regression.regressors.shape[1]
    # A second mode's entries fit some noise too.
    chance = 2 * entries / count
    return _error_share(regression, two, 1) < SWITCHING_SHARE - max(chance - 0.07, 0)


def _recurs(ladder: list[Mixture]) -> bool:
    """Whether the second mode is more than a few stretches of another manoeuvre."""
    one, two = ladder[:2]
    gain = (two.likelihood - one.likelihood) / len(two.shares)
    return np.count_nonzero(np.diff(two.labels)) >= FEWEST_WEAK_SWITCHES or gain > STRONG_GAIN


def _restlessness(regression: Regression, two: Mixture) -> float:
    """The largest unexplained share of a channel's change, times the modes' ratio of noise."""
    moving = regression.change_spread > 0
    noise = two.filter.noise[:, moving] / regression.change_spread[moving]
    return float(noise.max() * np.exp(np.abs(np.log(noise[0] / noise[1]).mean())))


def _error_share(regression: Regression, mixture: Mixture, power: int) -> float:
    """The least share, over the channels, of one mode's summed |error|^power that is left."""

    def total(errors: Floats) -> Floats:
        return (np.abs(errors) ** power).sum(axis=0)

    pairs = regression.pairs
    predicted = apply_affine(mixture.filter.dynamics, pairs.points)
    errors = pairs.changes - predicted[np.arange(len(pairs)), mixture.labels]
    # An error that is only rounding says nothing of modes.
    rounding = len(pairs) * (1e-4 * regression.change_spread + 1e-150) ** power
    return float(((total(errors) + rounding) / (total(regression.residuals) + rounding)).min())
