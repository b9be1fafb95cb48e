"""Where an arm's joints and limits are in the controller's own vectors."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.body.arm import ArmModel
from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits
from reno_ros.errors import RenoError

# An effort may go from 0 to its limit in this many seconds.
_RISE_SECONDS = 0.02
# Where the URDF gives no limit: a range in rad that no task reaches, and a speed in rad/s.
_ENDLESS, _USUAL_SPEED = 1e4, 2.0


class ArmBinding:
    """`order` has each commanded joint's place in the model, and `inverse` the reverse.

    `limits` are the URDF's, narrowed by any that the settings give.
    """

    def __init__(self, arm: ArmModel, layout: Layout, settings: ForceSettings) -> None:
        body, joints = arm.body, arm.body.robot.joints
        if set(settings.joints) != set(joints):
            raise RenoError(f"joints must be the arm's, in any order: {', '.join(joints)}")
        for name in body.layout.channels.state:
            if name not in layout.names:
                raise RenoError(f"the model has the channel {name}, which state lacks")
        if set(layout.channels.input) != set(body.layout.channels.input):
            raise RenoError(f"input must be the efforts {', '.join(body.layout.channels.input)}")
        self.order = np.array([joints.index(name) for name in settings.joints])
        self.inverse = np.argsort(self.order)
        self.columns = np.array([layout.names.index(name) for name in body.layout.channels.state])
        given, low, high = (
            settings.limits(layout.names),
            *np.outer([-1, 1], [np.inf] * len(layout.names)),
        )
        low[self.columns[: len(joints)]], high[self.columns[: len(joints)]] = arm.lower, arm.upper
        if settings.command_interface == "position":
            most = np.clip([arm.lower, arm.upper], -_ENDLESS, _ENDLESS)[:, self.order]
            slew = np.where(np.isfinite(arm.speeds), arm.speeds, _USUAL_SPEED)[self.order]
        else:
            _check_efforts(arm, settings)
            most = np.outer([-1, 1], arm.strengths[self.order])
            slew = most[1] / _RISE_SECONDS
        self.limits = Limits(
            np.maximum(most[0], given.input_min) if settings.input_min else most[0],
            np.minimum(most[1], given.input_max) if settings.input_max else most[1],
            np.minimum(slew, given.slew) if settings.slew else slew,
            np.maximum(low, given.state_min),
            np.minimum(high, given.state_max),
        )
        spans = self.limits.input_max - self.limits.input_min
        if not (is_bounded := (spans > 0) & (spans < np.inf)).all():
            joint = settings.joints[is_bounded.argmin()]
            raise RenoError(f"the URDF leaves {joint} no range: set input_min and input_max")

    def efforts(self, history: History) -> Floats | None:
        """Return the last reported efforts, in the model's order."""
        return None if history.reported is None else history.reported[self.inverse]


def _check_efforts(arm: ArmModel, settings: ForceSettings) -> None:
    if arm.body.effort == "current":
        raise RenoError("the efforts are currents, so a command's unit is in doubt: use positions")
    if arm.body.effort == "no_gravity" and settings.gravity_compensation != "robot":
        raise RenoError("the efforts lack the arm's weight, so gravity_compensation must be robot")
