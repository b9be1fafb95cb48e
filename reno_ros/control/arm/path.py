"""Gives a line of points its timing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from reno_ros.arrays import Floats
from reno_ros.control.reference import MAX_POINTS, Reference
from reno_ros.errors import RenoError

# In metres. Smoothing over one spacing cuts a right angle by under half of it.
_SPACING = 0.001
LONGEST = _SPACING * (MAX_POINTS - 1)
# The tip's acceleration along the path, and across it, in m/s².
_ACCELERATION = 0.5


def figure_of_eight(centre: ArrayLike, width: float, laps: int = 1) -> Floats:
    """Return the points of a level eight, which lies across the line from the root's z axis."""
    middle, angles = np.array(centre, float), np.linspace(0, 2 * np.pi * laps, 120 * laps + 1)
    heading = np.arctan2(middle[1], middle[0])
    axes = np.array([[-np.sin(heading), np.cos(heading), 0], [np.cos(heading), np.sin(heading), 0]])
    return middle + width * np.c_[np.sin(angles) / 2, np.sin(2 * angles) / 4] @ axes


class TipPath:
    """Passes along (points, 3) `points` at up to `speed`, from rest to rest, slowing at bends."""

    def __init__(self, points: ArrayLike, speed: float) -> None:
        given = np.array(points, float)
        if given.shape[1:] != (3,) or not 0 < len(given) <= MAX_POINTS:
            raise RenoError(f"a path has 1 to {MAX_POINTS} points, each of x, y and z")
        if not (np.abs(given) < LONGEST).all():
            raise RenoError(f"a path's points must be finite, and within {LONGEST:.0f} m")
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(given, axis=0), axis=1))]
        if along[-1] > LONGEST:
            raise RenoError(f"a path may be {LONGEST:.0f} m long, not {along[-1]:.0f} m")
        self.start = given[0]
        if along[-1] < 2 * _SPACING:
            self._reference, self.seconds = Reference("xyz", [0.0], given[:1]), 0.0
            return
        places, spacing = np.linspace(0, along[-1], int(along[-1] / _SPACING) + 1, retstep=True)
        even = np.column_stack([np.interp(places, along, column) for column in given.T])
        even[1:-1] = gaussian_filter1d(even, 1.0, axis=0, mode="nearest")[1:-1]
        tangents = np.gradient(even, spacing, axis=0)
        bends = np.linalg.norm(np.gradient(tangents, spacing, axis=0), axis=1)
        squares = np.minimum(speed**2, _ACCELERATION / (bends + 1e-9))
        squares[[0, -1]], gain = 0.0, 2 * _ACCELERATION * places
        squares = np.minimum.accumulate(squares - gain) + gain
        squares = np.minimum.accumulate((squares + gain)[::-1])[::-1] - gain
        speeds = np.sqrt(np.maximum(squares, 0))
        times = np.r_[0, np.cumsum(2 * spacing / (speeds[1:] + speeds[:-1]))]
        self._reference = Reference("xyz", times, even, speeds[:, None] * tangents)
        self.seconds = float(times[-1])

    def at(self, time: float, step: float) -> Floats:
        """Return the point, the velocity, and the mean acceleration over the next `step`."""
        points, velocities = self._reference.at(np.array([time, time + step]))
        return np.array([points[0], velocities[0], (velocities[1] - velocities[0]) / step])
