"""What happens to a simulated robot, and what it reports."""

from dataclasses import dataclass

from reno_ros.settings import Settings, setting

SURFACES = ("none", "table", "table_and_wall")
EFFORTS = ("torque", "command", "no_gravity", "current", "none")


@dataclass(frozen=True)
class Scenario(Settings):
    """The conditions of a run. The seed decides all the rest."""

    rate: float = setting(500.0, "Samples a second.", low=200, high=2000)
    surfaces: str = setting("table", "What an arm presses.", choices=SURFACES)
    hard: bool = setting(False, "Surfaces give by tens of µm, not by millimetres.")
    effort: str = setting("command", "What is reported as effort.", choices=EFFORTS)
    delay: int = setting(1, "The rows by which a command acts late.", low=0, high=10)
    pickup: float = setting(0.0, "The kilograms that are carried from 12 s to 28 s.", low=0)
    push: str = setting("", "A link that is pushed now and then. A tip is twisted instead.")
    imu: bool = setting(True, "Whether a quadruped reports an IMU.")
    velocity: bool = setting(True, "Whether the joints' velocities are reported.")
    encoder_bits: int = setting(17, "The encoders' bits a turn.", low=12, high=32)

    @property
    def lag(self) -> float:
        """The seconds from a motion to the torque that answers it: filter, hold and delay."""
        return (self.delay + 2) / self.rate
