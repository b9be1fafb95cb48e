"""Describes each candidate by numbers that have no unit, for the chooser to judge it by."""

from collections.abc import Sequence

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.switched.detection.candidates import Candidate, Cue, agreement
from reno_ros.switched.detection.mixture import Mixture
from reno_ros.switched.detection.view import View
from reno_ros.switched.regression import solve_ridge

# A candidate is also described by how far it is behind the best on each of these.
_COMPARED = ("affine gain", "smooth gain", "told by position", "told by place", "quiet gain")
_PERIODS = 8


def traits_of(view: View, found: Sequence[Candidate]) -> list[dict[str, float]]:
    """Return each candidate's traits by name."""
    known: dict[bytes, dict[str, float]] = {}
    for _, labels in found:
        if labels.tobytes() not in known:
            known[labels.tobytes()] = _described(view, labels)
    table = [dict(known[labels.tobytes()]) for _, labels in found]
    for traits, (cue, labels) in zip(table, found, strict=True):
        traits |= {
            f"{name}, behind": max(t[name] for t in table) - traits[name] for name in _COMPARED
        }
        others = [
            agreement(labels, c.labels) for c in found if (c.cue < Cue.REST) != (cue < Cue.REST)
        ]
        traits |= {
            "cue": float(cue),
            "agreement with other cues": max(others, default=0.5),
            "has inputs": float(view.motion.inputs.shape[1] > 0),
            "noise": -_sharpness(view.one_smooth)[0],
            "curvature": view.one_smooth.likelihood - view.one_affine.likelihood,
            "change": view.one_change.likelihood - view.one_smooth.likelihood,
            "rows a term": len(view) / view.smooth,
        }
    return table


def _described(view: View, labels: Ints) -> dict[str, float]:
    """Each state but 0 is described beside state 0, and the one that gains least speaks for all."""
    states, rows = labels.max() + 1, np.arange(len(labels))
    affine, smooth = (
        view.fitter.given(labels, [w] * states, 2) for w in (view.affine, view.smooth)
    )
    gains = smooth.evidence[rows, labels] - view.one_smooth.evidence[:, 0]
    weakest = 1 + int((np.bincount(labels, gains) / np.bincount(labels))[1:].argmin())
    residuals = view.residuals(affine)[0]
    pushes = [residuals[:, labels == k].mean(axis=1) for k in (1, states - 1)]
    gain = smooth.likelihood - view.one_smooth.likelihood
    return {
        "states": float(states),
        "affine gain": affine.likelihood - view.one_affine.likelihood,
        "smooth gain": gain,
        "smooth gain a target": gain / len(residuals),
        "gain over a change": smooth.likelihood - view.one_change.likelihood,
        "gain over curvature": affine.likelihood - view.one_smooth.likelihood,
        "likeness of pushes": float(
            pushes[0] @ pushes[1] / (np.prod(np.linalg.norm(pushes, axis=1)) + 1e-12)
        ),
        **_timing(view, labels == weakest),
        **_dynamics(view, labels, (0, weakest), affine, _sharpness(smooth), gains),
        **_place(view, labels, weakest),
    }


def _timing(view: View, inside: Bools) -> dict[str, float]:
    """Contact comes and goes. A new payload comes once, and noise flickers."""
    firsts = np.flatnonzero(np.r_[True, inside[1:] != inside[:-1]] | view.starts)
    lengths, entered = np.diff(firsts, append=len(inside)), inside[firsts]
    periods = np.bincount(np.arange(len(inside)) * _PERIODS // len(inside), inside)
    stay, away = ((own**2).sum() / own.sum() for own in (lengths[entered], lengths[~entered]))
    return {
        "share": float(inside.mean()),
        "visits": inside.sum() / stay,
        "stay": stay * view.fitter.step,
        "time away": away * view.fitter.step,
        "flicker": entered.sum() * stay / inside.sum(),
        "unevenness": float(periods.std() / periods.mean()),
    }


def _dynamics(
    view: View,
    labels: Ints,
    pair: tuple[int, int],
    affine: Mixture,
    sharpness: Floats,
    gains: Floats,
) -> dict[str, float]:
    """Contact is a large, abrupt, one-sided departure that no smooth function explains."""
    members, sharpness = [labels == k for k in pair], sharpness[list(pair)]
    quiet, residuals = int(sharpness.argmax()), view.residuals(affine)[list(pair)]
    pushes = residuals[quiet][:, members[1 - quiet]]
    sizes = np.linalg.norm(pushes, axis=0) + 1e-9
    edges = np.r_[0, np.flatnonzero((members[1][1:] != members[1][:-1]) & ~view.starts[1:])]
    margins = (affine.evidence[:, pair[1]] - affine.evidence[:, pair[0]]).clip(-20, 20)
    margins *= np.where(members[1], 1, -1)
    gaps = np.linalg.norm(residuals[0] - residuals[1], axis=0)
    return {
        "gain in the rarer": float(gains[members[1]].mean()),
        "quiet gain": _median(gains[members[quiet]]),
        "noise ratio": float(sharpness[0] - sharpness[1]),
        "quiet noise": float(-sharpness.max()),
        "push": _median(sizes) / len(pushes) ** 0.5,
        "one-sidedness": float(np.linalg.norm((pushes / sizes).mean(axis=1))),
        "told by dynamics": float(sum((margins[own] > 0).mean() for own in members) / 2),
        "margin": min(_median(margins[own]) for own in members),
        "margin at edges": float(margins[np.r_[edges, edges + 1]].mean()),
        "gap at edges": _median(gaps[edges]) / (_median(gaps) + 1e-9),
    }


def _place(view: View, labels: Ints, state: int) -> dict[str, float]:
    """Contact happens at some positions, and confines the motion there."""
    motion, regressors = view.motion, view.fitter.regressors
    points, inside = regressors[1 : view.affine], labels == state
    spreads = np.array([points[:, labels == k].var(axis=1) for k in (0, state)]) + 1e-3
    ratios = np.log(spreads[1] / spreads[0])
    poses = view.fitter.terms.poses(motion.positions)
    return {
        "told by position": _separation(regressors[poses], inside),
        "told by place": _separation(regressors[: view.affine], inside),
        "told by state": _separation(regressors[: 1 + motion.driven.start], inside),
        "confinement": float(np.abs(ratios).max()),
        "mean confinement": float(np.abs(ratios.mean())),
        "speed ratio": float(ratios[motion.positions : motion.driven.start].mean()),
    }


def _median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _separation(regressors: Floats, labels: Bools) -> float:
    """The share of the labels' variance that a linear function explains."""
    centred = labels - labels.mean()
    cross = regressors @ centred
    weights = solve_ridge(regressors @ regressors.T, cross[:, None], 1e-3)[0]
    return float(weights @ cross / (centred @ centred))


def _sharpness(mixture: Mixture) -> Floats:
    """Each state's mean logarithm of 1 / noise."""
    return -np.log(mixture.regimes.noise)
