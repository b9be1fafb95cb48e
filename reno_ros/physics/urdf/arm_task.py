"""An arm's own controller."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.arm_motions import ArmMotions
from reno_ros.physics.urdf.nominal import NominalModel
from reno_ros.physics.urdf.plant import UrdfPlant
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.skeleton import Skeleton
from reno_ros.physics.urdf.workspace import Workspace

# The servo's bandwidth in rad/s, and the most that it may be times the loop's lag.
_BANDWIDTH, _PHASE = 45.0, 0.25
_DAMPING_RATIO = 0.8
# The dither's size as a share of a joint's load, and the seconds over which it forgets itself.
_DITHER, _DITHER_TIME = 0.004, 0.02
# How fast an error in the pressing force is trimmed away, in 1/s.
_FORCE_GAIN = 6.0


class ArmTask:
    """Tracks the planned motions stiffly in joint space, by the URDF's inverse dynamics."""

    def __init__(
        self,
        skeleton: Skeleton,
        model: NominalModel,
        scenario: Scenario,
        random: np.random.Generator,
    ) -> None:
        workspace = Workspace(skeleton, model, scenario, random)
        self.start, self.surfaces = workspace.home, workspace.surfaces
        self._setpoints = iter(ArmMotions(skeleton, model, workspace, scenario.rate, random))
        self._model, self._random, self._dt = model, random, 1 / scenario.rate
        self._bandwidth = min(_BANDWIDTH, _PHASE / scenario.lag)
        self._memory = np.exp(-self._dt / _DITHER_TIME)
        self._kick = _DITHER * skeleton.loads * np.sqrt(1 - self._memory**2)
        self._dither, self._trim = np.zeros(len(skeleton.joints)), 0.0

    def command(self, positions: Floats, velocities: Floats, plant: UrdfPlant) -> Floats:
        """Return the efforts for the next period."""
        aim, model, bandwidth = next(self._setpoints), self._model, self._bandwidth
        error = bandwidth * (aim.positions - positions)
        error += 2 * _DAMPING_RATIO * (aim.velocities - velocities)
        model.move(positions)
        efforts = model.efforts(velocities, aim.accelerations + bandwidth * error)
        if aim.force:
            # Friction and the wrong masses would otherwise take up most of a light press.
            self._trim += _FORCE_GAIN * self._dt * (aim.force - aim.normal @ plant.forces[0])
            self._trim = min(max(self._trim, -aim.force), aim.force)
            efforts -= (aim.force + self._trim) * (aim.normal @ model.jacobians[0])
        self._dither *= self._memory
        if not aim.is_resting:
            self._dither += self._kick * self._random.standard_normal(len(efforts))
        return efforts + self._dither
