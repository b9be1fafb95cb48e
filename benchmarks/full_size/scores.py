"""Identifies a case with the defaults, and measures the model against the truth."""

import numpy as np

from benchmarks.full_size.momentum_observer import best_observer
from benchmarks.full_size.runs import Case
from reno_ros import identify
from reno_ros.body.rigid_body import GRAVITY
from reno_ros.switched.scoring import mean_recall

HORIZON_SECONDS = 0.05


def measured(case: Case, with_observer: bool = False) -> dict[str, float]:
    """Return what can be measured of this case, by name."""
    model = identify(case.recording, urdf=case.urdf)
    horizon = round(HORIZON_SECONDS / model.dt) if case.surfaces else 1
    found, order = (
        model.predict(case.recording, horizon),
        [model.tips.index(tip) for tip in case.tips],
    )
    contacts, forces, touching = (
        found.tips.contacts[:, order],
        found.tips.forces[:, order],
        case.contacts > 0,
    )
    figures = {"valid": found.tips.sound.mean(), "false": contacts[case.contacts == 0].mean()}
    if not touching.any():
        return figures
    figures["score"] = min(map(mean_recall, case.contacts.T, contacts.T.astype(int)))
    sure = (np.abs(found.tips.chances[:, order] - 0.5) > 0.4) & (case.contacts >= 0)
    figures["right when sure"] = (contacts == touching)[sure].mean()
    if case.forces is not None and model.body.calibrations:
        figures["force"] = _size(np.nan_to_num(forces - case.forces)[touching])
        figures["force share"] = figures["force"] / _size(case.forces[touching])
    if case.mass and model.body.calibrations:
        figures["weight"] = abs(np.nanmean(forces[..., 2].sum(axis=1)) / GRAVITY / case.mass - 1)
    if with_observer and model.body.calibrations:
        scores, figures["observer force"] = best_observer(case, model.body)
        figures["observer score"] = min(scores)
        figures["force ratio"] = figures.get("force", np.nan) / figures["observer force"]
    if case.surfaces:
        figures |= _surface_errors(model.surfaces, case.surfaces)
        states = case.recording.select(model.channels).states
        rows = np.flatnonzero(touching[horizon:, 0] | touching[:-horizon, 0]) + horizon
        errors = (
            guess - states[rows]
            for guess in (found.states[rows, : states.shape[1]], states[rows - horizon])
        )
        ours, holding = (_size(np.nan_to_num(each) / states.std(axis=0)) for each in errors)
        figures["prediction"] = ours / holding
    return figures


def _size(errors: np.ndarray) -> float:
    return float(np.sqrt((errors**2).sum(axis=-1).mean()))


def _surface_errors(found, truths) -> dict[str, float]:
    """A hard surface's stiffness is wrong only by as much as its bound passes the truth."""
    errors = []
    for truth in truths if found else ():
        own = max(found, key=lambda each: each.normal @ truth.normal)
        angle = np.degrees(np.arccos(min(own.normal @ truth.normal, 1)))
        stiffness = own.stiffness / truth.stiffness - 1
        friction = abs((own.friction or 0) / truth.friction - 1)
        errors.append((angle, max(stiffness, 0) if own.is_hard else abs(stiffness), friction))
    worst = (
        dict(zip(("normal", "stiffness", "friction"), np.max(errors, axis=0), strict=True))
        if errors
        else {}
    )
    return {"right count": float(len(found) == len(truths))} | worst
