"""Plans an arm's work: it roams, pauses, and presses a surface while it slides."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.skeleton import Skeleton
from reno_ros.physics.urdf.surfaces import TrueSurface
from reno_ros.physics.urdf.workspace import Workspace, tangent

# Shares of the reach: the gap before a press, the spread of its places, and its speed a second.
_HOVER, _PLACES, _SLIDING = 0.04, 0.16, (0.04, 0.12)
# In seconds.
_APPROACH, _PRESS, _LOADING, _PAUSE = 0.25, (0.6, 2.0), 0.12, (0.3, 0.9)
_SHORTEST_MOVE, _KNOT_SPACING = 0.5, 0.03
# The joints' top speed in rad/s, and how far they roam from home in rad.
_SPEED, _ROAMING = 2.5, (0.35, 0.8)
# The peak speed of a minimum-jerk move, over its mean.
_PEAK = 1.875
_PAUSE_CHANCE, _TOUCHES_BEFORE_WALL, _TRIES = 0.25, 4, 30


class Setpoint(NamedTuple):
    """One period's aim. The tip presses with `force`, in N, on a surface that has this `normal`."""

    positions: Floats
    velocities: Floats
    accelerations: Floats
    force: float
    normal: Floats
    is_resting: bool


class ArmMotions:
    """An endless series of setpoints, `rate` to the second."""

    def __init__(
        self,
        skeleton: Skeleton,
        model: NominalModel,
        workspace: Workspace,
        rate: float,
        random: np.random.Generator,
    ) -> None:
        self._model, self._workspace, self._rate, self._random = model, workspace, rate, random
        self._force, self._pose = skeleton.force, workspace.home
        self._speeds = np.minimum([joint.speed for joint in skeleton.joints], _SPEED)
        self._roaming = np.clip(0.35 * self._speeds, *_ROAMING)

    def __iter__(self) -> Iterator[Setpoint]:
        surfaces = self._workspace.surfaces
        for touch in count():
            yield from self._roam()
            if self._random.random() < _PAUSE_CHANCE:
                still = np.zeros(len(self._pose))
                rest = Setpoint(self._pose, still, still, 0.0, np.zeros(3), True)
                yield from [rest] * round(self._random.uniform(*_PAUSE) * self._rate)
            if surfaces:
                is_wall = touch >= _TOUCHES_BEFORE_WALL and (touch - _TOUCHES_BEFORE_WALL) % 2 == 0
                yield from self._visit(surfaces[-1 if is_wall else 0])

    def _near_home(self, share: float) -> Floats:
        home, spread = self._workspace.home, share * self._roaming
        lower = np.maximum(home - spread, self._model.lower)
        return self._random.uniform(lower, np.minimum(home + spread, self._model.upper))

    def _is_clear(self, target: Floats) -> bool:
        path = np.linspace(self._pose, target, 12)
        return all(self._workspace.clearance(pose) > 0.8 * _HOVER for pose in path)

    def _roam(self) -> Iterator[Setpoint]:
        targets = (self._near_home(1.0) for _ in range(_TRIES))
        yield from self._move(next(filter(self._is_clear, targets), self._pose))

    def _move(self, target: Floats) -> Iterator[Setpoint]:
        seconds = max(_SHORTEST_MOVE, _PEAK * (np.abs(target - self._pose) / self._speeds).max())
        times = _knots(seconds * self._random.uniform(1.0, 1.2))
        poses = self._pose + np.outer(_ease(times / times[-1]), target - self._pose)
        yield from self._follow(times, poses, np.zeros(len(times)), np.zeros(3))

    def _visit(self, surface: TrueSurface) -> Iterator[Setpoint]:
        for _ in range(_TRIES):
            times, points, forces = self._stroke(surface)
            poses = self._solve(times, points, surface)
            if poses is not None:
                yield from self._move(poses[0])
                yield from self._follow(times, poses, forces, surface.normal)
                return

    def _stroke(self, surface: TrueSurface) -> tuple[Floats, Floats, Floats]:
        """Return the times, the tip's places and the forces of a press along an arc."""
        random, reach, normal = self._random, self._workspace.reach, surface.normal
        seconds = random.uniform(*_PRESS)
        times = _knots(seconds + 2 * _APPROACH)
        # The seconds since the touch, or until the release. They are negative in the air.
        inside = np.minimum(times, times[-1] - times) - _APPROACH
        wave = np.sin(random.uniform(2, 7) * times + random.uniform(0, 2 * np.pi))
        level = random.uniform(0.45, 0.8) + 0.2 * wave
        forces = self._force * level * np.clip(inside / _LOADING, 0, 1)
        # It lands while it still moves, so that a touch has a clear beginning.
        gaps = _HOVER * reach * np.sin(np.pi / 2 * np.clip(-inside / _APPROACH, 0, 1)) ** 1.5
        along = tangent(normal, random)
        headings = random.uniform(-2, 2) * times
        directions = np.outer(np.cos(headings), along)
        directions += np.outer(np.sin(headings), np.cross(normal, along))
        speeds = reach * random.uniform(*_SLIDING) * _ease(inside / _APPROACH + 1)
        slide = np.cumsum(speeds[:, None] * directions, axis=0) * times[1]
        place = surface.point + reach * _PLACES * np.sqrt(random.random()) * tangent(normal, random)
        heights = gaps - forces / surface.stiffness
        return times, place + slide - slide.mean(axis=0) + np.outer(heights, normal), forces

    def _solve(self, times: Floats, points: Floats, pressed: TrueSurface) -> Floats | None:
        """Return the joints' path through these points, unless it is unsafe or out of reach."""
        workspace = self._workspace
        for other in workspace.surfaces:
            if other is not pressed and min(map(other.height, points)) < _HOVER * workspace.reach:
                return None
        pose = self._model.reach(points[0], (self._pose + self._near_home(1.0)) / 2)
        if pose is None or not self._is_clear(pose):
            return None
        # Joints that the tip hardly needs turn as well, so that all of them move in contact.
        drift = 0.15 * self._speeds * self._random.uniform(-1, 1, len(pose)) * times[1]
        poses = [pose]
        for time, point in zip(times[1:], points[1:], strict=True):
            start = poses[-1] + drift * np.sin(np.pi * time / times[-1])
            if (pose := self._model.reach(point, start)) is None:
                return None
            poses.append(pose)
        is_slow = (np.abs(np.diff(poses, axis=0)) < 1.5 * self._speeds * times[1]).all()
        return np.array(poses) if is_slow else None

    def _follow(
        self, times: Floats, poses: Floats, forces: Floats, normal: Floats
    ) -> Iterator[Setpoint]:
        spline = CubicSpline(times, poses, bc_type="clamped")
        rows = np.arange(0, times[-1], 1 / self._rate)
        self._pose = poses[-1]
        motion = zip(spline(rows), spline(rows, 1), spline(rows, 2), strict=True)
        for aims, force in zip(motion, np.interp(rows, times, forces).tolist(), strict=True):
            yield Setpoint(*aims, force, normal, False)


def _knots(seconds: float) -> Floats:
    return np.linspace(0, seconds, round(seconds / _KNOT_SPACING) + 1)


def _ease(progress: Floats) -> Floats:
    """Go from 0 to 1 with the least jerk."""
    x = np.clip(progress, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x**2)
