"""What a robot measures: encoders, efforts and an IMU."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.skeleton import Skeleton

# The share of a new difference that enters the velocity, which lags it by one row.
_VELOCITY_GAIN = 0.5
# The noise of a measured effort, as a share of the joint's load.
_EFFORT_NOISE = 0.002
# N·m/A at the joint.
_TORQUE_CONSTANTS = (3.0, 15.0)
# Standard deviations for the gyroscope, in rad/s, and the accelerometer, in m/s².
_IMU_NOISE, _IMU_BIAS = np.repeat([0.003, 0.05], 3), np.repeat([0.002, 0.03], 3)


class UrdfSensors:
    """Turns true values into measured ones. `torque_constants` is in N·m/A."""

    def __init__(self, skeleton: Skeleton, scenario: Scenario, random: np.random.Generator) -> None:
        self._random, self._rate = random, scenario.rate
        self._resolution = 2 * np.pi / 2**scenario.encoder_bits
        self._effort_noise = _EFFORT_NOISE * skeleton.loads
        self._imu_bias = _IMU_BIAS * random.standard_normal(6)
        self._positions: Floats | None = None
        self._velocities = np.zeros(len(skeleton.joints))
        self.torque_constants = random.uniform(*_TORQUE_CONSTANTS, len(skeleton.joints))

    def joints(self, true_positions: Floats) -> tuple[Floats, Floats]:
        """Read the encoders, once a period. Return the positions and the velocities."""
        positions = np.rint(true_positions / self._resolution) * self._resolution
        if self._positions is not None:
            difference = (positions - self._positions) * self._rate
            self._velocities = self._velocities + _VELOCITY_GAIN * (difference - self._velocities)
        self._positions = positions
        return positions, self._velocities

    def torques(self, acting: Floats) -> Floats:
        """Measure the motors' torques."""
        return acting + self._effort_noise * self._random.standard_normal(len(acting))

    def imu(self, true_values: Floats) -> Floats:
        """Measure the angular velocity and the specific force."""
        return true_values + self._imu_bias + _IMU_NOISE * self._random.standard_normal(6)
