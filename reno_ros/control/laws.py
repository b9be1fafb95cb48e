"""The one place that chooses a control law."""

from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.law import ControlLaw
from reno_ros.control.layout import Layout
from reno_ros.control.settings import ControlSettings
from reno_ros.control.switched_law import SwitchedLaw


def choose_law(settings: ControlSettings, layout: Layout, seed: int) -> ControlLaw:
    """Return the law that these settings ask for."""
    if isinstance(settings, ForceSettings) and settings.force:
        from reno_ros.control.arm.law import ArmLaw  # Pinocchio is an extra.

        return ArmLaw(settings, layout, seed)
    return SwitchedLaw(settings, layout, seed)
