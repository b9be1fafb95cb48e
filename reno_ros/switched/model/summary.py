"""A model's findings in sentences, for the command line, reports and diagnostics alike."""

import numpy as np

from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.regression import inverse

# Under this strength, contact states are given with a warning.
STRONG_EVIDENCE = 0.7
_WHAT_HELPS = (
    "record more touches, add the efforts as input or a channel that feels the contact, "
    "or teach it with a few seconds of labels"
)


def headline(model: ModelParameters) -> str:
    """Count the modes, of which those with the same matrices are one, and the contact states."""
    if body := model.body:
        robot, surfaces = body.robot, sum(each.active for each in body.surfaces)
        return (
            f"{len(robot.joints)} joints, the tip(s) {', '.join(robot.tips)}, "
            f"{surfaces} surface(s), dt = {model.dt:.6g} s"
        )
    return (
        f"{len(model.distinct_modes)} mode(s) in {len(model.contact_states)} contact state(s), "
        f"dt = {model.dt:.6g} s"
    )


def contact_doubt(model: ModelParameters) -> str:
    """Say that no contact was found, or only weakly, and what would help. Else return nothing."""
    evidence = model.evidence
    if model.body:
        return model.body.fault and f"No answer is valid: {model.body.fault}."
    if len(model.contact_states) == 1:
        is_asked = evidence.source == "setting"
        return (
            ""
            if is_asked
            else f"No contact was found. If the robot did touch something, {_WHAT_HELPS}."
        )
    if evidence.source in ("stream", "setting") and evidence.strength < STRONG_EVIDENCE:
        return (
            f"The evidence that these states are contacts is weak ({evidence.strength:.2f} of 1). "
            f"To be sure, {_WHAT_HELPS}."
        )
    return ""


def tolerance_line(model: ModelParameters) -> str:
    """Put the tolerance beside the typical change in a step."""
    stated, typical = model.certificate, model.quality.typical_change
    if not typical.any():
        return ""
    shares = (stated.tolerance * inverse(typical))[typical > 0]
    span = " to ".join(dict.fromkeys(f"{share:.2g}" for share in (shares.min(), shares.max())))
    widened = f" It has widened {stated.widening:.3g} times." if stated.widening > 1 else ""
    return f"The tolerance is {span} times a channel's typical change in a step.{widened}"


def skill_line(model: ModelParameters) -> str:
    """Put the held-out error beside that of holding the last value."""
    quality = model.quality
    if not quality.skills:
        return "Its file is of version 1, so its skill was never checked: identify it again."
    if not np.any(quality.skills[-1].holding):
        return "There were too few unbroken steps to measure rollouts."
    return (
        f"On held-out samples, the {quality.horizon}-step error is {quality.rollout_error:.3g} "
        f"standard deviations, against {quality.hold_error:.3g} for holding the last value."
    )


def switching_line(model: ModelParameters) -> str:
    """Compare it with one linear model, if it is more than that."""
    quality = model.quality
    if model.active.sum() == 1 or not quality.linear_error:
        return ""
    if not quality.switching_helps:
        return "Switching predicts little or no better than one mode."
    gain = quality.linear_error / max(quality.rollout_error, 1e-300)
    return f"Switching predicts {gain:.3g}× better than one mode."


def refinement_line(model: ModelParameters) -> str:
    """Say what the fit for the horizon added, if it was kept."""
    before, means = model.quality.unrefined_error, len(model.sampling.memory)
    memory = f", with {means} channels of memory" if means else ""
    return f"It is fitted for that horizon{memory}. On single steps alone: {before:.3g}." * bool(
        before
    )


def delay_line(model: ModelParameters) -> str:
    """State the inputs' delay, if there is one."""
    steps = model.sampling.delay
    return f"The inputs act {1e3 * model.delay:.3g} ms ({steps:.3g} steps) late." if steps else ""


def findings(model: ModelParameters) -> dict[str, str]:
    """Return the summary's sentences by topic. One that does not apply is empty."""
    control = "; ".join(model.unfit_reasons)
    found = {
        "headline": headline(model),
        "contact": contact_doubt(model),
        "delay": delay_line(model),
        "certificate": f"Certificate {model.certificate}.",
        "tolerance": tolerance_line(model),
        "skill": skill_line(model),
        "refinement": refinement_line(model),
        "switching": switching_line(model),
        "control": f"Not fit for control: {control}." if control else "Fit for control.",
        "unexcited": "\n".join(f"Never excited: {each}" for each in model.quality.unexcited),
    }
    if model.body:
        from reno_ros.body.summary import body_findings

        stated = model.certificate
        found = {"headline": ""} | body_findings(model.body) | found
        found["certificate"] = (
            f"Certificate {stated.verdict}: {body_claim(model, stated.left_out, stated.samples)}."
        )
        found["tolerance"] = ""
    return found


def body_claim(model: ModelParameters, left_out: int, samples: int) -> str:
    """Say what the certificate of a model with a body counts."""
    has_surfaces = model.body and any(each.active for each in model.body.surfaces)
    counted = "touching samples lie on no surface" if has_surfaces else "samples are in doubt"
    return f"{left_out} of {samples} {counted}, and {model.certificate.allowed(samples)} may"
