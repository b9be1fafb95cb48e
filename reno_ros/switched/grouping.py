"""Groups modes into contact states.

Free motion is smooth but not linear, so it may take several modes. So may one contact: impact,
rest and release. Modes that one smooth function can replace are free motion. The others are one
contact state where the robot passes between them without coming free.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.parallel import by_chunks, each
from reno_ros.switched.ladder import moving_mean
from reno_ros.switched.mixture import Mixture
from reno_ros.switched.regression import Regression, apply_affine, inverse, solve_ridge
from reno_ros.switched.scoring import overlap

# A mode is free motion if the smooth function loses less than this on it, in log-likelihood a
# pair. Pieces of free motion lose up to 0.25 and contacts from 0.5. The second, laxer limit is
# for a mode that the two-mode fit also puts with free motion.
SMOOTH_LOSS = (0.38, 0.8)
# Data is two affine pieces if two modes gain this share of what all modes gain, each holds this
# share of the pairs, and their noise is within this factor.
TWO_PIECES = 0.6
LEAST_PIECE = 0.15
EQUAL_NOISE = 1.3
# The lower quartile of their disagreement is this share of its median. A curve's pieces give 0.55.
STEADY_GAP = 0.72
# Two contact modes are one state if this share of the quieter one's switches lead to the other.
LINKED_SHARE = 0.06
FEWEST_LINKS = 3
# So are two whose mean contact forces have this cosine or more. Opposite walls have −1.
SAME_PUSH = 0.4
# A mode that lasts fewer steps than this is the moment of a switch. It joins one other mode only.
BRIEF = 2.5
# Modes that take fewer turns than this are one state before and after a drift.
FEWEST_TURNS = 2
# Modes whose points lie closer than this, in standard deviations, are switched from outside.
SAME_PLACE = 0.7

_MOST_FEATURES = 100
_PAIRS_A_FEATURE = 15
# In radians for each standard deviation of the points.
_FEATURE_FREQUENCY = 0.5
_STEPS_NEAR_A_SWITCH = 5


def group(regression: Regression, ladder: Sequence[Mixture], is_decisive: bool) -> Ints:
    """Return the contact state of each mode of the last mixture. The ladder starts at one mode.

    Where its two-mode rung `is_decisive`, free motion stays on one side of that split. On a
    periodic gait a smooth function can fit anything, so it cannot be left to judge alone.
    """
    top = ladder[-1]
    if top.modes == 1:
        return np.zeros(1, np.int64)
    labels, modes = top.labels, top.modes
    sides = overlap(labels, ladder[1].labels, (modes, 2)).argmax(axis=1)
    follows = ~regression.pairs.starts[1:] & (labels[1:] != labels[:-1])
    switches = overlap(labels[:-1][follows], labels[1:][follows], (modes, modes))
    switches += switches.T
    counts = np.bincount(labels, minlength=modes)
    if _are_two_pieces(regression, ladder):
        return sides

    free = _free_motion(regression, top, sides, switches, is_decisive)
    drifted = _drifted(labels, modes) & (sides[:, None] == sides)
    free |= drifted[free].any(axis=0) | (counts == 0)
    totals = switches.sum(axis=1)
    lasting = ~free & (counts >= BRIEF * totals / 2)
    linked = switches >= np.maximum(LINKED_SHARE * np.minimum.outer(totals, totals), FEWEST_LINKS)
    cosines = _push_cosines(regression, labels, free)
    linked = (linked | (cosines > SAME_PUSH)) & _switched_by_place(regression, labels, modes)
    linked = (linked | drifted) & np.outer(lasting, lasting)
    for mode in np.flatnonzero(~free & ~lasting):
        alike = cosines[mode] * (cosines[mode] > SAME_PUSH) * (np.arange(modes) != mode)
        ties = (alike * lasting, switches[mode] * lasting, alike * ~free, switches[mode] * ~free)
        if strongest := [tie.argmax() for tie in ties if tie.any()]:
            linked[mode, strongest[0]] = True
    return connected_components(linked | np.outer(free, free), directed=False)[1].astype(np.int64)


def _free_motion(
    regression: Regression, mixture: Mixture, sides: Ints, switches: Floats, keeps_side: bool
) -> Bools:
    """Start from the large, quiet mode, and add neighbours while one smooth function fits all."""
    labels, pairs = mixture.labels, regression.pairs
    features, noise = _smooth_features(regression), mixture.filter.noise
    precision = inverse(noise)[labels]
    moving = regression.change_spread > 0
    weights = np.exp(
        -2 * np.log(noise[:, moving]).mean(axis=1) + 2 * np.log(noise[:, moving]).mean(axis=1).min()
    )
    members = [labels == mode for mode in range(mixture.modes)]
    grams = np.array([features[own].T @ features[own] for own in members]) * weights[:, None, None]
    crosses = np.array([features[own].T @ regression.residuals[own] for own in members])
    crosses *= weights[:, None, None]
    predicted = apply_affine(mixture.filter.dynamics, pairs.points)[np.arange(len(pairs)), labels]
    affine_losses = np.log1p(((pairs.changes - predicted) * precision) ** 2)

    def loss(mode: int) -> float:
        joined = free | (np.arange(len(free)) == mode)
        smooth = solve_ridge(grams[joined].sum(axis=0), crosses[joined].sum(axis=0), 1e-3)
        losses = np.log1p(((regression.residuals - features @ smooth.T) * precision) ** 2)
        inside, own = free[labels], members[mode]
        crossing = np.append((inside[:-1] & own[1:]) | (own[:-1] & inside[1:]), False)
        near = (moving_mean(crossing, _STEPS_NEAR_A_SWITCH) > 0) & (inside | own)
        return max((losses - affine_losses)[rows].mean(axis=0).max() for rows in (near, own))

    seed = int(np.argmax([own.sum() for own in members] * weights**2))
    free = np.arange(mixture.modes) == seed
    while True:
        allowed = (sides == sides[seed]) | (not keeps_side)
        neighbours = np.flatnonzero(~free & allowed & switches[free].any(axis=0))
        limits = np.take(SMOOTH_LOSS, sides[neighbours] == sides[seed])
        shares = np.array(each(loss, neighbours.tolist())) / limits
        if not (shares < 1).any():
            return free
        free[neighbours[shares.argmin()]] = True


def _smooth_features(regression: Regression) -> Floats:
    """Return the regressors, and slow waves along fixed random directions of them."""
    count, columns = regression.regressors.shape
    waves = min(2 * columns**2, _MOST_FEATURES, count // _PAIRS_A_FEATURE)
    random = np.random.default_rng(0)
    directions = random.standard_normal((columns - 1, waves))
    directions *= _FEATURE_FREQUENCY / np.linalg.norm(directions, axis=0)
    shifts = random.uniform(0, 2 * np.pi, waves)

    def of(rows: slice) -> Floats:
        regressors = regression.regressors[rows]
        phases = regressors[:, :-1] @ directions + shifts
        # In single precision the sine is vectorised, and any smooth wave will do.
        return np.hstack([regressors, np.sin(phases, dtype=np.float32)])

    return by_chunks(of, count)


def _are_two_pieces(regression: Regression, ladder: Sequence[Mixture]) -> bool:
    """Whether two equal modes are nearly the whole story, and differ by a constant.

    That is dry friction. A smooth function can imitate it, since the robot seldom moves slowly.
    """
    one, two, top = ladder[0], ladder[1], ladder[-1]
    noise = two.filter.noise[:, two.filter.noise.min(axis=0) > 0]
    predicted = apply_affine(two.filter.dynamics, regression.pairs.points)
    gaps = (np.abs(predicted[:, 0] - predicted[:, 1]) * inverse(two.filter.noise[0])).max(axis=1)
    return bool(
        two.likelihood - one.likelihood > TWO_PIECES * (top.likelihood - one.likelihood)
        and two.shares.mean(axis=0).min() > LEAST_PIECE
        and abs(np.log(noise[0] / noise[1]).mean()) < np.log(EQUAL_NOISE)
        and np.quantile(gaps, 0.25) > STEADY_GAP * np.median(gaps)
    )


def _push_cosines(regression: Regression, labels: Ints, free: Bools) -> Floats:
    """Compare the directions in which the modes depart from free motion."""
    free_model = solve_ridge(*regression.moments([free[labels]])[:2])[0]
    departures = regression.residuals - regression.regressors @ free_model.T
    pushes = np.eye(len(free))[labels].T @ departures * inverse(regression.change_spread)
    pushes *= inverse(np.linalg.norm(pushes, axis=1, keepdims=True))
    return pushes @ pushes.T


def _drifted(labels: Ints, modes: int) -> Bools:
    """Mark the pairs of modes of which one has replaced the other."""
    visits = labels[np.diff(labels, prepend=-1) != 0]
    drifted = np.zeros((modes, modes), bool)
    for first, second in zip(*np.triu_indices(modes, 1), strict=True):
        own = visits[(visits == first) | (visits == second)]
        drifted[first, second] = 0 < np.count_nonzero(np.diff(own)) < FEWEST_TURNS
    return drifted | drifted.T


def _switched_by_place(regression: Regression, labels: Ints, modes: int) -> bool:
    """Whether the modes occur at different states or inputs, as contacts do."""
    points, members = regression.regressors[:, :-1], np.eye(modes)[labels]
    means = members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
    offsets = points - means[labels]
    precision = np.linalg.inv(offsets.T @ offsets / len(points) + 1e-6 * np.eye(points.shape[1]))
    between = means[:, None] - means
    return bool(((between @ precision) * between).sum(axis=2).max() > SAME_PLACE**2)
