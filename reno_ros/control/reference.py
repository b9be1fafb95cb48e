"""Where the joints should be, over time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, PPoly

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError

MAX_POINTS = 100_000


class Reference:
    """Passes through (points, joints) `positions` at `times`, and rests before and after them.

    It is cubic where `velocities` are given, and otherwise straight.
    """

    def __init__(
        self,
        joints: Sequence[str],
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
    ) -> None:
        self.joints, self.times = tuple(joints), np.asarray(times, float)
        if not 1 <= len(self.times) <= MAX_POINTS:
            raise RenoError(f"a reference has 1 to {MAX_POINTS} points, not {len(self.times)}")
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise RenoError("a reference must name its joints, each once")
        steps = np.diff(self.times)
        if not np.isfinite(self.times).all() or (steps <= 0).any():
            raise RenoError("the reference's times must increase")
        self.positions = points = self._table("position", positions)
        self.velocities = slopes = (
            None if velocities is None else self._table("velocity", velocities)
        )
        # The coefficients of each stretch, highest power first, from each point to the next.
        self.pieces = np.zeros((4, *points.shape))
        self.pieces[3] = points
        if slopes is not None and len(points) > 1:
            self.pieces[:, :-1] = CubicHermiteSpline(self.times, points, slopes).c
        else:
            self.pieces[2, :-1] = np.diff(points, axis=0) / steps[:, None]
        self._curve = PPoly(self.pieces, np.append(self.times, self.times[-1] + 1))

    def at(self, times: ArrayLike) -> tuple[Floats, Floats]:
        """Return the positions and the velocities, each as (..., joints)."""
        begun = np.maximum(times, self.times[0])
        return self._curve(begun), self._curve(begun, 1) * np.equal(begun, times)[..., None]

    def _table(self, name: str, values: ArrayLike) -> Floats:
        try:
            table = np.array(values, float)
        except ValueError:
            table = np.empty(0)
        if table.shape != (len(self.times), len(self.joints)) or not np.isfinite(table).all():
            raise RenoError(f"each point of a reference needs a finite {name} for every joint")
        return table
