"""What a user must and may say about a controlled robot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.limits import Limits
from reno_ros.control.link_delay import MOST_DELAY_STEPS
from reno_ros.control.mpc import MpcSettings
from reno_ros.errors import RenoError, unknown_name
from reno_ros.settings import setting
from reno_ros.signals.channels import matches

_ALWAYS_NEEDED = ("joints", "input_min", "input_max", "slew")
_NEEDED_FOR_EFFORT = ("safe_behaviour", "safe_effort")
_NEEDED_BY = {"damp": ("damping",), "hold": ("damping", "stiffness"), "constant": ()}


@dataclass(frozen=True)
class ControlSettings(MpcSettings):
    """A list for joints has one value for each, or one for all. No limit has a default."""

    joints: tuple[str, ...] = setting(
        (), "The commanded joints, in the order in which commands go out."
    )
    command_interface: str = setting(
        "effort",
        "What a command is. The limits, the slew and the excitation are in its unit.",
        choices=("effort", "velocity", "position"),
    )
    input_min: tuple[float, ...] = setting((), "The least command of each joint.")
    input_max: tuple[float, ...] = setting((), "The greatest command of each joint.")
    slew: tuple[float, ...] = setting((), "The most that a command changes a second.", low=1e-9)
    safe_behaviour: str = setting(
        "",
        "With effort commands, what to fall back to: damp, hold or constant.",
    )
    safe_effort: tuple[float, ...] = setting(
        (),
        "The constant command. Damp and hold add their feedback to it, and it is all that is "
        "sent while the state is stale.",
    )
    damping: tuple[float, ...] = setting((), "Effort per velocity, to damp, hold or excite.", low=0)
    stiffness: tuple[float, ...] = setting((), "Effort per position, to hold or excite.", low=0)
    tracked: tuple[str, ...] = setting(
        (),
        "The state channels that the MPC tracks. Empty is the positions of the commanded joints, "
        "and of any other that a reference names.",
    )
    weights: tuple[float, ...] = setting(
        (1.0,), "The cost of a squared error, for each entry of tracked.", low=0
    )
    limited: tuple[str, ...] = setting((), "The state channels that have limits.")
    state_min: tuple[float, ...] = setting((), "The least value, for each entry of limited.")
    state_max: tuple[float, ...] = setting((), "The greatest value, for each entry of limited.")
    delay_steps: int = setting(
        1,
        "The samples from a state to the one from which the robot reports its command as applied. "
        "With input, it is measured. The model's own delay is added.",
        low=0,
        high=MOST_DELAY_STEPS,
    )
    state_timeout: float = setting(
        0.1, "Fall back after this many seconds with no fresh state.", low=1e-3, high=60
    )
    model_timeout: float = setting(
        0.25,
        "Fall back after this many seconds with no answer from the identifier, or in which "
        "the model does not explain the robot.",
        low=1e-3,
        high=60,
    )
    deadline: float = setting(
        0.0, "The seconds from a sample to its command. 0 is one period.", low=0, high=60
    )
    max_missed: int = setting(10, "Fall back after this many missed deadlines in a row.", low=1)
    excitation: tuple[float, ...] = setting(
        (), "The deviation of the random effort while exciting. Empty forbids exciting.", low=0
    )
    excitation_seconds: float = setting(10.0, "How long an excitation lasts.", low=0.1, high=3600)

    def check(self) -> None:
        """Raise unless these settings are enough to drive a robot, and agree with each other."""
        is_effort = self.command_interface == "effort"
        for_effort = _NEEDED_FOR_EFFORT + _NEEDED_BY.get(self.safe_behaviour, ())
        needed = _ALWAYS_NEEDED + for_effort * is_effort
        if missing := [name for name in needed if not getattr(self, name)]:
            raise RenoError(f"these have no safe default, and must be set: {', '.join(missing)}")
        if is_effort and self.safe_behaviour not in _NEEDED_BY:
            raise unknown_name("safe_behaviour", self.safe_behaviour, _NEEDED_BY)
        if len(set(self.joints)) < len(self.joints):
            raise RenoError("joints names a joint twice")
        for name in ("slew", "damping", "stiffness", "excitation"):
            self.each(name)
        low, safe, high = map(self.each, ("input_min", "safe_effort", "input_max"))
        if not (low < high).all():
            raise RenoError("input_min must be below input_max")
        if is_effort and not ((low <= safe) & (safe <= high)).all():
            raise RenoError("input_min and input_max must have safe_effort between them")
        if self.command_interface == "velocity" and not ((low <= 0) & (high >= 0)).all():
            raise RenoError("input_min and input_max must have the velocity 0 between them")
        if self.tracked:
            self.each("weights", "tracked")
        if not (self.each("state_min", "limited") < self.each("state_max", "limited")).all():
            raise RenoError("state_min must be below state_max")

    def each(self, name: str, owner: str = "joints") -> Floats:
        """Return a list setting with one value for each entry of `owner`."""
        values, count = getattr(self, name), len(getattr(self, owner))
        if not values and (owner == "joints" or not count):
            return np.zeros(count)
        if len(values) not in (1, count) or not count:
            raise RenoError(f"{name} has {len(values)} values, but {owner} has {count} entries")
        return np.broadcast_to(values, count).astype(float)

    def limits(self, names: Sequence[str]) -> Limits:
        """Return the limits for a state with these channels."""
        low = self._by_channel("state_min", "limited", names, -np.inf)
        high = self._by_channel("state_max", "limited", names, np.inf)
        return Limits(self.each("input_min"), self.each("input_max"), self.each("slew"), low, high)

    def state_weights(self, names: Sequence[str]) -> Floats:
        """Return the tracking weights for a state with these channels."""
        return self._by_channel("weights", "tracked", names, 0.0)

    def _by_channel(self, name: str, owner: str, names: Sequence[str], rest: float) -> Floats:
        found = np.full(len(names), rest)
        for pattern, value in zip(getattr(self, owner), self.each(name, owner), strict=True):
            if not (chosen := matches(pattern, names)):
                raise unknown_name(f"{owner} channel", pattern, names)
            found[[names.index(channel) for channel in chosen]] = value
        return found
