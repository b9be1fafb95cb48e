"""Divides states further, where two affine models explain one's rows best."""

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.switched.detection.candidates import moving_mean, otsu, principal
from reno_ros.switched.detection.mixture import MixtureFitter
from reno_ros.switched.detection.view import View


def halves(view: View, rows: Ints) -> tuple[float, Ints]:
    """Return what splitting these rows in two adds to their log-likelihood, and the halves."""
    whole, starts = view.fitter, view.starts[rows] | (np.diff(rows, prepend=-2) > 1)
    regressors, targets = whole.regressors[: view.affine].take(rows, 1), whole.targets.take(rows, 1)
    fitter = MixtureFitter(whole.terms, regressors, targets, starts, whole.step)
    one = fitter.single(view.affine)
    pushes = moving_mean(one.regimes.residuals(regressors, targets)[0].T)
    signs = (
        moving_mean(-one.evidence[:, 0]),
        principal(pushes)[:, 0],
        principal(regressors[1:].T)[:, 0],
    )
    trials = [fitter.fit(otsu(sign).astype(np.int64), [view.affine] * 2, 6) for sign in signs]
    best = max(trials, key=lambda trial: trial.likelihood)
    if not 0 < best.labels.sum() < len(rows):
        return -np.inf, np.arange(len(rows)) * 2 // len(rows)
    return (best.likelihood - one.likelihood) * len(rows), best.labels


def split_up_to(view: View, labels: Ints, states: int) -> Ints:
    """Split the state that gains most, until there are this many."""
    labels = np.unique(labels, return_inverse=True)[1]
    while (count := labels.max() + 1) < states:
        members = [own for k in range(count) if len(own := np.flatnonzero(labels == k)) > 1]
        splits = [(*halves(view, own), own) for own in members]
        _, sides, own = max(splits, key=lambda split: (split[0], len(split[2])))
        labels[own[sides == 1]] = count
        refitted = view.fitter.fit(labels, [view.affine] * (count + 1), 10, 2).labels
        if np.bincount(refitted, minlength=count + 1).all():
            labels = refitted
    return labels
