"""The controller's topics for an arm that presses: `~/path`, `~/force` and `~/stage`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import Float64

from reno_ros.control.supervisor import Phase, Supervisor
from reno_ros.errors import RenoError
from reno_ros.nodes.commands import stamp_at
from reno_ros.nodes.subscriptions import LATCHED

if TYPE_CHECKING:
    from reno_ros.control.arm.law import ArmLaw

STOPPED = "stopped"


class ArmTopics:
    """`current` returns the node's supervisor, or raises. `refusal` is of the last request."""

    def __init__(self, node: Node, current: Callable[[], Supervisor]) -> None:
        from reno_ros.control.arm.law import compile_arm_law  # Pinocchio is an extra.

        compile_arm_law()
        self._node, self._current, self._shown, self.refusal = node, current, "", ""
        self._stages = node.create_publisher(DiagnosticArray, "~/stage", LATCHED)
        self._subscriptions = [
            node.create_subscription(Path, "~/path", self._on_path, 10),
            node.create_subscription(Float64, "~/force", self._on_force, 10),
        ]

    def show(self, supervisor: Supervisor) -> None:
        """Publish the stage if it has changed, stamped as the sample at which it did."""
        is_driving = supervisor.phase in (Phase.EXCITING, Phase.TRACKING)
        stage = cast("ArmLaw", supervisor.law).stage.value if is_driving else STOPPED
        if stage != self._shown:
            self._shown, message = stage, DiagnosticArray(status=[DiagnosticStatus(name=stage)])
            message.header.stamp = stamp_at(max(supervisor.history.time, 0.0))
            self._stages.publish(message)

    def require_holding(self) -> None:
        """Raise if the arm is busy with something that a joint reference must not disturb."""
        if self._shown not in ("holding", STOPPED):
            raise RenoError(f"the arm is {self._shown}")

    def close(self) -> None:
        """Withdraw the topics."""
        self._node.destroy_publisher(self._stages)
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_path(self, path: Path) -> None:
        def follow(supervisor: Supervisor) -> None:
            if supervisor.phase is not Phase.TRACKING:
                raise RenoError("the controller is not enabled")
            places = (each.pose.position for each in path.poses)
            law = cast("ArmLaw", supervisor.law)
            law.follow_path([(p.x, p.y, p.z) for p in places], path.header.frame_id)

        self._attempt("path", follow)

    def _on_force(self, force: Float64) -> None:
        self._attempt("force", lambda own: cast("ArmLaw", own.law).press_with(force.data))

    def _attempt(self, name: str, request: Callable[[Supervisor], None]) -> None:
        try:
            request(self._current())
            self.refusal = ""
        except RenoError as error:
            self.refusal = f"the last {name} was refused: {error}"
