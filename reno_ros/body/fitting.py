"""From steps to a calibrated body."""

from dataclasses import replace

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.conditioning import Conditioner
from reno_ros.body.efforts import NARROWING, WIDENING, JointFit, first_fit
from reno_ros.body.layout import BodyLayout, require_legs
from reno_ros.body.observer import BodyObserver
from reno_ros.body.sensors import first_sensing
from reno_ros.body.stance import fit_stance
from reno_ros.body.survey import LEAST_ROWS, MOST_ROWS, TRIAL_ROWS, BodySurvey
from reno_ros.body.tool_point import tool_point
from reno_ros.errors import RenoError
from reno_ros.signals.steps import Steps

# The filter's delays that are tried, in seconds.
_SMOOTHINGS = (0.0, 0.003, 0.005, 0.008, 0.012, 0.017, 0.024)
# A touch that is yet to come changes by about this share of the limb's force a second.
_SLOWEST = 1.2
# A run is skimmed at rows this many seconds apart.
SKIM_SECONDS = 0.01
# A load has changed if its mass jumps by this share of the limb's force, over gravity.
_NEW_LOAD = 0.002


def skim_stride(dt: float) -> int:
    """Return the rows from one skimmed row to the next."""
    return max(round(SKIM_SECONDS / dt), 1)


def calibrate(
    layout: BodyLayout, steps: Steps, effort: str = "auto", is_live: bool = False
) -> CalibratedBody:
    """Calibrate every limb. The load is that of the first step, or of the last if `is_live`."""
    robot = layout.robot
    sensing, motion = first_sensing(layout, steps)
    body = CalibratedBody(layout, sensing, "none", ())
    dt, regressors = sensing.timing.dt, body.regressors
    survey = BodySurvey.of(robot, regressors, motion, dt, MOST_ROWS)
    if len(survey.rows) < LEAST_ROWS:
        raise RenoError(
            f"only {len(survey.rows) * survey.spacing:.2g} s of the samples are unbroken, "
            f"and {LEAST_ROWS * survey.spacing:.2g} s are needed"
        )
    # Drivers fill in zeros for what they do not measure.
    silent = [name for j, name in enumerate(robot.joints) if not motion.efforts[:, j].any()]
    if any(all(robot.joints[j] in silent for j in limb.joints) for limb in robot.limbs):
        require_legs(robot, silent)
        sensing, stance = fit_stance(layout, sensing, steps)
        return replace(body, sensing=sensing, stance=stance)

    trial = first_fit(robot, regressors, survey, dt, effort)
    fit = JointFit(regressors, survey, dt, trial.kind, trial.calibrations, trial.lag).run(WIDENING)
    body = replace(body, effort=fit.kind)
    if fit.kind == "current" and robot.has_all_legs:
        fit.scale_to_weight(robot.mass)
    if not all(limb.is_leg for limb in robot.limbs):
        fit = _with_loads(body, steps, fit, is_live)
    return _with_best_smoothing(body, steps, fit)


def _with_loads(body: CalibratedBody, steps: Steps, fit: JointFit, is_live: bool) -> JointFit:
    """Follow the loads through the run, and if one changed, calibrate again with each known."""
    sensing, survey = replace(body.sensing, lag=fit.lag), fit.survey
    motion, stride = Conditioner(body.layout, sensing)(steps), skim_stride(sensing.timing.dt)
    for _ in range(2):
        found = replace(body, sensing=sensing, calibrations=tuple(fit.calibrations))
        loads = BodyObserver(found).skim(motion, stride).loads
        settled = [_settled(loads[:, i], limb.force) for i, limb in enumerate(body.robot.limbs)]
        if not any(own.any() for own in settled):
            return fit
        start = [replace(c, load=own[0]) for c, own in zip(fit.calibrations, settled, strict=True)]
        fit = JointFit(body.regressors, survey, sensing.timing.dt, fit.kind, start, fit.lag)
        fit.carry([own[survey.rows // stride] for own in settled]).run(NARROWING[-2:] + WIDENING)
    for limb, own in zip(fit.limbs, settled, strict=True):
        limb.calibration = replace(limb.calibration, load=own[-1 if is_live else 0])
    return fit


def _settled(loads: Floats, force: float) -> Floats:
    """Give each row the last estimate of its load, less the lightest that lasted."""
    lasts = np.r_[np.flatnonzero(np.abs(np.diff(loads[:, 0])) > _NEW_LOAD * force), len(loads) - 1]
    settled = np.repeat(loads[lasts], np.diff(lasts, prepend=-1), axis=0)
    return settled - settled[np.argsort(settled[:, 0])[len(settled) // 10]]


def _with_best_smoothing(body: CalibratedBody, steps: Steps, fit: JointFit) -> CalibratedBody:
    """Choose the filter whose noise and lag together leave the least error of force."""
    survey = fit.survey
    few, every = survey.few(TRIAL_ROWS), np.arange(len(survey.rows))

    def refiltered(smoothing: float, rows: Ints) -> JointFit:
        motion = Conditioner(body.layout, replace(body.sensing, smoothing=smoothing))(steps)
        return fit.on(survey.again(body.robot, body.regressors, motion, rows), rows)

    def forces(smoothing: float, rows: Ints) -> Floats:
        return np.array([limb.classify().forces for limb in refiltered(smoothing, rows).limbs])

    def lag(smoothing: float) -> float:
        filtered, raw = (replace(body.sensing, smoothing=each) for each in (smoothing, 0.0))
        # A foot's touches are brief enough for the sampling's own lag to count too.
        return filtered.latency - raw.latency * (not body.robot.is_floating)

    # A slower filter's force differs by how fast the force changes. Footfalls need quick ones.
    quick = body.sensing.smoothing * (0.25 if body.robot.is_floating else 1.0)
    changes = forces(1.5 * quick, every) - forces(quick, every)
    rates = (changes**2).sum(axis=2) / max(lag(1.5 * quick) - lag(quick), 1e-6) ** 2
    squares = (np.array([forces(each, few) for each in _SMOOTHINGS]) ** 2).sum(axis=3)
    lags, errors = np.array([lag(each) for each in _SMOOTHINGS]), np.zeros(len(_SMOOTHINGS))
    for number, limb in enumerate(fit.limbs):
        free, force = limb.causes.chances[:, 0] > 0, limb.regressors.limb.force
        if free[few].any():
            rate = max(
                _mean(rates[number, ~free]) - _mean(rates[number, free]), (_SLOWEST * force) ** 2
            )
            errors += (np.median(squares[:, number, free[few]], axis=1) + rate * lags**2) / force**2
    # With nothing free to show the noise, the filter stays as it is.
    smoothing = _SMOOTHINGS[errors.argmin()] if errors.any() else body.sensing.smoothing
    final = refiltered(smoothing, every)
    for limb, other in zip(final.limbs, fit.limbs, strict=True):
        limb.refit_noise_as(other)
    sensing = replace(body.sensing, smoothing=smoothing, lag=fit.lag)
    poses = body.robot.body.poses(final.survey.positions)[:, :, :3, :3].swapaxes(0, 1)
    points = np.array([tool_point(*each) for each in zip(final.limbs, poses, strict=True)])
    body = replace(body, sensing=sensing, calibrations=tuple(final.calibrations))
    return replace(body, tool_points=points) if points.any() else body


def _mean(values: Floats) -> float:
    return float(values.sum() / max(len(values), 1))
