"""Contact-mode switched linear models and alias-free neural operators for ROS 2."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reno_ros.errors import RenoError
from reno_ros.read_only import redirect_kernel_cache

if TYPE_CHECKING:
    from reno_ros.control.plans.planner import Planner
    from reno_ros.control.plans.target import Target
    from reno_ros.logs.reading import open_log, read_log
    from reno_ros.operators.surrogate import Surrogate
    from reno_ros.signals.recording import Recording
    from reno_ros.solver.api import solve
    from reno_ros.switched.model.switched_model import SwitchedModel
    from reno_ros.switched.offline import identify
    from reno_ros.switched.online.identifier import OnlineIdentifier

redirect_kernel_cache()

__version__ = "0.1.0"
__all__ = [
    "OnlineIdentifier",
    "Planner",
    "Recording",
    "RenoError",
    "Surrogate",
    "SwitchedModel",
    "Target",
    "identify",
    "open_log",
    "read_log",
    "solve",
]

# Imported on first use, so that a surrogate's user never loads numba, nor `reno --help` anything.
_HOMES = {
    "OnlineIdentifier": "switched.online.identifier",
    "Planner": "control.plans.planner",
    "Recording": "signals.recording",
    "Surrogate": "operators.surrogate",
    "SwitchedModel": "switched.model.switched_model",
    "Target": "control.plans.target",
    "identify": "switched.offline",
    "open_log": "logs.reading",
    "read_log": "logs.reading",
    "solve": "solver.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
