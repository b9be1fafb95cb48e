"""A calibrated arm, one state at a time, as a controller needs it."""

from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.regressors import BREAKAWAY, JOINT_TERMS, SLIDING, STUCK
from reno_ros.body.rigid_body import BASE, GRAVITY
from reno_ros.errors import RenoError

# Until a joint has shown its rotor's inertia, that is this share of its natural torque times the
# reach over g, give or take the second share of itself. A servo cannot begin from none.
_USUAL_ROTOR, _ROTOR_SPREAD = 0.04, 0.5


class ArmTerms(NamedTuple):
    """Free of friction and contact, torque = `inertia` a + `bias`.

    The tip at `point` has the velocity `jacobian` v, and the acceleration `jacobian` a + `drift`.
    """

    inertia: Floats
    bias: Floats
    point: Floats
    jacobian: Floats
    drift: Floats


class ArmModel:
    """The URDF's limits are `lower`, `upper`, `strengths` and `speeds`: infinite if it has none."""

    def __init__(self, body: CalibratedBody) -> None:
        robot = body.robot
        if robot.is_floating or not body.calibrations:
            raise RenoError("a robot with a URDF must be an arm that is fixed in place")
        if len(robot.limbs) > 1 or len(robot.limbs[0].joints) < max(len(robot.joints), 3):
            raise RenoError(
                "force control needs one tip, at the end of three joints or more: "
                "choose it with the identifier's tips"
            )
        self.body, self.limb, self._dynamics = body, robot.limbs[0], body.dynamics
        self.rigid, self._terms = self._dynamics.rigid, self._dynamics.joint_terms
        own, found = body.regressors[0], body.calibrations[0]
        doubts = np.linalg.norm(found.doubt[own.tool.stop :: JOINT_TERMS], axis=1)
        usual = _USUAL_ROTOR * self.limb.torques * self.limb.reach / GRAVITY
        share = 1 / (1 + (doubts * own.joint_priors[:, 0] / (_ROTOR_SPREAD * usual)) ** 2)
        self.rotors = share * self._terms[:, 0] + (1 - share) * usual
        self._noise = found.noise
        lower, upper, *most = np.array([robot.description.joints[j].limits for j in robot.joints]).T
        self.lower, self.upper = np.where(lower < upper, [lower, upper], [[-np.inf], [np.inf]])
        self.strengths, self.speeds = np.where(most, most, np.inf)

    def at(self, positions: Floats, velocities: Floats) -> ArmTerms:
        """Evaluate one state."""
        found = self.rigid.expansion(positions[None], velocities[None])
        return ArmTerms(
            found.inertia[0, BASE:, BASE:] + np.diag(self.rotors),
            found.bias[0, BASE:] + self._terms[:, -1],
            found.points[0, 0],
            found.jacobians[0, 0, :, BASE:],
            found.drifts[0, 0],
        )

    def friction(self, velocities: Floats) -> Floats:
        """Return the torques that overcome the joints' friction."""
        _, viscous, breakaway, sliding, _ = self._terms.T
        dry = breakaway * np.tanh(velocities / BREAKAWAY) + sliding * np.tanh(velocities / SLIDING)
        return viscous * velocities + dry

    def variances(self, velocities: Floats) -> Floats:
        """Return the variance of each joint's torque that the calibration does not explain."""
        return (
            self._noise[:, 0]
            + self._noise[:, STUCK] / np.cosh(np.minimum(np.abs(velocities) / SLIDING, 50)) ** 2
        )

    def urdf_gravity(self, positions: Floats) -> Floats:
        """Return the torques that a robot adds if it holds its own weight."""
        return self.body.robot.body.gravity(positions[None])[0]

    def torques(self, efforts: Floats, positions: Floats) -> Floats:
        """Return the torques that reported efforts stand for."""
        lacks_gravity = self.body.effort == "no_gravity"
        return self._dynamics.gains * efforts + (lacks_gravity and self.urdf_gravity(positions))
