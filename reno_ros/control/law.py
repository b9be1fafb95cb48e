"""What the supervisor asks of whatever computes the commands."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from reno_ros.arrays import Floats
from reno_ros.control.goal import Goal
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.control.limits import Limits
from reno_ros.control.settings import ControlSettings
from reno_ros.switched.model.switched_model import SwitchedModel


class Spring(NamedTuple):
    """The safe effort: rest − stiffness · (position − the one held) − damping · velocity.

    Each has an entry for each commanded joint. `rest` alone is sent while the state is stale.
    """

    rest: Floats
    stiffness: Floats
    damping: Floats


class ControlLaw(Protocol):
    """Commands are in the order of `joints`, and in the unit of `command_interface`.

    The supervisor cleans the samples, keeps every command to the limits, and watches the
    time-outs, the state limits, saturation and oscillation. A law raises a `RenoError` to refuse
    or to fall back, and its text is the reason that the user sees.
    """

    @property
    def limits(self) -> Limits:
        """The limits, with the state's in the order of `Layout.names`. Read at every step."""

    def spring(self, history: History) -> Spring:
        """Return the safe behaviour at the last good state. Only an effort interface uses it."""

    def offer(self, model: SwitchedModel | None, history: History, is_tracking: bool) -> bool:
        """Hear of the identifier's newest model, and return whether it is now the one in use."""

    def observe(self, history: History) -> bool | None:
        """Take each good sample, in every phase.

        Return whether the model in use explains it, or None to go by the identifier's answers.
        """

    def start_exciting(self, history: History) -> None:
        """Prepare to gather data."""

    def excite(self, history: History, goal: Goal) -> Floats:
        """Return the next command that gathers data."""

    def start_tracking(self, history: History) -> None:
        """Prepare to track, from the present state and the last command."""

    def track(self, history: History, goal: Goal) -> Floats:
        """Return the next command. `goal` holds the joint references that the user has sent."""


# It takes a seed last, and raises if the settings are not enough for it.
LawFactory = Callable[[ControlSettings, Layout, int], ControlLaw]
