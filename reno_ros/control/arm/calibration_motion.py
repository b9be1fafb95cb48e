"""A free motion that shows the identifier each joint's inertia and friction."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.control.arm.tool_aim import SPEED_SHARE, JointAim, room

# Each joint swings at a frequency of its own within each band, in Hz. The slow one shows weight and
# friction, and the quick one, with this share of the swing, shows inertia.
_BANDS, _QUICK_SHARE = ((0.3, 0.6), (1.3, 2.0)), 0.15
# The most radians that a joint swings, and the seconds over which the motion grows and fades.
_WIDEST, _RAMP = 0.4, 1.0
_CHECKED_POSES, _NUDGE = 200, 1e-3


class CalibrationMotion:
    """Swings about `positions` for `seconds`, with the tip within `radius` of where it is."""

    def __init__(
        self, arm: ArmModel, positions: Floats, radius: float, seconds: float, seed: int
    ) -> None:
        random, n = np.random.default_rng(seed), len(positions)
        self._centre, self._seconds = positions, seconds
        self._rates = 2 * np.pi * np.array([random.permutation(np.linspace(*b, n)) for b in _BANDS])
        self._phases = random.uniform(0, 2 * np.pi, (2, n))
        shares = np.array([[1 - _QUICK_SHARE], [_QUICK_SHARE]])
        pose, jacobian = arm.rigid.tip_frame(positions)
        swings = np.minimum.reduce(
            [
                np.full(n, _WIDEST),
                radius / 2 / (np.linalg.norm(jacobian[:3], axis=0) + 1e-9),
                SPEED_SHARE / 2 * arm.speeds / (shares * self._rates).sum(axis=0),
                *room(arm, positions),
            ]
        )
        self._swings = shares * swings
        poses = arm.rigid.poses(self._at(np.linspace(0, seconds, _CHECKED_POSES)))
        farthest = np.linalg.norm(poses[:, 0, :3, 3] - pose[:3, 3], axis=1).max()
        self._swings *= min(0.9 * radius / max(farthest, 1e-9), 1.0)

    def at(self, time: float) -> JointAim:
        """Return the aim at this many seconds from the start."""
        before, now, after = self._at(time + _NUDGE * np.array([-1, 0, 1]))
        return JointAim(
            now, (after - before) / (2 * _NUDGE), (after - 2 * now + before) / _NUDGE**2
        )

    def _at(self, times: Floats) -> Floats:
        ramp = np.clip(np.minimum(times, self._seconds - times) / _RAMP, 0, 1)[:, None]
        waves = self._swings * np.sin(times[:, None, None] * self._rates + self._phases)
        return self._centre + np.sin(np.pi / 2 * ramp) ** 2 * waves.sum(axis=1)
