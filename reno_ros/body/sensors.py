"""What a run shows of its sensors, before anything is calibrated."""

from dataclasses import replace

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.conditioning import BodySensing, Conditioner, FilteredMotion
from reno_ros.body.layout import BodyLayout
from reno_ros.body.rigid_body import BASE, GRAVITY
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing

# Noise in an acceleration would shrink the inertias, so a calibration filters over these seconds.
_SMOOTHING = 0.016
# Reported velocities often lag, so they are used only if they are this many times quieter, and if
# they are within the second share of the positions' own.
_QUIETER, _AGREEING = 1.5, 0.3
# A glitch is this many times the usual largest value, and beyond what a joint does even in an
# impact: these rad/s in one step, and these times its natural torque.
_GLITCH, _IMPACT_SPEED, _PERCENTILE = 10.0, 3.0, 99.9
# A sensor is dead once it has repeated itself for these seconds and this many times its longest.
_DEAD_SECONDS, _DEAD_FACTOR = 0.1, 3.0
# Far enough from a limit that JSON can hold it.
NO_LIMIT = 1e100


def first_sensing(layout: BodyLayout, steps: Steps) -> tuple[BodySensing, FilteredMotion]:
    """Return how to read the steps for a calibration, and what that gives."""
    timing = Timing.measure(steps)
    smoothing, axes = max(_SMOOTHING, 2 * timing.dt), _imu_axes(layout, steps)
    sensing = BodySensing(timing, smoothing, False, 0.0, axes, *np.full((2, 2), NO_LIMIT))
    if layout.has_velocities:
        other = replace(sensing, from_velocities=True)
        if _is_better(*(Conditioner(layout, each)(steps) for each in (other, sensing))):
            sensing = other
    raw = Conditioner(layout, replace(sensing, smoothing=0.0))(steps)
    usual = [
        np.percentile(np.abs(values).max(axis=1), _PERCENTILE, method="lower")
        for values in (raw.accelerations[:, BASE:], raw.efforts)
    ]
    natural = max(limb.torques.max() for limb in layout.robot.limbs)
    limits = np.maximum(_GLITCH * np.array(usual), [_IMPACT_SPEED / timing.dt, _GLITCH * natural])
    holds = _DEAD_SECONDS + _DEAD_FACTOR * np.percentile(raw.held, 75, axis=0)
    sensing = replace(sensing, limits=limits, holds=holds)
    return sensing, Conditioner(layout, sensing)(steps)


def _is_better(motion: FilteredMotion, other: FilteredMotion) -> bool:
    own, others = (
        np.abs(np.diff(m.accelerations[:, BASE:], axis=0)).sum() for m in (motion, other)
    )
    speeds = other.velocities[:, BASE:]
    apart = np.abs(motion.velocities[:, BASE:] - speeds).sum(axis=0)
    is_moving = np.abs(speeds).sum(axis=0) > np.abs(speeds).sum(axis=0).max() / 10
    agrees = (apart < _AGREEING * np.abs(speeds).sum(axis=0))[is_moving].all()
    return bool(_QUIETER * own < others and agrees)


def _imu_axes(layout: BodyLayout, steps: Steps) -> Floats:
    """Take the URDF's IMU link, unless the readings are more upright in the root's own axes.

    Return zeros for an IMU that does not read gravity upward in m/s².
    """
    robot, axes = layout.robot, np.eye(3)
    if not layout.has_imu:
        return axes
    reading = np.mean(np.clip(steps.inputs[:, -3:], -3 * GRAVITY, 3 * GRAVITY), axis=0)
    links = [n for n in robot.description.links if "imu" in n.lower() and not robot.body.body_of(n)]
    if links:
        own = np.ascontiguousarray(robot.body.pose_at_zero(min(links, key=len))[:3, :3])
        axes = own if own[2] @ reading > reading[2] - GRAVITY / 10 else axes
    return axes * (0.5 < axes[2] @ reading / GRAVITY < 1.5)
