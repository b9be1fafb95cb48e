"""What a user can choose about identification. The defaults need no tuning."""

from dataclasses import dataclass

from reno_ros.body.settings import BodySettings
from reno_ros.errors import RenoError
from reno_ros.settings import setting
from reno_ros.signals.channels import Channels

MAX_MODES = 16
MAX_WINDOW = 200_000


@dataclass(frozen=True)
class IdentifySettings(BodySettings):
    """Settings of every identification."""

    modes: int = setting(
        0,
        "The number of modes, each then its own contact state. 0 chooses both.",
        low=0,
        high=MAX_MODES,
    )
    tolerance: tuple[float, ...] = setting(
        (),
        "The one-step error within which a mode explains a sample: one value, or one for each "
        "state channel, in the channels' units. Left empty, it is set from early samples. "
        "With a URDF it is a surface's error of force, in newtons: one value, or one for each tip.",
        low=1e-30,
        high=1e30,
    )
    outlier_budget: float = setting(
        0.02, 'The share of samples that a "yes" may leave unexplained.', low=0, high=0.5
    )
    horizon: float = setting(
        0.1,
        "The seconds ahead that the model is fitted to predict, and is tested at. "
        "0 fits single steps only, which gives no memory and fewer modes. "
        "With a URDF it is how far the band reaches.",
        low=0,
        high=2,
    )

    def check_labels(self, is_labelled: bool) -> None:
        """Raise if labels and `modes` would both give the contact states."""
        if is_labelled and self.modes:
            raise RenoError("labels give the contact states, so leave modes at 0")

    def check_with_urdf(self, tips: int, is_labelled: bool) -> None:
        """Raise unless the settings suit a robot with so many tips."""
        if is_labelled or self.modes:
            raise RenoError("a URDF gives the contact states, so leave out labels and modes")
        if len(self.tolerance) not in (0, 1, tips):
            raise RenoError(f"tolerance has {len(self.tolerance)} values, for {tips} tip(s)")

    def check_against(self, channels: Channels) -> None:
        """Raise unless the tolerance has no value, one value, or one for each state channel."""
        given, states = len(self.tolerance), len(channels.state)
        if self.tips or (self.effort, self.base) != ("auto", "auto"):
            raise RenoError("tips, effort and base need a URDF")
        if given not in (0, 1, states):
            raise RenoError(f"tolerance has {given} values, but the state has {states} channels")


@dataclass(frozen=True)
class OnlineSettings(IdentifySettings):
    """Settings of identification from a stream."""

    window: int = setting(
        0,
        "How many steps the model is fitted to, from 500. Fewer follow drift sooner. "
        "0 is 10,000, or 10 s of a stream that is faster than 1 kHz. With a URDF, 0 is 40 s.",
        low=0,
        high=MAX_WINDOW,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.window < 500:
            raise RenoError(f"window must be 0, or 500 to {MAX_WINDOW}, not {self.window}")

    def window_steps(self, dt: float = 1.0) -> int:
        """Return the window's length for a stream of this step."""
        return self.window or min(max(10_000, round(10 / dt)), MAX_WINDOW)
