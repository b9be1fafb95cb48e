"""The `serial_bridge` node: a device's states go up to `joint_states`, and commands come down."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

from sensor_msgs.msg import JointState

from reno_ros.errors import RenoError
from reno_ros.link.frames import MAX_VALUES
from reno_ros.link.port import Port
from reno_ros.link.session import CSV_TICKS, BinarySession, CsvSession, StateSample, Terms
from reno_ros.nodes import commands
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.running import run
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.settings import setting
from reno_ros.signals.messages import stamp_of

_FIELDS = ("position", "velocity", "effort")


@dataclass(frozen=True)
class SerialBridgeSettings(NodeSettings):
    """The serial bridge's parameters."""

    port: str = setting("", "A device such as /dev/ttyACM0, or a pyserial URL.")
    baud: int = setting(115200, "Bits a second.", low=50, high=100_000_000)
    protocol: str = setting("binary", "Frames, or lines of text.", choices=("binary", "csv"))
    csv_time: str = setting(
        "none", "The device's time in a line's first column, if any.", choices=tuple(CSV_TICKS)
    )
    stamps: str = setting(
        "host",
        "Map the device's time to ROS time, or keep it, as a simulator in lockstep needs.",
        choices=("host", "device"),
    )
    joints: tuple[str, ...] = setting((), "The joints of a state, in the device's order.")
    fields: tuple[str, ...] = setting(
        _FIELDS, "A state has the first field of every joint, then the next.", choices=_FIELDS
    )
    motors: tuple[str, ...] = setting((), "The joints of a command, in order. Empty is all.")
    command_timeout: float = setting(
        0.1, "The seconds that a command lasts, from the state that it answers.", low=1e-3, high=60
    )


class SerialBridgeNode(ManagedNode[SerialBridgeSettings]):
    """States are published from the port's own thread, as soon as they arrive."""

    def __init__(self) -> None:
        super().__init__("serial_bridge", SerialBridgeSettings)
        self._port: Port | None = None
        self._states = self.create_publisher(JointState, "joint_states", QUEUE_DEPTH)
        self.create_subscription(JointState, commands.TOPIC, self._on_command, commands.NEWEST_ONLY)

    def configure(self) -> None:
        settings = self.settings
        for name in ("port", "joints", "fields"):
            if not getattr(settings, name):
                raise RenoError(f"{name} is empty")
        for name in ("joints", "fields", "motors"):
            if len(set(names := getattr(settings, name))) < len(names):
                raise RenoError(f"{name} has an entry twice")
        width = len(settings.joints) * len(settings.fields)
        if max(width, len(settings.motors)) > MAX_VALUES:
            raise RenoError(f"a state or a command may have at most {MAX_VALUES} values")
        terms = Terms(width, settings.command_timeout, settings.stamps == "device")
        session: Any = partial(BinarySession, terms)
        if settings.protocol == "csv":
            session = partial(CsvSession, terms, time_unit=settings.csv_time)
        self._refused, self._refusal, self._reported = 0, "", Counter[str]()
        self._port = Port(settings.port, settings.baud, session, self._on_state, self._now)

    def cleanup(self) -> None:
        if self._port:
            self._port.close()
        self._port = None

    def health(self) -> Health:
        assert self._port is not None
        counts = self._port.counts
        health = Health("connected", {**counts, "commands refused": self._refused})
        health.errors += filter(None, [self._port.fault])
        recent, self._reported = counts - self._reported, counts
        if recent["lost frames"] or recent["damaged frames"]:
            health.warnings.append("frames are being lost or damaged")
        if self._refusal:
            health.warnings.append(f"a command was not sent: {self._refusal}")
        self._refusal = ""
        return health

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def _on_state(self, state: StateSample) -> None:
        if not self.is_active:
            return
        message, count = JointState(name=self.settings.joints), len(self.settings.joints)
        message.header.stamp = commands.stamp_at(state.stamp)
        for index, field in enumerate(self.settings.fields):
            setattr(message, field, state.values[index * count : (index + 1) * count])
        self._states.publish(message)

    def _on_command(self, command: JointState, info: dict[str, Any]) -> None:
        if not (self.is_active and self._port):
            return
        waited = time.time() - (info["received_timestamp"] * 1e-9 or time.time())
        try:
            efforts = commands.efforts_of(command, self.settings.motors or self.settings.joints)
            # One with no stamp answers the newest state, so its own age must be judged here.
            if waited > self.settings.command_timeout:
                raise RenoError("it waited for longer than command_timeout")
            self._port.send(stamp_of(command), efforts)
        except RenoError as error:
            self._refused, self._refusal = self._refused + 1, str(error)


def main() -> None:
    """Run the node."""
    run(SerialBridgeNode)


if __name__ == "__main__":
    main()
