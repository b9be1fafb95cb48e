"""Finds the topics that channel patterns name, and subscribes with a QoS that will connect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from reno_ros.signals.channels import topic_prefixes, topics_of

# Half a second at 2 kHz. A shallow queue loses messages whenever the process is descheduled.
QUEUE_DEPTH = 1000
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Callback = Callable[[Any, dict[str, Any]], None]


@dataclass(frozen=True)
class _Link:
    subscription: Any
    type_name: str
    qos: QoSProfile


class Subscriptions:
    """A topic is known by its name in the patterns, so a model moves between namespaces.

    `callback_for(name)` gives the callback of a message and its middleware information.
    """

    def __init__(
        self,
        node: Node,
        state: Sequence[str],
        input: Sequence[str],
        callback_for: Callable[[str], Callback],
    ) -> None:
        self._node, self._state, self._input = node, state, input
        self._callback_for = callback_for
        self._links: dict[str, _Link] = {}
        self.problems: list[str] = []

    def refresh(self) -> None:
        """Look at the graph, and subscribe to what is new or has changed."""
        graph, problems = dict(self._node.get_topic_names_and_types()), []
        found = {pattern: self._topics(pattern, graph) for pattern in (*self._state, *self._input)}
        streams = {name for pattern in self._state for name in found[pattern]}
        for pattern, topics in found.items():
            if not topics:
                problems.append(f"no topic holds {pattern}")
            for name, topic in topics.items():
                problems += self._connect(name, topic, is_held=name not in streams)
        self.problems = list(dict.fromkeys(problems))

    def want(self, input: Sequence[str]) -> None:
        """Also read the topics of these input patterns."""
        self._input = tuple(dict.fromkeys([*self._input, *input]))

    def shared_topics(self) -> list[str]:
        """Name the publishers of each topic that has more than one."""
        found = []
        for link in self._links.values():
            topic = link.subscription.topic_name
            nodes = sorted(p.node_name for p in self._node.get_publishers_info_by_topic(topic))
            if len(nodes) > 1:
                found.append(f"{topic} has {len(nodes)} publishers: {', '.join(nodes)}")
        return found

    def close(self) -> None:
        """Unsubscribe from everything."""
        while self._links:
            self._node.destroy_subscription(self._links.popitem()[1].subscription)

    def _topics(self, pattern: str, graph: dict[str, list[str]]) -> dict[str, str]:
        for prefix in topic_prefixes(pattern):
            try:
                validate_topic_name(prefix)
                topic = self._node.resolve_topic_name(prefix)
            except (InvalidTopicNameException, RuntimeError):
                continue
            if topic in graph:
                return {"/" + prefix.lstrip("/"): topic}
        root = "" if pattern.startswith("/") else self._node.get_namespace().rstrip("/")
        local = [topic.removeprefix(root) for topic in graph if topic.startswith(root + "/")]
        return {name: root + name for name in topics_of(pattern, local)}

    def _connect(self, name: str, topic: str, is_held: bool) -> list[str]:
        publishers = self._node.get_publishers_info_by_topic(topic)
        types = sorted({publisher.topic_type for publisher in publishers})
        link = self._links.get(name)
        if not publishers:
            return [f"{topic} has no publisher"]
        if len(types) > 1:
            return [f"{topic} is published as more than one type: {', '.join(types)}"]
        qos = matching_qos([publisher.qos_profile for publisher in publishers], is_held)
        if link and (link.type_name, link.qos) == (types[0], qos):
            return []
        if not (kind := message_type(types[0])):
            return [f"{topic} has the type {types[0]}, whose package is not sourced"]
        if link:
            self._node.destroy_subscription(link.subscription)
        subscription = self._node.create_subscription(kind, topic, self._callback_for(name), qos)
        self._links[name] = _Link(subscription, types[0], qos)
        self._node.get_logger().info(
            f"reading {topic} ({types[0]}, {qos.reliability.name.lower()})"
        )
        return []


def message_type(name: str) -> Any:
    """Return the class of a type such as `std_msgs/msg/Float64`, or None if it is not sourced."""
    module, _, kind = name.rpartition("/")
    try:
        return getattr(import_module(module.replace("/", ".")), kind)
    except (ImportError, AttributeError, ValueError):
        return None


def matching_qos(offers: Sequence[QoSProfile], is_held: bool) -> QoSProfile:
    """Ask for no more than every publisher offers, or some would not be heard."""
    qos = QoSProfile(depth=QUEUE_DEPTH)
    if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    # A latched input may have been sent only once. A state's old samples are of no use.
    elif is_held and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos
