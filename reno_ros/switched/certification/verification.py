"""Re-checks a switched model's certificate with the solver's checker, and none of its search."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.parallel import all_cores, chunks, each
from reno_ros.signals.cleaning import clean, moving_steps
from reno_ros.signals.pairs import Pairs
from reno_ros.solver import checker
from reno_ros.switched.certification.skill import skills_on_all
from reno_ros.switched.model.certificate import NO_SHARE, Skill
from reno_ros.switched.model.prediction import recording_for
from reno_ros.switched.model.summary import body_claim
from reno_ros.switched.model.switched_model import SwitchedModel

# A model has lost its skill if under this share of its lead over holding is left, by logarithms.
_LEAD_LEFT = 0.6
# Errors that are within this factor of each other are the same.
_SCATTER = 1.05


@dataclass
class Verification:
    """What was checked, as values and as sentences. `failure` is empty if it all holds."""

    data: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    failure: str = ""


def verify_model(model: SwitchedModel, logs: Sequence[PathLike]) -> Verification:
    """Check what the file alone shows, and then the modes against any logs."""
    stated = model.certificate
    found = Verification({"verdict": stated.verdict, "checked_against_logs": bool(logs)})
    claim = f"{stated.verdict}: {body_claim(model, stated.left_out, stated.samples)}"
    found.lines.append(f"The file is whole. It states {claim if model.body else stated}.")
    if stated.verdict == "yes" and stated.left_out > stated.allowed(stated.samples):
        found.failure = 'the "yes" leaves out more samples than its own budget allows'
    elif stated.verdict == "no":
        found.lines.append(
            f"Its refutation holds, in units of the tolerance: {_refutation(model)}."
        )
    elif stated.verdict == "unknown" and not logs:
        found.failure = 'the verdict is "unknown", so the file certifies nothing'
    if logs and model.body:
        _check_body(model, logs, found)
    elif logs:
        _check_logs(model, logs, found)
    else:
        found.lines.append("Not checked: that this is true of any data. Name the logs to check it.")
    found.data["holds"] = not found.failure
    return found


def _refutation(model: SwitchedModel) -> str:
    stated = model.certificate
    proved = checker.check_no(stated.refutation)
    is_weaker = (
        proved.modes < model.active.sum()
        or proved.tau.min() < NO_SHARE
        or proved.outliers < stated.allowed(stated.samples)
        or proved.dwell > 1
    )
    if is_weaker:
        raise RenoError('the refutation proves less than the "no" claims')
    return proved.claim("no")


def _check_logs(model: SwitchedModel, logs: Sequence[PathLike], found: Verification) -> None:
    stated = model.certificate
    steps = moving_steps([recording_for(model, log) for log in logs])[0]
    if len(steps):
        steps = clean(steps, model.sampling.timing)[0]
    pairs = model.sampling.whole_pairs(steps)
    if not len(pairs):
        raise RenoError(f"the logs have no step of about the model's dt, {model.dt:.6g} s")

    def missed_in(rows: slice) -> int:
        x, y = np.insert(pairs.points[rows], pairs.points.shape[1], 1, axis=1), pairs.changes[rows]
        return int(checker.missed_samples(x, y, model.active_dynamics, stated.tolerance).sum())

    with all_cores(len(pairs)):
        missed = sum(each(missed_in, chunks(len(pairs))))
    allowed = stated.allowed(len(pairs))
    found.data |= {"samples": len(pairs), "left_out": missed, "allowed": allowed}
    outcome = f"{missed} of {len(pairs)} steps lie outside the tolerance, and {allowed} may"
    found.lines.append(f"In the logs, {outcome}.")
    if missed > allowed and stated.verdict != "no":
        found.failure = f"the modes do not fit the logs: {outcome}"
    elif missed <= allowed and stated.verdict == "no":
        found.failure = 'the modes fit these logs, so the "no" is about other data'
    _check_skill(model, pairs, found)


def _check_body(model: SwitchedModel, logs: Sequence[PathLike], found: Verification) -> None:
    from reno_ros.body.touches import Skim
    from reno_ros.switched.certification.body import body_skills, doubted, surface_problem

    assert model.body is not None
    steps = moving_steps([recording_for(model, log) for log in logs], keeps_rest=True)[0]
    skim, stated = Skim.of(model.body, steps), model.certificate
    counts = [doubted(skim)]
    if not counts[0][1]:
        raise RenoError(f"the logs have no step of about the model's dt, {model.dt:.6g} s")
    outcomes = [f"{counts[0][0]} of {counts[0][1]} samples are in doubt"]
    if problem := surface_problem(skim, model.body.surfaces):
        x, y = np.insert(problem.x, problem.x.shape[1], 1, axis=1), problem.y
        missed = checker.missed_samples(x, y, problem.matrices, np.ones(1)) if len(y) else y
        counts.append((int(missed.sum()), len(y)))
        outcomes.append(f"{counts[1][0]} of {len(y)} touching samples lie on no surface")
    for (left_out, samples), outcome in zip(counts, outcomes, strict=True):
        found.data |= {"samples": samples, "left_out": left_out, "allowed": stated.allowed(samples)}
        found.lines.append(f"In the logs, {outcome}, and {stated.allowed(samples)} may.")
        if left_out > stated.allowed(samples):
            found.failure = found.failure or f"the model does not fit the logs: {outcome}"
    if skim.carried is not None:
        found.lines.append(
            f"The feet carry {skim.carried:.3g} kg, and the URDF has {model.body.robot.mass:.3g}."
        )
    _compare_skill(model, body_skills(skim, steps, model.quality.horizon)[1], found)


def _check_skill(model: SwitchedModel, pairs: Pairs, found: Verification) -> None:
    """A tolerance that covers the noise may cover a wrong model too, but rollouts show it."""
    if not model.quality.skills:
        found.lines.append("Not checked: its skill, which a file of version 1 does not state.")
        return
    horizon = model.quality.horizon
    _compare_skill(model, skills_on_all(pairs, horizon, model.dynamics, model.active_guard), found)


def _compare_skill(model: SwitchedModel, measured: Sequence[Skill], found: Verification) -> None:
    found.data["skill"], quality = [], model.quality
    for stated, now in zip(quality.own_skills, measured, strict=False):
        judged = (stated.holding > 0) & (stated.errors > 0) & (now.holding > 0)
        if stated.horizon != now.horizon or not judged.any():
            continue
        then, share = (_mean_ratio(each.errors, each.holding, judged) for each in (stated, now))
        outcome = (
            f"the {now.horizon}-step error is {share:.3g} of that of holding the last value, "
            f"and was {then:.3g}"
        )
        found.lines.append(f"In the logs, {outcome}.")
        found.data["skill"].append(
            {"horizon": now.horizon, "share_of_holding": share, "stated": then}
        )
        # A robot at rest leaves no lead to have, so the error must grow too.
        has_grown = _mean_ratio(now.errors, stated.errors, judged) > _SCATTER
        if (
            has_grown
            and share > max(then**_LEAD_LEFT, _SCATTER * then)
            and model.certificate.verdict != "no"
        ):
            found.failure = found.failure or f"the model has lost its skill: {outcome}"


def _mean_ratio(errors: Floats, others: Floats, judged: Bools) -> float:
    return float(np.exp(np.log(errors[judged] / others[judged] + 1e-300).mean()))
