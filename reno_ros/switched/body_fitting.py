"""Identification with a URDF: calibrate the body, find its surfaces, and certify them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.fitting import calibrate
from reno_ros.body.layout import BodyLayout
from reno_ros.body.log_reading import read_body_logs
from reno_ros.body.summary import unsure_joints
from reno_ros.body.touches import Skim
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.logs.reading import Log
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.channels import Patterns
from reno_ros.signals.cleaning import drop_causes, moving_steps
from reno_ros.signals.steps import Steps
from reno_ros.switched.certification.body import body_band, body_skills, certified_surfaces
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.model.body_modes import body_fields, body_sampling
from reno_ros.switched.model.certificate import Certificate, ContactEvidence, Quality
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.regression import Standardiser, inverse
from reno_ros.switched.settings import IdentifySettings

HORIZON_SECONDS = 0.05
LEAST_STEPS = 50
_LARGEST = 1e12
# Of a longer log, this many steps are used, in blocks of the second number.
MOST_STEPS, _BLOCK = 250_000, 10_000
# The tolerance of a one-step prediction is this many times its root mean square error.
_STEP_TOLERANCE = 6.0
# A rollout that ends this many standard deviations from the truth is unbounded.
_UNBOUNDED = 20.0


@dataclass(frozen=True)
class BodyIdentification:
    """A model, with what a report shows of how it came about. `dropped` counts rows by cause."""

    model: SwitchedModel
    skim: Skim
    dropped: dict[str, int]
    notes: tuple[str, ...]
    tree: TreeCounts


def identify_body(
    logs: Sequence[Log],
    urdf: PathLike,
    state: Patterns,
    input: Patterns,
    labels: str,
    settings: IdentifySettings,
    progress: Callable[[str], None] = lambda stage: None,
) -> BodyIdentification:
    """Read logs of a robot, and fit and certify its model."""
    layout, recordings = read_body_logs(logs, urdf, state, input, settings)
    is_labelled = bool(labels) or any(each.labels is not None for each in recordings)
    settings.check_with_urdf(len(layout.robot.tips), is_labelled)
    steps, dropped = moving_steps(recordings, keeps_rest=True)
    if len(steps) < LEAST_STEPS:
        causes = drop_causes(dropped)
        raise RenoError(f"there are only {len(steps)} steps, and {LEAST_STEPS} are needed{causes}")
    progress("Calibrating")
    steps, counts = steps.where(spread_blocks(len(steps), MOST_STEPS, block=_BLOCK)), TreeCounts()
    model, skim = fit_body(layout, steps, settings, counts)
    notes = dict.fromkeys([*layout.notes, *(note for each in recordings for note in each.notes)])
    return BodyIdentification(model, skim, dict(+dropped), tuple(notes), counts)


def fit_body(
    layout: BodyLayout,
    steps: Steps,
    settings: IdentifySettings,
    counts: TreeCounts,
    last: CalibratedBody | None = None,
    is_live: bool = False,
) -> tuple[SwitchedModel, Skim]:
    """Fit a model. The surfaces of the `last` fit keep their numbers."""
    steps = steps.where((np.abs(np.c_[steps.after, steps.points]) < _LARGEST).all(axis=1))
    if len(steps) < LEAST_STEPS:
        raise RenoError(f"nearly every step has a value over {_LARGEST:g}, which no robot reports")
    # The matrices are too small for BLAS's threads to pay.
    with threadpool_limits(1):
        skim = Skim.of(calibrate(layout, steps, settings.effort, is_live), steps)
        # A hand that keeps pushing on one spot looks like a tool too, but leaves no surface.
        if skim.body.tool_points is not None and not skim.surfaces((), settings.tolerance):
            skim = Skim.of(replace(skim.body, tool_points=None), steps)
        return certified_body(skim, steps, settings, counts, last)


def certified_body(
    skim: Skim,
    steps: Steps,
    settings: IdentifySettings,
    counts: TreeCounts,
    last: CalibratedBody | None,
) -> tuple[SwitchedModel, Skim]:
    """Find the surfaces that a calibrated body touches in these steps, and judge the whole."""
    known = last.surfaces if last else ()
    if last and not skim.body.has_tools_of(last):
        # They were placed by another point of the tool, so they are not where they seem.
        known = tuple(replace(surface, active=False) for surface in known)
    budget, proposed = settings.outlier_budget, skim.surfaces(known, settings.tolerance)
    surfaces, left_out, samples = certified_surfaces(skim, proposed, budget, counts)
    body = replace(skim.body, surfaces=surfaces)
    skim, sampling = replace(skim, body=body), body_sampling(body)
    horizon = max(round(HORIZON_SECONDS / sampling.timing.dt), 2)
    skills, own_skills = body_skills(skim, steps, horizon)
    pairs = sampling.pairs(steps)[0]
    scale = Standardiser.of(pairs.points)
    rollout, hold = (
        float(np.sqrt(np.mean((each * inverse(scale.spread[: pairs.states])) ** 2)))
        for each in (skills[1].errors, skills[1].holding)
    )
    unsure = unsure_joints(body)
    typical = np.sqrt((pairs.changes**2).mean(axis=0))
    quality = Quality(
        horizon,
        rollout,
        0.0,
        hold,
        0 < rollout < _UNBOUNDED,
        not unsure,
        unsure,
        typical,
        skills,
        own_skills,
        body_band(skim, steps, max(round(settings.horizon / sampling.timing.dt), horizon)),
    )
    tolerance = _STEP_TOLERANCE * np.maximum(own_skills[0].errors, 1e-12)
    verdict = "yes" if samples and left_out <= budget * samples else "unknown"
    model = SwitchedModel(
        channels=body.layout.channels,
        sampling=sampling,
        scale=scale,
        certificate=Certificate(tolerance, tolerance, budget, verdict, samples, left_out),
        quality=quality,
        evidence=ContactEvidence("urdf", 1.0),
        **body_fields(body, pairs.ends[-1, : pairs.states]),
    )
    return model, skim
