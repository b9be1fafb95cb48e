"""The bounded set of rows that a calibration is fitted to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.body.conditioning import FilteredMotion
from reno_ros.body.regressors import BREAKAWAY, LimbRegressors, LimbRows
from reno_ros.body.rigid_body import BASE
from reno_ros.body.robot import Robot
from reno_ros.parallel import chunks
from reno_ros.signals.blocks import spread_blocks

# The rows of a calibration are this many seconds apart, in blocks of so many.
_SPACING, _BLOCK = 0.024, 40
LEAST_ROWS, TRIAL_ROWS, MOST_ROWS = 30, 400, 1600
# Once an arm has moved in the second number of rows, it may rest in only this share of as many.
_REST_SHARE, _LEAST_MOVING = 0.1, 50
# Under this many rad/s, no encoder has ticked within the filter's memory.
_SILENT = 1e-6
_HELD_SECONDS, _HELD_EVERY = 0.3, 8
# The seconds by which an effort may lead or lag the motion, and the most lags that are tried.
_EARLIEST, _LATEST, _MOST_LAGS = -0.016, 0.04, 29


def is_held_out(rows: Ints, dt: float) -> Bools:
    """Mark the rows that no fit sees, so that the model can be judged on them."""
    return (rows * dt // _HELD_SECONDS) % _HELD_EVERY == _HELD_EVERY - 1


def _without_long_rests(speeds: Floats) -> Bools:
    """Encoders that stand quite still show no noise, and would make motion look like a touch."""
    fastest = np.abs(speeds).max(axis=1, initial=0)
    kept, resting = fastest > BREAKAWAY, np.flatnonzero(fastest <= BREAKAWAY)
    is_silent = (fastest < _SILENT).sum() > _REST_SHARE * len(resting)
    most = (
        round(_REST_SHARE * kept.sum()) if is_silent and kept.sum() > _LEAST_MOVING else len(kept)
    )
    kept[resting[spread_blocks(len(resting), most, block=1)]] = True
    return kept


def limb_rows(
    robot: Robot, regressors: Sequence[LimbRegressors], motion: FilteredMotion
) -> list[LimbRows]:
    """Evaluate every limb on some rows of motion."""
    parts = []
    for rows in chunks(len(motion.times), 200):
        part = motion.take(rows)
        terms = robot.body.terms(part.positions, part.velocities, part.accelerations)
        parts.append([each(part, terms) for each in regressors])
    by_limb = zip(*parts, strict=True)
    return [LimbRows(*map(np.concatenate, zip(*own, strict=True))) for own in by_limb]


@dataclass(frozen=True, eq=False)
class BodySurvey:
    """Some `rows` of a run's motion, with each limb's terms, and the efforts at each of `lags`."""

    rows: Ints
    spacing: float
    limbs: list[LimbRows]
    gravity: Floats
    positions: Floats
    speeds: Floats
    lags: Floats
    efforts: Floats

    @classmethod
    def of(
        cls,
        robot: Robot,
        regressors: Sequence[LimbRegressors],
        motion: FilteredMotion,
        dt: float,
        most: int,
    ) -> "BodySurvey":
        """Choose at most so many rows, all well inside a settled run."""
        stride, gap = (
            max(round(_SPACING / dt), 1),
            math.ceil((_LATEST - _EARLIEST) / dt / _MOST_LAGS),
        )
        lags = gap * np.arange(math.floor(_EARLIEST / dt / gap), math.ceil(_LATEST / dt / gap) + 1)
        rows = np.arange(lags[-1], len(motion.age) + lags[0], stride)
        ages = motion.age[rows - lags[-1]], motion.age[rows], motion.age[rows - lags[0]]
        rows = rows[motion.settled[rows - lags[-1]] & (ages[0] < ages[1]) & (ages[1] < ages[2])]
        rows = rows[~is_held_out(rows, dt)]
        if not robot.is_floating:
            rows = rows[_without_long_rests(motion.velocities[rows, BASE:])]
        rows = rows[spread_blocks(len(rows), most, block=_BLOCK)]
        return cls.at(robot, regressors, motion, rows, stride * dt, lags.astype(float))

    @classmethod
    def at(
        cls,
        robot: Robot,
        regressors: Sequence[LimbRegressors],
        motion: FilteredMotion,
        rows: Ints,
        spacing: float,
        lags: Floats,
    ) -> "BodySurvey":
        """Evaluate these rows."""
        part, efforts = motion.take(rows), motion.efforts[rows - lags.astype(int)[:, None]]
        limbs, gravity = limb_rows(robot, regressors, part), robot.body.gravity(part.positions)
        speeds = part.velocities[:, BASE:]
        return cls(rows, spacing, limbs, gravity, part.positions, speeds, lags, efforts)

    def again(
        self, robot: Robot, regressors: Sequence[LimbRegressors], motion: FilteredMotion, kept: Ints
    ) -> "BodySurvey":
        """Evaluate some of the same rows, as another filter gives them."""
        return self.at(robot, regressors, motion, self.rows[kept], self.spacing, self.lags)

    def few(self, most: int) -> Ints:
        """Choose at most so many of the rows, by their place in the survey."""
        return np.flatnonzero(spread_blocks(len(self.rows), most, block=_BLOCK // 2))

    def take(self, kept: Ints) -> "BodySurvey":
        """Keep some of the rows."""
        limbs = [LimbRows(*(column[kept] for column in own)) for own in self.limbs]
        parts = limbs, self.gravity[kept], self.positions[kept], self.speeds[kept]
        return BodySurvey(self.rows[kept], self.spacing, *parts, self.lags, self.efforts[:, kept])
