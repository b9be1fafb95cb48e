"""The lifecycle, parameters and diagnostics that every node shares."""

import gc
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from reno_ros.errors import RenoError, unknown_name
from reno_ros.nodes.parameters import check_parameters, declare_settings, read_settings
from reno_ros.nodes.priority import set_priority
from reno_ros.nodes.rclpy_internals import (
    given_parameters,
    lifecycle_state,
    refuse_invalid_transitions,
)
from reno_ros.settings import Settings, declarations, setting

DIAGNOSTICS_PERIOD = 1.0


def priority_setting(default: int) -> int:
    """Declare the parameter `priority`. One level stays free above it, for a watchdog."""
    words = "The real-time (SCHED_FIFO) priority, where the system allows one. 0 asks for none."
    return setting(default, words, low=0, high=98)


@dataclass(frozen=True)
class NodeSettings(Settings):
    """What every node takes."""

    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    priority: int = priority_setting(0)


@dataclass
class Health:
    """A node's state for `/diagnostics`. Errors and warnings raise its level, and notes do not."""

    summary: str
    values: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


N = TypeVar("N", bound=NodeSettings)


class ManagedNode(LifecycleNode, Generic[N]):
    """A lifecycle node that starts itself, and that stays up to report a bad configuration.

    Subclasses build their resources in `configure`, free them in `cleanup`, work only while
    `is_active`, and describe themselves in `health`.
    """

    settings: N

    def __init__(self, name: str, settings_type: type[N]) -> None:
        super().__init__(name)
        self.is_configured = False
        self.is_active = self._is_real_time = False
        self._settings_type = settings_type
        self._configuration_fault = ""
        self._wants_start = False
        self._logged: set[str] = set()
        declare_settings(self, settings_type)
        self._warn_of_unknown_parameters()
        self.add_on_set_parameters_callback(self._on_set_parameters)
        refuse_invalid_transitions(self, self._report_transition)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_steady_timer(DIAGNOSTICS_PERIOD, self._tick)

    def configure(self) -> None:
        """Build what the node needs from `self.settings`, or raise a `RenoError`."""

    def activate(self) -> None:
        """Prepare to work."""

    def cleanup(self) -> None:
        """Free what `configure` built. Also runs after a `configure` that failed half-way."""

    def health(self) -> Health:
        """Describe a configured node."""
        return Health("running")

    def start(self) -> None:
        """Configure and activate, unless `autostart` is off."""
        self._wants_start = False
        if self.get_parameter("autostart").value is False:
            return
        if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def release(self) -> None:
        """Stop working and free all resources."""
        self.is_active = self.is_configured = False
        if self._is_real_time:
            self._is_real_time = not set_priority(os.getpid(), 0)
        gc.unfreeze()
        self.cleanup()

    def require_active(self) -> None:
        """Raise a `RenoError` that says why the node is not working, if it is not."""
        if not self.is_active:
            raise RenoError(f"the node is not active: {self._configuration_fault or 'activate it'}")

    def create_steady_timer(self, period: float, callback: Callable[[], None]) -> Any:
        """Create a timer that also runs while simulated time stands still."""
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.settings = read_settings(self, self._settings_type)
            self.configure()
        except Exception as error:  # rclpy would swallow it without a word.
            cause = str(error) if isinstance(error, RenoError) else repr(error)
            self._configuration_fault = f"cannot configure: {cause}"
            self.get_logger().error(self._configuration_fault)
            self.release()
            return TransitionCallbackReturn.FAILURE
        # A full collection over all that has been imported would hold up many samples.
        gc.collect()
        gc.freeze()
        if priority := self.settings.priority:
            self._is_real_time = set_priority(os.getpid(), priority)
        self._configuration_fault = ""
        self.is_configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = True
        self.activate()
        self.get_logger().info("active")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = False
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _warn_of_unknown_parameters(self) -> None:
        known = [item.name for item in declarations(self._settings_type)]
        for name in given_parameters(self):
            if not self.has_parameter(name):
                self.get_logger().warning(str(unknown_name("parameter", name, known)))

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changed = check_parameters(parameters, self._settings_type)
            if changed and self.is_configured:
                raise RenoError(
                    f"{changed[0]} is read when the node is configured: "
                    "deactivate it and clean it up first"
                )
        except RenoError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changed and self._configuration_fault:
            self._wants_start = True
        return SetParametersResult(successful=True)

    def _report_transition(self, number: int) -> None:
        self.get_logger().error(
            f"lifecycle transition {number} is not available in the state {lifecycle_state(self)}"
        )

    def _tick(self) -> None:
        if self._wants_start and lifecycle_state(self) == "unconfigured":
            self.start()
        health = self.health() if self.is_configured else Health("")
        if self.is_configured and self.settings.priority and not self._is_real_time:
            health.notes.append("real-time priority is not allowed: raise this user's rtprio limit")
        if self._configuration_fault:
            health.errors.append(self._configuration_fault)
        elif not self.is_active:
            health.warnings.insert(0, f"the node is {lifecycle_state(self)}")
        else:
            self._log_new([*health.errors, *health.warnings, *health.notes])
        level = DiagnosticStatus.WARN if health.warnings else DiagnosticStatus.OK
        status = DiagnosticStatus(
            name=self.get_fully_qualified_name(),
            hardware_id=self.get_namespace(),
            level=DiagnosticStatus.ERROR if health.errors else level,
            message="; ".join(
                [*(health.errors + health.warnings or [health.summary]), *health.notes]
            ),
            values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _log_new(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self._logged:
                self.get_logger().warning(problem)
        self._logged = set(problems)
