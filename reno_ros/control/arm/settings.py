"""What a user says about pressing with an arm. It is apart from all that loads Pinocchio."""

import math
from dataclasses import dataclass

from reno_ros.control.settings import ControlSettings
from reno_ros.errors import RenoError
from reno_ros.settings import setting

_COMPENSATORS = ("controller", "robot")


@dataclass(frozen=True)
class ForceSettings(ControlSettings):
    """Settings of force control. None of them is a gain."""

    force: float = setting(
        0.0,
        "The newtons with which an arm's tip presses. Above 0, it selects force control.",
        low=0,
    )
    force_limit: float = setting(
        0.0, "The arm backs off above this many newtons on its tip. 0 is twice the force.", low=0
    )
    direction: tuple[float, ...] = setting(
        (0.0, 0.0, -1.0), "From a path towards its surface, in the root link's axes."
    )
    path_speed: float = setting(0.1, "The tip's speed along a path, in m/s.", low=1e-3, high=1)
    approach_speed: float = setting(
        0.02, "The tip's speed towards an unknown surface, in m/s.", low=1e-3, high=0.1
    )
    search_distance: float = setting(
        0.15, "How far beyond a path's first point its surface may be, in m.", low=1e-3, high=10
    )
    free_radius: float = setting(
        0.1, "While an arm is excited, its tip stays within so many metres.", low=1e-3, high=10
    )
    gravity_compensation: str = setting(
        "", "With effort commands to an arm, who adds its weight: controller or robot."
    )

    def check(self) -> None:
        """Raise unless these settings are enough to drive a robot, and agree with each other."""
        if not self.force:
            super().check()
            return
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise RenoError("joints must name the arm's joints, each once")
        if self.command_interface == "velocity":
            raise RenoError("force control needs effort or position commands")
        if self.command_interface == "effort" and self.gravity_compensation not in _COMPENSATORS:
            raise RenoError(
                "gravity_compensation has no safe default: set it to robot if the arm adds its own "
                "weight to an effort command, and otherwise to controller"
            )
        if 0 < self.force_limit <= self.force:
            raise RenoError("force_limit must be above force")
        if len(self.direction) != 3 or not 0 < math.hypot(*self.direction) < math.inf:
            raise RenoError("direction must be three numbers, not all 0")
        for name in ("input_min", "input_max", "slew"):
            self.each(name)
