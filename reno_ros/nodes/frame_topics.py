"""The newest message of each topic that feeds a surrogate, and when they make a whole frame."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import Image

from reno_ros.errors import RenoError
from reno_ros.nodes.subscriptions import matching_qos, message_type
from reno_ros.signals.channels import select, topic_prefixes
from reno_ros.signals.messages import Getter, field_getters, stamp_of

# A stream that has had the leader's very stamp within this time shares its trigger, and is awaited.
PAIRING_SECONDS = 3.0


class SilentTopic(RenoError):
    """A topic's newest message is too old to use."""


class HeldTopic:
    """Keeps a topic's newest message. The type and the QoS follow its publishers."""

    def __init__(self, node: Node, name: str, heard: Callable[["HeldTopic"], None]) -> None:
        self.name, self._node, self._heard = name, node, heard
        self.message: Any = None
        self.kind: Any = None
        self.arrival, self.number, self.is_latched = 0.0, 0, False
        self._subscription: Any = None
        self._topic, self._qos = "", None
        self._topics = dict(self._candidates())
        if not self._topics:
            raise RenoError(f"{name!r} is not a topic's name")

    def refresh(self) -> str:
        """Subscribe, if the topic is new or has changed. Return what is wrong, if anything is."""
        for topic in self._topics:
            if publishers := self._node.get_publishers_info_by_topic(topic):
                break
        else:
            return "" if self.is_latched else f"nothing publishes {self.name}"
        type_name = publishers[0].topic_type
        if not (kind := message_type(type_name)):
            return f"{topic} has the type {type_name}, whose package is not sourced"
        if not self._accepts(kind):
            return f"{topic} is a {type_name}, and not an Image or an OccupancyGrid"
        qos = matching_qos([each.qos_profile for each in publishers], is_held=True)
        qos.depth = 1  # So a frame that waits is displaced by a newer one.
        if not self._subscription or (self._topic, self.kind, self._qos) != (topic, kind, qos):
            self.close()
            self._topic, self._qos = topic, qos
            self.kind, self.is_latched = kind, qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
            self._subscription = self._node.create_subscription(kind, topic, self._take, qos)
        return "" if self.message else f"no message has come on {topic}"

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self.message = None

    def _names(self) -> list[str]:
        return [self.name]

    def _candidates(self) -> list[tuple[str, str]]:
        """List the topics that the name may stand for, each with the rest of the name."""
        found = []
        for name in self._names():
            try:
                validate_topic_name(name)
                found.append((self._node.resolve_topic_name(name), self.name[len(name) :]))
            except (InvalidTopicNameException, RuntimeError):
                continue
        return found

    def _accepts(self, kind: type) -> bool:
        return kind in (Image, OccupancyGrid)

    def _take(self, message: Any, info: dict[str, Any]) -> None:
        self.message, self.arrival = message, _arrival(info)
        self.number = info.get("publication_sequence_number") or 0
        self._heard(self)


class HeldNumber(HeldTopic):
    """One number of a topic, named as a channel is. A topic that has only one needs no field."""

    _getter: Getter | None = None

    @property
    def value(self) -> float:
        """The newest value."""
        if self._getter is None:
            getters, field = field_getters(self.message), self._topics[self._topic]
            found = select([field or ("/data" if "/data" in getters else "*")], getters)
            if len(found) > 1:
                raise RenoError(f"{self.name} holds {', '.join(found):.200}: name one of them")
            self._getter = getters[found[0]]
        value = self._getter(self.message)
        return math.nan if value is None else float(value)

    def close(self) -> None:
        super().close()
        self._getter = None

    def _names(self) -> list[str]:
        return [self.name, *topic_prefixes(self.name)]

    def _accepts(self, kind: type) -> bool:
        return True

    def _take(self, message: Any, info: dict[str, Any]) -> None:
        if not (self._getter and self._getter(message) is None):  # It is about other joints.
            super()._take(message, info)


class FrameTopics:
    """Calls `answer` for each message of the first topic, once the others have what it needs.

    A latched first topic, such as a map, is answered again whenever another topic changes.
    """

    def __init__(
        self, node: Node, fields: Sequence[str], numbers: Sequence[str], answer: Callable[[], None]
    ) -> None:
        self.fields = [HeldTopic(node, name, self._heard) for name in fields]
        self.numbers = {name: HeldNumber(node, name, self._heard) for name in numbers}
        self.leader, self._all = self.fields[0], [*self.fields, *self.numbers.values()]
        self._answer, self._is_due = answer, False
        self._paired_until: dict[HeldTopic, float] = {}

    def refresh(self) -> list[str]:
        """Look at the graph, and list what is wrong."""
        return [problem for topic in self._all if (problem := topic.refresh())]

    def close(self) -> None:
        """Unsubscribe, until the next `refresh`."""
        for topic in self._all:
            topic.close()

    def require_fresh(self, max_age: float) -> None:
        """Raise if a topic that is not latched has fallen silent."""
        for topic in self._all:
            if max_age and not topic.is_latched and time.time() - topic.arrival > max_age:
                raise SilentTopic(f"{topic.name} has been silent for over {max_age:g} s (max_age)")

    def _heard(self, topic: HeldTopic) -> None:
        self._is_due |= topic is self.leader or self.leader.is_latched
        if not self._is_due or any(each.message is None for each in self._all):
            return
        stamp = stamp_of(self.leader.message) if self.fields[1:] else None
        for other in self.fields[1:]:
            if stamp and stamp_of(other.message) == stamp and not other.is_latched:
                self._paired_until[other] = time.monotonic() + PAIRING_SECONDS
            elif time.monotonic() < self._paired_until.get(other, 0):
                return
        self._is_due = False
        self._answer()


def _arrival(info: dict[str, Any]) -> float:
    return info.get("received_timestamp", 0) / 1e9 or time.time()
