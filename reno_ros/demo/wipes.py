"""A wipe of the simulated arm's table, and its scores."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from reno_ros.arrays import Floats
from reno_ros.control.arm.path import figure_of_eight
from reno_ros.physics.urdf import UrdfSimulation

FORCE, SPEED, RATE = 20.0, 0.1, 250.0
# In metres: the path's height above the table's middle, and its width.
_ABOVE, WIDTH = 0.05, 0.24


def table_centre(simulation: UrdfSimulation) -> Floats:
    """Return a point above the table's middle."""
    return simulation.surfaces[0].point + np.array([0, 0, _ABOVE])


def table_path(simulation: UrdfSimulation, laps: int = 1) -> Floats:
    """Return a level eight above the table. It knows nothing of the table's tilt."""
    return figure_of_eight(table_centre(simulation), WIDTH, laps)


@dataclass(frozen=True)
class Wipe:
    """The true normal `forces` and the tip's true `points`, from the start of a landing.

    The slide along `path` lasts from `begins` to `ends`, in the seconds of `times`.
    """

    times: Floats
    forces: Floats
    points: Floats
    path: Floats
    wanted: float
    begins: float
    ends: float

    @property
    def _sliding(self) -> np.ndarray:
        return (self.times >= self.begins) & (self.times < self.ends)

    @property
    def force_error(self) -> float:
        """The root mean square while it slides, in N."""
        return float(np.sqrt(np.mean((self.forces[self._sliding] - self.wanted) ** 2)))

    @property
    def worst_error(self) -> float:
        """The greatest error of force while it slides, in N."""
        return float(np.abs(self.forces[self._sliding] - self.wanted).max())

    @property
    def path_error(self) -> float:
        """The greatest distance from the path while it slides, seen from above, in m."""
        rows = np.arange(len(self.path))
        fine = [np.interp(np.linspace(0, rows[-1], 200 * len(rows)), rows, x) for x in self.path.T]
        return float(KDTree(np.transpose(fine[:2])).query(self.points[self._sliding, :2])[0].max())

    @property
    def overshoot(self) -> float:
        """The share by which the landing's highest force passes the wanted one."""
        peak = self.forces[self.times < self.begins].max()
        return max(float(peak) / self.wanted - 1, 0.0)

    def time_to(self, share: float) -> float:
        """Return the seconds until the force first passes this share of the wanted one."""
        passed = np.flatnonzero(self.forces > share * self.wanted)
        return float(self.times[passed[0]] - self.times[0]) if len(passed) else np.inf
