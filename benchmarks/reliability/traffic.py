"""The soak's robot and surrogate client, which note when and how each message is answered."""

import time
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import JointState

from benchmarks.interfaces.arm import arm
from benchmarks.interfaces.library import batch
from benchmarks.interfaces.nodes import joint_states
from reno_interfaces.msg import Mode, SurrogateAnswer, SurrogateRequest
from reno_ros.nodes.fields import field_message
from reno_ros.signals.messages import stamp_of

RATE, REQUEST_RATE = 1000, 20
# The identifier's default max_age, and the requests' deadline.
MAX_AGE = 0.1
# From a node's verdict until the middleware stamps its message.
PUBLISHING = 1e-3


class Ledger:
    """One entry a message. An age runs from its stamp to when the node published its answer."""

    def __init__(self, most: int) -> None:
        self.sent = 0
        self.ages, self.statuses = np.full(most, np.nan), np.full(most, -1)
        self.excused = np.zeros(most, bool)

    def note(self, index: int, answer: Any, info: dict[str, Any], status: int) -> None:
        self.ages[index] = info["source_timestamp"] * 1e-9 - stamp_of(answer)
        self.statuses[index] = status

    def __str__(self) -> str:
        ages, valid = self.ages[: self.sent], self.statuses[: self.sent] == 0
        lost, excused = np.isnan(ages), self.excused[: self.sent]
        stale = (ages[valid] > MAX_AGE + PUBLISHING).sum()
        median, high = 1e3 * np.percentile(ages[valid], [50, 99])
        return (
            f"{self.sent:,} sent, {(lost & ~excused).sum()} lost outside a fault and "
            f"{(lost & excused).sum():,} in one. {valid.sum():,} valid, of which "
            f"{stale} were stale. Their age: median {median:.2f} ms, "
            f"99% {high:.1f} ms, worst {1e3 * ages[valid].max():.1f} ms"
        )


class Robot:
    """Publishes on time, or if `is_held`, saves its messages up."""

    def __init__(self, node: Node, seconds: float) -> None:
        run = arm(round(seconds * RATE), joints=2, seed=8, rate=RATE)
        self.ledger, self.is_held = Ledger(len(run)), False
        start = time.time_ns()
        self._messages, self._first = joint_states(run, start), start * 1e-9 + run.times[0]
        self._publisher = node.create_publisher(JointState, "joint_states", 1000)
        node.create_subscription(Mode, "identifier/mode", self._on_answer, 10_000)
        node.create_timer(1 / RATE, self._publish)

    def _publish(self) -> None:
        due = 0 if self.is_held else (time.time() - self._first) * RATE
        while self.ledger.sent <= due - self.is_held:
            self._publisher.publish(next(self._messages))
            self.ledger.sent += 1

    def _on_answer(self, answer: Mode, info: dict[str, Any]) -> None:
        row = round((stamp_of(answer) - self._first) * RATE)
        self.ledger.note(row, answer, info, answer.status)


class Planner:
    """Asks the surrogate at a steady rate."""

    def __init__(self, node: Node, seconds: float) -> None:
        self.ledger = Ledger(round(2 * seconds * REQUEST_RATE))
        self._one = batch("burgers", 1)
        self._publisher = node.create_publisher(SurrogateRequest, "surrogate/request", 100)
        node.create_subscription(SurrogateAnswer, "surrogate/answer", self._on_answer, 1000)
        self.timer = node.create_timer(1 / REQUEST_RATE, self.ask)

    def ask(self, samples: int = 1) -> None:
        field, now = field_message(self._one.repeat(samples, axis=0)), time.time_ns()
        request = SurrogateRequest(model="burgers", input=field, id=self.ledger.sent)
        request.header.stamp, request.deadline = (
            Time(sec=moment // 10**9, nanosec=moment % 10**9)
            for moment in (now, now + round(1e9 * MAX_AGE))
        )
        self._publisher.publish(request)
        self.ledger.sent += 1

    def _on_answer(self, answer: SurrogateAnswer, info: dict[str, Any]) -> None:
        self.ledger.note(answer.id, answer, info, max(answer.status))
