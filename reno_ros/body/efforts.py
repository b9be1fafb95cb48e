"""What a stream's efforts are, and the calibration of all limbs at once.

An effort may be a torque, a torque less gravity, or a motor current. Each kind is tried on a few
rows, and the one that makes the efforts most probable is kept.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.body.calibration import Calibration, Calibrator
from reno_ros.body.regressors import SLIDING, LimbRegressors
from reno_ros.body.rigid_body import GRAVITY
from reno_ros.body.robot import Robot
from reno_ros.body.settings import EFFORTS
from reno_ros.body.survey import TRIAL_ROWS, BodySurvey

# A lag of this many seconds must improve the fit as one deviation's worth would.
_USUAL_LAG = 0.004
# Left to itself, the noise grows until it covers the touches. So at first ever fewer rows may be
# free, as in least trimmed squares, and only then is the fit let go.
NARROWING = (0.6, 0.45, 0.3, 0.2, 0.2, 0.2)
WIDENING = (0.25, 0.4, 1.0, 1.0, 1.0)
# Gains that are within this factor of 1 are a URDF's wrong masses, and no currents.
_NO_CURRENT = 1.5
# A current that opposes its torque in this share of the rows has the other sign.
_REVERSED = 0.8


class JointFit:
    """Calibrates every limb on a survey, with one kind of effort and one lag for all."""

    def __init__(
        self,
        regressors: Sequence[LimbRegressors],
        survey: BodySurvey,
        dt: float,
        kind: str,
        start: Sequence[Calibration],
        lag: float = 0.0,
    ) -> None:
        self.survey, self.kind, self.lag, self._dt = survey, kind, lag, dt
        self.limbs = []
        for own, rows, first in zip(regressors, survey.limbs, start, strict=True):
            efforts = np.ascontiguousarray(survey.efforts[..., own.limb.joints])
            known = -survey.gravity[:, own.limb.joints] * (kind == "no_gravity")
            finds_gains = kind == "current"
            self.limbs.append(
                Calibrator(
                    own, rows, efforts, known, survey.spacing, first, self._shares, finds_gains
                )
            )

    @property
    def calibrations(self) -> list[Calibration]:
        """Each limb's, as it stands."""
        return [limb.calibration for limb in self.limbs]

    @property
    def _shares(self) -> Floats:
        lags = self.survey.lags
        return np.maximum(
            1 - np.abs(lags - np.clip(self.lag, *lags[[0, -1]])) / np.diff(lags)[0], 0
        )

    def carry(self, loads: Sequence[Floats]) -> "JointFit":
        """Allow for each limb's load in each row."""
        for limb, own in zip(self.limbs, loads, strict=True):
            limb.known = limb.known + (limb.rows.loads @ own[..., None])[..., 0]
        return self

    def scale_to_weight(self, mass: float) -> None:
        """Scale the gains so that the feet carry this mass. A leg's swing is too light to tell."""
        legs = [limb for limb in self.limbs if limb.regressors.limb.is_leg]
        carried = sum(limb.causes.forces[:, 2].mean() for limb in legs) / GRAVITY
        if carried > mass / 4:  # Otherwise the robot hangs or lies.
            for limb in legs:
                gains, limb.finds_gains = limb.calibration.gains * mass / carried, False
                limb.calibration = replace(limb.calibration, gains=gains)
            self.run(NARROWING[-2:] + WIDENING)

    def on(self, survey: BodySurvey, kept: Ints) -> "JointFit":
        """Return the same fit on a survey of some of its rows."""
        regressors = [limb.regressors for limb in self.limbs]
        fit = JointFit(regressors, survey, self._dt, self.kind, self.calibrations, self.lag)
        for limb, own in zip(fit.limbs, self.limbs, strict=True):
            limb.known = own.known[kept]
        return fit

    def run(self, shares: Sequence[float]) -> "JointFit":
        """Do a round of expectation-maximisation with each limit on the share of free rows."""
        lags = self.survey.lags
        for share in shares:
            costs = (lags * self._dt / _USUAL_LAG) ** 2
            for limb in self.limbs:
                limb.classify(share)
                costs = costs + limb.refit()
                limb.refit_noise()
            best = min(max(int(costs.argmin()), 1), len(lags) - 2)
            before, middle, after = costs[best - 1 : best + 2]
            shift = (before - after) / max(2 * (before - 2 * middle + after), 1e-12)
            self.lag = float(lags[best] + np.clip(shift, -1, 1) * (lags[1] - lags[0]))
            for limb in self.limbs:
                limb.shares = self._shares
        for limb in self.limbs:
            limb.classify()
        return self


