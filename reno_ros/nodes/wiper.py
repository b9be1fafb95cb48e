"""The `wiper` node: has the controller calibrate an arm, and wipe a figure of eight with it."""

from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_srvs.srv import SetBool, Trigger

from reno_ros.control.arm.path import figure_of_eight
from reno_ros.errors import RenoError
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.running import run
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.settings import setting

_POLL_PERIOD = 0.2


@dataclass(frozen=True)
class WiperSettings(NodeSettings):
    """The wiper node's parameters."""

    centre: tuple[float, ...] = setting(
        (), "The middle of the eight, a little above the surface, in the root link's frame."
    )
    width: float = setting(0.24, "The eight's width, in m.", low=0, high=2)
    laps: int = setting(1, "The times round the eight in one wipe.", low=1, high=20)
    wipes: int = setting(0, "How many wipes. 0 is no end of them.", low=0)


class WiperNode(ManagedNode[WiperSettings]):
    """Has `~/excite` and `~/enable` succeed once each, so it never restarts an arm that stopped."""

    def __init__(self) -> None:
        super().__init__("wiper", WiperSettings)
        self._calls = [
            (self.create_client(Trigger, "controller/excite"), Trigger.Request()),
            (self.create_client(SetBool, "controller/enable"), SetBool.Request(data=True)),
        ]
        self._reply: Any = None
        self._status, self._stage = DiagnosticStatus(name="idle"), ""
        self._waiting, self._sent, self._is_due = "the controller", 0, True
        self._paths = self.create_publisher(Path, "controller/path", 10)
        self.create_subscription(DiagnosticArray, "controller/status", self._on_status, LATCHED)
        self.create_subscription(DiagnosticArray, "controller/stage", self._on_stage, LATCHED)
        self.create_steady_timer(_POLL_PERIOD, self._poll)

    def configure(self) -> None:
        settings, self._path = self.settings, Path()
        if len(settings.centre) != 3:
            raise RenoError("centre must be x, y and z")
        for point in figure_of_eight(settings.centre, settings.width, settings.laps).tolist():
            self._path.poses.append(pose := PoseStamped())
            pose.pose.position.x, pose.pose.position.y, pose.pose.position.z = point

    def health(self) -> Health:
        if self._calls:
            return Health(f"waiting: {self._waiting}")
        return Health(f"{self._sent} wipe(s) sent")

    def _on_status(self, message: DiagnosticArray) -> None:
        self._status = message.status[0]

    def _on_stage(self, message: DiagnosticArray) -> None:
        self._stage = message.status[0].name
        self._is_due |= self._stage != "holding"

    def _poll(self) -> None:
        if not self.is_active or self._status.level == DiagnosticStatus.ERROR:
            return
        if self._reply:
            if self._reply.done():
                reply, self._reply = self._reply.result(), None
                self._calls, self._waiting = self._calls[reply.success :], reply.message
        elif self._calls:
            client, request = self._calls[0]
            is_turn = self._status.name == ("idle" if len(self._calls) > 1 else "safe")
            if is_turn and client.service_is_ready():
                self._reply = client.call_async(request)
        elif self._stage == "holding" and self._is_due and self._paths.get_subscription_count():
            self._send()

    def _send(self) -> None:
        if self._sent < self.settings.wipes or not self.settings.wipes:
            self._paths.publish(self._path)
            self._sent, self._is_due = self._sent + 1, False


def main() -> None:
    """Run the node."""
    run(WiperNode)


if __name__ == "__main__":
    main()
