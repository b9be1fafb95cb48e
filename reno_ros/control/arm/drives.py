"""From an aim for the joints to a command, through an effort or a position interface.

Near a surface, the motion along its normal is the contact MPC's, and the rest is the aim's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.arm.contact_mpc import ContactMpc, HeightModel
from reno_ros.control.arm.senses import ArmSenses
from reno_ros.control.arm.tool_aim import JointAim
from reno_ros.control.law import Spring

# A loop's bandwidth times its lag, and the most rad/s, short of a real arm's first resonance.
_PHASE, _FASTEST = 0.5, 45.0
_DAMPING_RATIO = 0.85
# The same for the spring that holds a stopped arm. It is soft enough for a hand to push aside.
_SOFT_PHASE, _SOFTEST = 0.2, 12.0
# A position servo lags its command by about this many seconds until that has been measured, and
# takes the second number longer to settle.
_USUAL_LAG, _SETTLING = 0.05, 0.015
# The lag is a mean over this many metres of the tip's travel at speed, and begins with a hundredth.
_LAG_TRAVEL, _LAG_SPEED = 0.5, 0.1
_LONGEST_LAG = 0.5
# On a guessed plane the loop has this share of its bandwidth: a rough force makes a servo ring.
_PROBING = 0.5
# A servo's steady error is a mean over this many seconds.
_SAG_SECONDS = 0.5


class HeightGoal(NamedTuple):
    """The `goal` for the tip's height above the surface, and the `lowest` that it should go.

    The surface comes up at the speed `rise`. Its plane `is_guessed` until it has been probed.
    """

    mpc: ContactMpc
    goal: float
    lowest: float
    rise: float
    is_guessed: bool


class ArmAim(NamedTuple):
    """`firmness` scales the bandwidth of effort commands. At 0, the arm gives way."""

    joints: JointAim
    press: HeightGoal | None = None
    firmness: float = 1.0


def soft_spring(senses: ArmSenses, delay: int) -> Spring:
    """Return the torques that hold the arm's weight, and a spring by each joint's own inertia."""
    rate = min(_SOFT_PHASE / ((delay + 2) * senses.period), _SOFTEST)
    inertias = 1 / senses.estimator.mobility.diagonal()
    return Spring(senses.terms.bias, rate**2 * inertias, 2 * rate * inertias)


def effort_bandwidth(delay: int, period: float) -> float:
    """Return the rad/s of a loop whose efforts act this many periods late."""
    return min(_PHASE / ((delay + 1) * period), _FASTEST)


class EffortDrive:
    """Computed torque, from the state in which the command will find the arm."""

    def __init__(self, senses: ArmSenses) -> None:
        self._senses = senses

    def command(self, aim: ArmAim, sent: Sequence[Floats], bounds: Floats) -> Floats:
        """Return torques within `bounds`, if it can. `sent` are those still on their way."""
        senses, (positions, velocities, accelerations) = self._senses, aim.joints
        terms, estimator = senses.terms, senses.estimator
        rate = effort_bandwidth(len(sent), senses.period) * aim.firmness
        senses.expected = velocities
        if not aim.firmness:
            rest, stiffness, damping = soft_spring(senses, len(sent))
            return (
                rest + stiffness * (positions - senses.positions) - damping * estimator.velocities
            )
        ahead = estimator.after([torques - senses.needed for torques in sent])
        accelerations = accelerations + rate * (
            rate * (positions - ahead.positions)
            + 2 * _DAMPING_RATIO * (velocities - ahead.velocities)
        )
        torques = terms.inertia @ accelerations + terms.bias + senses.friction()
        torques -= ahead.unexplained + ahead.drag @ terms.jacobian
        if not (aim.press and (contact := estimator.contact)):
            return torques
        row = contact.normal @ terms.jacobian
        mass = 1 / float(row @ estimator.mobility @ row)
        torques -= row * mass * (row @ accelerations + contact.normal @ terms.drift)
        ends = (bounds - np.clip(torques, *bounds)) / np.where(row, row, 1e-300)
        return torques + row * aim.press.mpc.solve(
            HeightModel(mass, 0.0, 1.0, contact.stiffness, contact.damping, rate),
            ahead.height,
            float(row @ ahead.velocities) - aim.press.rise,
            *aim.press[1:3],
            (ends.min(axis=0).max(), ends.max(axis=0).min()),
            senses.seconds,
        )


class PositionDrive:
    """Moves the command at a speed that the arm's own servo follows.

    The servo's `lag` is learned in the air, and its `compliance`, in m/N, at the first press.
    """

    def __init__(self, senses: ArmSenses) -> None:
        self._senses = senses
        self._sums = _LAG_TRAVEL * _LAG_SPEED / 100 * np.array([_USUAL_LAG, 1.0])
        self._sag, self.compliance = np.zeros(3), 0.0

    @property
    def lag(self) -> float:
        """The seconds by which the arm is behind its command."""
        return float(np.clip(self._sums[0] / self._sums[1], self._senses.period, _LONGEST_LAG))

    @property
    def bandwidth(self) -> float:
        """Of the loop that is closed round the servo, in rad/s."""
        return min(_PHASE / (self.lag + _SETTLING), _FASTEST)

    def command(self, aim: ArmAim, sent: Sequence[Floats], bounds: Floats) -> Floats:
        """Return positions. `bounds` are on the command's speed."""
        senses, (positions, velocities, accelerations) = self._senses, aim.joints
        now, jacobian, lag = senses.estimator.now(), senses.terms.jacobian, self.lag
        senses.expected, moving = velocities, jacobian @ now.velocities
        self._learn(jacobian @ (sent[-1] - now.positions), moving, bool(aim.press))
        speeds = velocities + lag * accelerations + self.bandwidth * (positions - now.positions)
        if aim.press and (contact := senses.estimator.contact):
            outward = (
                np.linalg.solve(jacobian @ jacobian.T + 1e-9 * np.eye(3), contact.normal) @ jacobian
            )
            fastest = (bounds[1] / (np.abs(outward) + 1e-300)).min()
            rate = self.bandwidth * (_PROBING if aim.press.is_guessed else 1.0)
            wanted = aim.press.mpc.solve(
                HeightModel(lag, 1.0, 0.0, contact.stiffness, contact.damping, 2 * rate),
                now.height,
                float(contact.normal @ moving) - aim.press.rise,
                *aim.press[1:3],
                (-fastest, fastest),
                senses.seconds,
            )
            # The servo gives way too, and on a hard surface nothing else does.
            excess = now.pressing + contact.stiffness * min(aim.press.mpc.eased[0], 0.0)
            wanted += rate * self.compliance * excess
            speeds += outward * (wanted + aim.press.rise - contact.normal @ jacobian @ speeds)
        return sent[-1] + senses.seconds * speeds

    def _learn(self, ahead: Floats, moving: Floats, is_planned: bool) -> None:
        """The commanded tip is `ahead` of the real one, which has the velocity `moving`."""
        senses, unexplained = self._senses, ahead - self.lag * moving - self._sag
        if not senses.touched:
            moments = senses.seconds * np.array([ahead, moving]) @ moving
            self._sums += moments - self._sums * moments[1] / (_LAG_TRAVEL * _LAG_SPEED)
            self._sag += unexplained * senses.seconds / _SAG_SECONDS
        elif not is_planned and senses.felt.any():
            self.compliance = max(
                -float(unexplained @ senses.felt / (senses.felt @ senses.felt)), 0.0
            )