def first_fit(
    robot: Robot, regressors: Sequence[LimbRegressors], survey: BodySurvey, dt: float, kind: str
) -> JointFit:
    """Fit a few rows with this kind of effort, or with the likeliest if it is "auto"."""
    few = survey.take(survey.few(TRIAL_ROWS))
    gains, kinds = (
        _by_weight(robot, survey) if robot.has_all_legs else _by_gravity(regressors, survey)
    )
    kinds = kinds if kind == "auto" else (kind,)
    fits = []
    for each in kinds:
        scales = gains if each == "current" else [np.ones(len(own)) for own in gains]
        start = [Calibration.of_urdf(*pair) for pair in zip(regressors, scales, strict=True)]
        fits.append(JointFit(regressors, few, dt, each, start).run(NARROWING))

    def evidence(fit: JointFit) -> float:
        gains = np.concatenate([each.gains for each in fit.calibrations])
        is_torque = np.median(np.abs(np.log(np.abs(gains)))) < math.log(_NO_CURRENT)
        if fit.kind == "current" and is_torque and (gains > 0).all():
            return -math.inf
        fit.run(WIDENING)
        return sum(limb.evidence for limb in fit.limbs)

    return max(fits, key=evidence) if len(fits) > 1 else fits[0]


def _by_weight(robot: Robot, survey: BodySurvey) -> tuple[list[Floats], tuple[str, ...]]:
    """Guess the torque per effort, and the kinds worth trying, from what the feet must carry."""
    efforts, lifts = survey.efforts[np.abs(survey.lags).argmin()], np.zeros((len(survey.rows), 2))
    for limb, rows in zip(robot.limbs, survey.limbs, strict=True):
        torques = np.stack([rows.urdf, efforts[:, limb.joints]], axis=2)
        upward = np.linalg.pinv(rows.jacobian[:, :3].swapaxes(1, 2), 0.02)[:, 2:] @ torques
        lifts += limb.is_leg * upward[:, 0]
    needed, given = lifts.mean(axis=0)
    gain = (needed - GRAVITY * robot.mass) / (given or 1e-9)
    kinds: tuple[str, ...] = ("current",)
    if _is_near_one(gain) or abs(given) < lifts[:, 1].std():  # The second: it lies limp.
        kinds = ("torque",)
    elif gain < 0:  # It hangs, or its currents have the other sign.
        kinds = ("torque", "current")
    return [np.full(len(limb.joints), gain) for limb in robot.limbs], kinds


def _by_gravity(
    regressors: Sequence[LimbRegressors], survey: BodySurvey
) -> tuple[list[Floats], tuple[str, ...]]:
    """The same from each joint's own torque. Those that bear much weight tell the kind."""
    gains, is_torque = [], True
    for own, rows in zip(regressors, survey.limbs, strict=True):
        joints = own.limb.joints
        efforts = survey.efforts[np.abs(survey.lags).argmin()][:, joints]
        torques = rows.urdf + own.joint_priors[:, 2] * np.tanh(survey.speeds[:, joints] / SLIDING)
        given, borne = (
            np.median(np.abs(efforts), axis=0),
            np.median(np.abs(survey.gravity[:, joints]), axis=0),
        )
        sizes = np.where(given > 0, np.median(np.abs(torques), axis=0) / (given + 1e-300), 1.0)
        opposed = (torques * efforts < 0).mean(axis=0)
        is_clear = np.abs(opposed - 0.5) > _REVERSED - 0.5
        is_reversed = np.where(is_clear, opposed > 0.5, opposed[borne.argmax()] > _REVERSED)
        gains.append(np.maximum(sizes, 1e-9) * np.where(is_reversed, -1.0, 1.0))
        is_torque &= all(map(_is_near_one, gains[-1][borne >= borne.max() / 4]))
    return gains, ("torque",) if is_torque else EFFORTS[1:]


def _is_near_one(gain: float) -> bool:
    return 1 / _NO_CURRENT < gain < _NO_CURRENT
