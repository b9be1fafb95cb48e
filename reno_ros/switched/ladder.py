"""Grows a mixture one mode at a time. EM from a random start rarely finds the contacts."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, combinations

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.parallel import each
from reno_ros.switched.mixture import Mixture, MixtureFitter
from reno_ros.switched.regression import inverse

# Each candidate gets a few iterations, and the best few are finished.
TRIAL_ITERATIONS = 4
FINAL_ITERATIONS = 15
FINALISTS = 2
# Residuals are averaged over this many steps each way before a split, since modes dwell.
_SMOOTHING = 2
_LEAST_TO_SPLIT = 20


def single(fitter: MixtureFitter) -> Mixture:
    """Fit one mode."""
    return fitter.fit(np.ones((len(fitter.pairs), 1)), TRIAL_ITERATIONS)


def grow(fitter: MixtureFitter, mixture: Mixture) -> Mixture:
    """Add the mode that helps most. Each split is tried on its own mode's pairs alone."""
    labels = mixture.labels
    counts = np.bincount(labels, minlength=mixture.modes)

    def splits_of(mode: int) -> list[Callable[[], tuple[float, int, Floats]]]:
        part = MixtureFitter(fitter.regression, fitter.recipe, labels == mode)
        whole = single(part)

        def split(feature: Floats) -> tuple[float, int, Floats]:
            halves = part.fit(np.eye(2)[_otsu(feature).astype(int)], TRIAL_ITERATIONS)
            return halves.likelihood - whole.likelihood, mode, halves.shares

        return [partial(split, feature) for feature in _features(part, whole)]

    modes = np.union1d(np.flatnonzero(counts >= _LEAST_TO_SPLIT), counts.argmax()).tolist()
    trials = each(lambda split: split(), chain.from_iterable(each(splits_of, modes)))
    starts = []
    for _, mode, halves_shares in sorted(trials, key=lambda trial: -trial[0])[:FINALISTS]:
        shares = np.eye(mixture.modes + 1)[labels]
        shares[np.ix_(labels == mode, [mode, mixture.modes])] = halves_shares
        starts.append(shares)
    return likeliest(each(lambda shares: fitter.fit(shares, FINAL_ITERATIONS), starts))


def rest_and_unrest(fitter: MixtureFitter) -> Mixture:
    """Fit two modes, starting from the pairs near the median point and those far from it."""
    halves = _otsu(_unrest(fitter.regressors[:, :-1]))
    return fitter.fit(np.eye(2)[halves.astype(int)], 3 * FINAL_ITERATIONS)


def split_by_place(fitter: MixtureFitter, mixture: Mixture, chosen: Bools) -> Mixture:
    """Replace the chosen modes by two, which start from where their visits take place."""
    own = chosen[mixture.labels]
    places = _episode_places(fitter.regressors[own, :-1], fitter.pairs.where(own).starts)
    halves = np.zeros((len(own), 2))
    halves[own] = np.eye(2)[_otsu(places).astype(int)]
    others = mixture.shares[:, ~chosen] * ~own[:, None]
    return fitter.fit(np.hstack([others, halves]), FINAL_ITERATIONS)


def shrink(fitter: MixtureFitter, mixture: Mixture) -> Mixture:
    """Merge the two modes that cost least. That often undoes a poor early split."""
    trials = []
    for kept, dropped in combinations(range(mixture.modes), 2):
        shares = mixture.shares.copy()
        shares[:, kept] += shares[:, dropped]
        trials.append(fitter.fit(np.delete(shares, dropped, axis=1), 2))
    return fitter.fit(likeliest(trials).shares, FINAL_ITERATIONS)


def likeliest(mixtures: Iterable[Mixture]) -> Mixture:
    """Return the mixture that explains the pairs best."""
    return max(mixtures, key=lambda mixture: mixture.likelihood)


def moving_mean(rows: np.ndarray, reach: int) -> Floats:
    """Average each row with `reach` more on each side. scipy.ndimage takes 0.1 s to import."""
    mirrored = np.pad(rows, [(reach, reach)] + [(0, 0)] * (rows.ndim - 1), "symmetric")
    width = 2 * reach + 1
    return sum((mirrored[i : i + len(rows)] for i in range(width)), np.zeros(rows.shape)) / width


def _features(part: MixtureFitter, whole: Mixture) -> Iterator[Floats]:
    """Yield the quantities, one value a pair, along which a mode may be two."""
    weights = part.regression.standardiser.from_raw(whole.filter.dynamics[0])
    residuals = (part.pairs.changes - part.regressors @ weights.T) * inverse(whole.filter.noise[0])
    points = part.regressors[:, :-1]
    yield np.log(moving_mean((residuals**2).sum(axis=1), _SMOOTHING) + 1e-9)
    yield _principal(moving_mean(residuals, _SMOOTHING))
    yield _principal(points)
    yield _unrest(points)
    if part.pairs.starts.sum() > 1:
        yield _episode_places(points, part.pairs.starts)


def _episode_places(points: Floats, starts: Bools) -> Floats:
    """Where each pair's unbroken run lies, along the direction in which the runs differ most."""
    firsts = np.flatnonzero(starts)
    lengths = np.diff(firsts, append=len(points))
    means = np.add.reduceat(points, firsts) / lengths[:, None]
    return _principal(np.repeat(means, lengths, axis=0))


def _unrest(points: Floats) -> Floats:
    return np.log(np.linalg.norm(points - np.median(points, axis=0), axis=1) + 1e-9)


def _principal(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]


def _otsu(values: Floats) -> Bools:
    """Split at the threshold that leaves the least variance within the two sides."""
    if len(values) < 2:
        return np.zeros(len(values), bool)
    ordered = np.sort(values)
    below = np.arange(1, len(values))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    return values > ordered[np.argmax(sums**2 / (below * (len(values) - below)))]
