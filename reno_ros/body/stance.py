"""Which feet are down, for legs that report no effort.

A foot that is down is as low as the lowest, and rises or sinks as that one does.
"""

from dataclasses import dataclass, replace

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.conditioning import BodySensing, Conditioner, FilteredMotion
from reno_ros.body.layout import BodyLayout
from reno_ros.body.rigid_body import BASE, GRAVITY, RigidTerms
from reno_ros.body.robot import Robot
from reno_ros.parallel import chunks
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.steps import Steps

# Only velocities are needed, so the filter can be this quick, in seconds.
_SMOOTHING = 0.006
# A foot is up once its height, plus these shares of its rising or sinking speed, passes the third.
# Each counts as a share of a usual swing's. A sinking foot is soon down, so that counts less.
_RISING, _SINKING, _UP = 0.5, 0.3, 0.4
# The log odds change by this much between the ground and that boundary.
_SHARPNESS = 5.0
# A swing is at least this high and fast, as shares of the reach, and of the reach a second.
_LEAST_SWING = (0.06, 0.8)
# With less than this share of gravity on the accelerometer, the robot is in the air.
_FALLING = 0.15
_MOST_ROWS = 6000


@dataclass(frozen=True, eq=False)
class StanceDetector:
    """A usual swing's `height` and `speed`. `levels` is each foot's height while it is down.

    It has a row for heights along the root's z axis, and one for heights against gravity.
    """

    height: float
    speed: float
    levels: Floats

    def chances(self, robot: Robot, motion: FilteredMotion, terms: RigidTerms) -> Floats:
        """Return the probability that each foot is down, as (rows, tips)."""
        heights, speeds = _above_lowest(*_vertical(robot, motion, terms), self.levels)
        lifts = (
            heights / self.height + np.maximum(_RISING * speeds, -_SINKING * speeds) / self.speed
        )
        # A body tilts over level ground but stays parallel to a slope, so either axis may be right.
        odds = _SHARPNESS * (1 - lifts.min(axis=1) / _UP)
        is_falling = (motion.accelerations[:, :3] ** 2).sum(axis=1) < (_FALLING * GRAVITY) ** 2
        return 1 / (1 + np.exp(-np.where(is_falling[:, None], -_SHARPNESS, odds).clip(-30, 30)))


def fit_stance(
    layout: BodyLayout, sensing: BodySensing, steps: Steps
) -> tuple[BodySensing, StanceDetector]:
    """Measure the swings, and where each foot rests between them."""
    robot, sensing = layout.robot, replace(sensing, smoothing=_SMOOTHING)
    motion = Conditioner(layout, sensing)(steps)
    motion = motion.take(motion.settled & spread_blocks(len(steps), _MOST_ROWS, block=100))
    parts = [motion.take(rows) for rows in chunks(len(motion.age), 200)]
    found = [_vertical(robot, each, robot.body.terms(*each[1:4])) for each in parts]
    vertical = [np.concatenate(columns) for columns in zip(*found, strict=True)]
    least = np.array(_LEAST_SWING) * robot.limbs[0].reach
    (height, speed), levels = least, np.zeros((2, len(robot.tips)))
    for _ in range(4):
        heights, speeds = _above_lowest(vertical[0], vertical[1], levels)
        fastest = np.abs(speeds[:, 0]).max(axis=1)
        walking = fastest > 0.3 * max(np.percentile(fastest, 99), least[1])
        if walking.any():
            usual = [np.percentile(np.abs(each[walking, 0]), 90) for each in (heights, speeds)]
            height, speed = np.maximum(usual, least)
            down = walking[:, None, None] & (np.abs(speeds) < speed / 5) & (heights < 0.6 * height)
            levels = levels + (heights * down).sum(axis=0) / np.maximum(down.sum(axis=0), 1)
    return sensing, StanceDetector(float(height), float(speed), levels)


def _vertical(robot: Robot, motion: FilteredMotion, terms: RigidTerms) -> tuple[Floats, Floats]:
    """Return the feet's heights and speeds along both axes, each as (rows, 2, tips)."""
    points, velocities = terms.poses[:, :, :3, 3], motion.velocities
    twists = (
        velocities[:, None, :] * np.c_[np.ones((len(robot.tips), BASE)), robot.moves]
    ) @ terms.axes.swapaxes(1, 2)
    ahead, behind = [1, 2, 0], [2, 0, 1]
    spins = twists[..., 3:]
    speeds = (
        twists[..., :3]
        + spins[..., ahead] * points[..., behind]
        - spins[..., behind] * points[..., ahead]
    )
    axes = np.zeros((len(points), 2, 3))
    axes[:, 0, 2], axes[:, 1] = 1.0, motion.upward
    return axes @ points.swapaxes(1, 2), axes @ speeds.swapaxes(1, 2)


def _above_lowest(heights: Floats, speeds: Floats, levels: Floats) -> tuple[Floats, Floats]:
    heights = heights - levels
    lowest = heights.argmin(axis=2)[..., None]
    return heights - heights.min(axis=2)[..., None], speeds - np.take_along_axis(speeds, lowest, 2)
