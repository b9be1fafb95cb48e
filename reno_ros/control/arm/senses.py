"""All that the controller knows of the arm at this sample."""

import math
from collections import deque

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.body.readings import AT_TIP
from reno_ros.control.arm.estimator import ArmEstimator
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.model.tracker import ModeStatus, Tracker

# The estimator's bandwidth, times the delay of the identifier's filter and a period. That filter is
# as quick as the encoders' noise allows, which an arm that has only rested does not show.
_ESTIMATING, _LEAST_SMOOTHING = 1.4, 0.012
# After so many periods with no sample, the estimator begins again.
_LONGEST_GAP = 25
# A force of so many times the observer's threshold passes it whatever the noise.
_SURELY = 1.5
_EFFORTS_KEPT = 128
THE_TIP = "the tip"


class ArmSenses:
    """Runs the identifier's own observer for touches, and the `estimator` for control.

    `felt` is the observer's force on the tip, and `felt_at` where the tip was when it acted.
    `touched` names the link that touches something, if one does.
    `expected` are the velocities that the joints are meant to have, and `rubbing` the drag that
    the tip is meant to meet. Friction follows their signs, which noise must not flip.
    """

    def __init__(self, model: SwitchedModel, arm: ArmModel, positions: Floats) -> None:
        self._tracker = Tracker(model.channels, has_body=True)
        self._efforts = deque[Floats](maxlen=_EFFORTS_KEPT)
        self.estimator, self.expected = ArmEstimator(positions), np.zeros(len(positions))
        self.time, self.seconds, self.positions = -math.inf, model.dt, positions
        self.felt, self.felt_at = np.zeros((2, 3))
        self._state, self._lag_sums = positions, np.array([0.0, 1e-12])
        self._covariance = np.zeros((3, 3))
        self._offsets = np.zeros(len(positions))
        self.touched, self.is_sound, self.rubbing = "", False, np.zeros(3)
        self.use(model, arm)
        self.terms = self.arm.at(positions, self.expected)
        self.needed = self.terms.bias

    def use(self, model: SwitchedModel, arm: ArmModel) -> None:
        """Go on with another model of the same arm."""
        self.arm, self.period, self._is_new_model = arm, model.dt, True
        self._tracker.use(model, is_successor=True)

    @property
    def delay(self) -> float:
        """The periods by which a reported effort acts late.

        If the identifier found it from reported velocities, their own lag is taken off.
        """
        sensing = self.arm.body.sensing
        lag = 0.5 + self._lag_sums[0] / self._lag_sums[1]
        return max(sensing.delay - max(lag, 0.0) * sensing.from_velocities, 0.0)

    def update(self, time: float, state: Floats, efforts: Floats) -> None:
        """Take a sample, in the model's channels. `efforts` were reported for the step to it."""
        arm, sensing = self.arm, self.arm.body.sensing
        self.positions, elapsed, self.time = state[: len(efforts)], time - self.time, time
        self._feel(state, efforts)
        if not 0 < elapsed < _LONGEST_GAP * self.period:
            self.estimator, elapsed = ArmEstimator(self.positions), self.period
            self._state = self.positions
        # Stamps jitter, and the robot's own clock does not.
        periods = max(round(elapsed / self.period), 1)
        last, self._state, n = self._state, state, len(efforts)
        if periods == 1 and len(last) > n:
            gained = state[n:] - last[n:]
            behind = (state[:n] - last[:n]) / self.period - state[n:]
            self._lag_sums += np.array([behind, gained]) @ gained
        self._efforts.extend([efforts] * periods)
        self.seconds, (whole, share) = periods * self.period, divmod(self.delay, 1)
        newer, older = (self._efforts[max(-k - int(whole), -len(self._efforts))] for k in (1, 2))
        terms = arm.at(self.positions, self.estimator.velocities)
        self.terms = terms._replace(bias=terms.bias + self._offsets)
        needed = self.terms.bias + self.friction()
        if self._is_new_model and len(self._efforts) > periods:
            self.estimator.shift(needed - self.needed)
        self.needed, self._is_new_model = needed, False
        self.estimator.update(
            self.positions,
            self.terms,
            arm.torques(newer + share * (older - newer), self.positions) - self.needed,
            arm.variances(self.expected),
            self.seconds,
            _ESTIMATING / (max(sensing.smoothing, _LEAST_SMOOTHING) + self.period),
        )

    def faintest(self, direction: Floats) -> float:
        """Return the least force along a direction that is now sure to count as a touch."""
        threshold = self.arm.body.calibrations[0].threshold
        return _SURELY * math.sqrt(
            threshold * max(float(direction @ self._covariance @ direction), 0.0)
        )

    def friction(self) -> Floats:
        """Return the torques that overcome the friction of the joints and of the surface."""
        return self.arm.friction(self.expected) - self.rubbing @ self.terms.jacobian

    def _feel(self, state: Floats, efforts: Floats) -> None:
        answers, _, steps = self._tracker.push(np.array([self.time]), state[None], efforts[None])
        self.is_sound = answers.statuses[0] == ModeStatus.OK.value
        if len(steps) and self.is_sound and (found := self._tracker.readings):
            limb, place = self.arm.limb, found.places[0, 0]
            self.felt, self.felt_at = found.forces[0, 0], found.poses[0, 0, :3, 3]
            self._offsets = found.offsets[0, : len(efforts)]
            self._covariance = found.covariances[0, 0]
            link = THE_TIP if place == AT_TIP else limb.links[place]
            self.touched = link if found.contacts[0, 0] else ""
