"""Listens to running identifiers, for `reno watch`. It publishes nothing."""

import math
import os
import time
from collections import Counter, deque
from collections.abc import Generator
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from reno_interfaces import msg
from reno_ros.nodes.managed import DIAGNOSTICS_PERIOD
from reno_ros.nodes.stream_executor import StreamExecutor
from reno_ros.nodes.subscriptions import LATCHED, QUEUE_DEPTH

# Shares are of the answers of this many seconds, and an answer that is older is not shown.
RECENT = 2.0
_REFRESH = 0.2
# Best effort, so that a slow terminal never holds the identifier up.
_ALL = QoSProfile(depth=QUEUE_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_DOUBTS = {
    msg.Mode.NO_MODEL: "there is no model yet",
    msg.Mode.NO_HISTORY: "the stream has only just begun",
    msg.Mode.UNEXPLAINED: "the model does not explain the motion",
    msg.Mode.STALE: "the sample is stale",
    msg.Mode.BAD_SAMPLE: "a value is missing",
}


class IdentifierWatcher:
    """What has been heard of the identifier node with this full `name`."""

    def __init__(self, node: Node, name: str) -> None:
        self.name, self._answers = name, deque[tuple[float, Any]]()
        self._model, self._contacts = msg.SwitchedModel(), msg.Contacts()
        self._status, self._heard = DiagnosticStatus(), -math.inf
        self._first_heard = math.inf
        for kind, topic, take, qos in (
            (msg.Mode, f"{name}/mode", lambda m: self._answers.append((time.monotonic(), m)), _ALL),
            (msg.SwitchedModel, f"{name}/model", lambda m: setattr(self, "_model", m), LATCHED),
            (msg.Contacts, f"{name}/contacts", lambda m: setattr(self, "_contacts", m), _NEWEST),
            (DiagnosticArray, "/diagnostics", self._on_diagnostics, _ALL),
        ):
            node.create_subscription(kind, topic, take, qos)

    def view(self) -> dict[str, Any]:
        """Describe it now. `contact` is None, and `tips` empty, unless the last answer is valid."""
        now, model = time.monotonic(), self._model
        while self._answers and self._answers[0][0] < now - RECENT:
            self._answers.popleft()
        answers = [answer for _, answer in self._answers]
        last = answers[-1] if answers and answers[-1].valid else None
        seconds = self._answers[-1][0] - self._answers[0][0] if answers else 0.0
        seen = Counter(answer.contact for answer in answers if answer.valid)
        doubts = Counter(_DOUBTS[answer.status] for answer in answers if not answer.valid)
        names = {mode.contact: mode.contact_name for mode in model.modes if mode.active}
        is_heard = now - self._heard < 3 * DIAGNOSTICS_PERIOD
        return {
            "node": self.name,
            "is_whole": now - self._first_heard > RECENT,
            "status": self._status.message if is_heard else "",
            "is_well": is_heard and self._status.level == DiagnosticStatus.OK,
            "rate": (len(answers) - 1) / seconds if seconds else 0.0,
            "contact": last.contact if last else None,
            "probability": last.probability if last else None,
            "contact_states": [
                {"contact": number, "name": name, "share": seen[number] / max(len(answers), 1)}
                for number, name in sorted(names.items())
            ],
            "doubts": {words: count / len(answers) for words, count in doubts.most_common()},
            "tips": [
                {"tip": own.tip, "link": own.link, "force": own.force.tolist()}
                for own in (self._contacts.tips if last and self._contacts.valid else ())
            ],
            "surfaces": len(model.surfaces),
            "revision": model.revision,
            "verdict": model.verdict if model.modes else None,
            "contact_doubt": model.contact_doubt,
            "unfit_reasons": list(model.unfit_reasons),
        }

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == self.name:
                self._status, self._heard = status, time.monotonic()
                self._first_heard = min(self._first_heard, self._heard)


def watch(wanted: str) -> Generator[tuple[list[str], list[dict[str, Any]]], None, None]:
    """Keep yielding the identifiers' names, and the views of those whose names end in `wanted`."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_reno_watch_{os.getpid()}", start_parameter_services=False)
    executor, watchers = StreamExecutor(), dict[str, IdentifierWatcher]()
    executor.add_node(node)
    try:
        while True:
            names = _identifiers(node)
            chosen = [n for n in names if not wanted or n.endswith("/" + wanted.lstrip("/"))]
            for name in set(chosen) - set(watchers):
                watchers[name] = IdentifierWatcher(node, name)
            due = time.monotonic() + _REFRESH
            while (left := due - time.monotonic()) > 0:
                executor.spin_once(left)
            yield names, [watchers[name].view() for name in chosen]
    finally:
        rclpy.try_shutdown()


def _identifiers(node: Node) -> list[str]:
    return sorted(
        topic.removesuffix("/model")
        for topic, kinds in node.get_topic_names_and_types()
        if "reno_interfaces/msg/SwitchedModel" in kinds and node.count_publishers(topic)
    )
