"""Gives a controller the identifier's live model and mode."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node

from reno_interfaces import msg
from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.nodes.arrivals import TimedCallback
from reno_ros.nodes.freshness import Freshness
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.model.tracker import ModeStatus

DEFAULT_MAX_AGE = 0.1


class LiveModel(NamedTuple):
    """`mode` and `contact` are of a sample that is `age` seconds old.

    `doubt` says why they must not be acted on, and is empty if they may. `state` is the model's
    whole state at that sample, for `rollout`. It is empty unless this model answered it.
    """

    model: SwitchedModel | None
    mode: int
    contact: int
    age: float
    doubt: str
    state: Floats

    @property
    def valid(self) -> bool:
        """Whether the answer is fresh, and from this model, which explains the sample."""
        return not self.doubt


class ModelClient:
    """Follows the node `identifier` while `node` spins. `on_model` hears of each new model.

    `last_valid` is when the newest validly answered sample was taken, by `time.monotonic`.
    """

    def __init__(
        self,
        node: Node,
        identifier: str = "identifier",
        max_age: float = DEFAULT_MAX_AGE,
        on_model: Callable[[SwitchedModel | None], None] = lambda model: None,
    ) -> None:
        self._node, self._max_age, self._on_model = node, max_age, on_model
        self._model: SwitchedModel | None = None
        self._json = ""
        self._answer, self._freshness, self._revision = msg.Mode(), Freshness(), 0
        self._sampled = self.last_valid = -math.inf
        self._subscriptions = [
            node.create_subscription(
                msg.SwitchedModel, f"{identifier}/model", self._take_model, LATCHED
            ),
            node.create_subscription(
                msg.Mode, f"{identifier}/mode", TimedCallback(self._take_answer), 1
            ),
        ]

    def now(self) -> LiveModel:
        """Return the newest model and answer, without waiting."""
        answer, age = self._answer, time.monotonic() - self._sampled
        state = np.array(answer.state if answer.revision == self._revision else ())
        return LiveModel(self._model, answer.mode, answer.contact, age, self._doubt(age), state)

    def close(self) -> None:
        """Unsubscribe."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def _doubt(self, age: float) -> str:
        if self._model is None:
            return "there is no model"
        if age > self._max_age:
            return f"the identifier has answered no sample of the last {self._max_age:g} s"
        if not self._answer.valid:
            return f"the answer's status is {ModeStatus(self._answer.status).name}"
        return "" if self._answer.revision == self._revision else "the model is just changing"

    def _take_model(self, message: msg.SwitchedModel) -> None:
        if self._model and message.pose and message.json == self._json:
            self._model = self._model.at(message.pose)
            return
        self._json = message.json
        try:
            self._model = SwitchedModel.from_json(message.json) if message.json else None
            if self._model and message.pose:
                self._model = self._model.at(message.pose)
        except RenoError as error:
            self._model = None
            self._node.get_logger().error(f"the identifier's model is unreadable: {error}")
        self._revision = message.revision
        self._on_model(self._model)

    def _take_answer(self, answer: msg.Mode, info: dict[str, Any]) -> None:
        age = self._freshness.of(answer, info, self._node.get_clock().now().nanoseconds * 1e-9)
        self._answer, self._sampled = answer, time.monotonic() - age
        if answer.valid and answer.revision == self._revision:
            self.last_valid = self._sampled
