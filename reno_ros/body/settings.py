"""What a user can choose about a robot's body. It is apart from all that loads Pinocchio."""

from dataclasses import dataclass

from reno_ros.settings import Settings, setting

BASES = ("auto", "fixed", "floating")
EFFORTS = ("auto", "torque", "no_gravity", "current")


@dataclass(frozen=True)
class BodySettings(Settings):
    """Settings of identification with a URDF."""

    tips: tuple[str, ...] = setting(
        (), "With a URDF, the links whose contacts are wanted. Left empty, each limb's last."
    )
    effort: str = setting(
        "auto",
        "With a URDF, what the efforts are. A command counts as a torque.",
        choices=EFFORTS,
    )
    base: str = setting(
        "auto",
        "With a URDF, whether the root link is fixed in place, or stands on its legs.",
        choices=BASES,
    )
