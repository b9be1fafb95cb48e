"""Checks the commands' layout against that of the ros2_control controller that takes them.

A forward controller applies `data[i]` to its own i-th joint, and the message has no names.
"""

import time
from dataclasses import dataclass, field
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from reno_ros.nodes.commands import CommandFormat

# Each is asked for alone, since a node that lacks one of several answers with none.
_PARAMETERS = ("joints", "interface_name")
# A subscriber that does not own the topic is taken for a mere listener after this many seconds.
_PATIENCE = 2.0


@dataclass
class _Subscriber:
    name: str
    client: Any
    since: float
    futures: list[Any] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)
    interface: str = ""


class TargetCheck:
    """Call `refresh` now and then. `order` puts a command in the order that its target has."""

    def __init__(self, node: Node, publisher: Any, form: CommandFormat) -> None:
        self._node, self._publisher, self._form = node, publisher, form
        self._subscribers: dict[bytes, _Subscriber] = {}
        self.order = list(range(len(form.joints)))
        self.fault = ""

    @property
    def doubt(self) -> str:
        """Why no command may be sent yet, if so."""
        owner, now = self._publisher.topic_name.rpartition("/")[0], time.monotonic()
        for each in self._subscribers.values():
            if each.client and (each.name == owner or now - each.since < _PATIENCE):
                return self.fault or f"{each.name} has not yet said which joints it commands"
        return self.fault

    def refresh(self, is_hurried: bool = False) -> None:
        """In a hurry, look at the graph only if the number of subscribers has changed."""
        if self._form.command_type == "JointState":
            return
        if not is_hurried or self._publisher.get_subscription_count() != len(self._subscribers):
            self._look()
        for each in self._subscribers.values():
            if each.client:
                self._ask(each)
        self.fault = next(filter(None, map(self._judge, self._subscribers.values())), "")

    def close(self) -> None:
        """Stop asking."""
        for each in self._subscribers.values():
            self._hang_up(each)

    def _look(self) -> None:
        known, self._subscribers = self._subscribers, {}
        for found in self._node.get_subscriptions_info_by_topic(self._publisher.topic_name):
            key, name = (
                bytes(found.endpoint_gid),
                f"{found.node_namespace.rstrip('/')}/{found.node_name}",
            )
            if key in known:
                self._subscribers[key] = known.pop(key)
            elif not name.startswith("/"):  # Discovery has not named its node yet.
                continue
            else:
                client = self._node.create_client(GetParameters, f"{name}/get_parameters")
                self._subscribers[key] = _Subscriber(name, client, time.monotonic())
        for gone in known.values():
            self._hang_up(gone)
        self.order = list(range(len(self.order)))

    def _ask(self, each: _Subscriber) -> None:
        if not each.futures and each.client.service_is_ready():
            requests = (GetParameters.Request(names=[name]) for name in _PARAMETERS)
            each.futures = [each.client.call_async(request) for request in requests]
        elif each.futures and all(future.done() for future in each.futures):
            joints, interface = (future.result().values for future in each.futures)
            each.joints = list(joints[0].string_array_value) if joints else []
            each.interface = interface[0].string_value if interface else ""
            self._hang_up(each)

    def _judge(self, each: _Subscriber) -> str:
        ours, interface = list(self._form.joints), self._form.command_interface
        is_same_set = sorted(each.joints) == sorted(ours)
        if each.interface not in ("", interface):
            return (
                f"{each.name} takes {each.interface} commands, but command_interface is {interface}"
            )
        if each.joints in ([], ours) or (
            is_same_set and self._form.command_type == "JointTrajectory"
        ):
            return ""
        if is_same_set:
            # It may have come while the robot was driven, and must get the safe command aright.
            self.order = [ours.index(joint) for joint in each.joints]
        return (
            f"{each.name} has the joints {', '.join(each.joints)}, but joints is {', '.join(ours)}"
        )

    def _hang_up(self, each: _Subscriber) -> None:
        if each.client:
            self._node.destroy_client(each.client)
        each.client = None
