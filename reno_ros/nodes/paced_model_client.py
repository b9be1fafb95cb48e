"""Reads a model with a URDF in parts, each of which fits between two commands."""

from collections.abc import Callable, Iterator

from rclpy.node import Node

from reno_interfaces import msg
from reno_ros.errors import RenoError
from reno_ros.nodes.model_client import ModelClient
from reno_ros.switched.model import file
from reno_ros.switched.model.switched_model import SwitchedModel

# A part may run into the next period. Two more calls go by, so that such delays do not add up.
_PAUSE = (None,) * 3


class PacedModelClient(ModelClient):
    """Call `advance` when there is time to spare. The model's matrices do not follow the pose."""

    def __init__(
        self, node: Node, identifier: str, on_model: Callable[[SwitchedModel | None], None]
    ) -> None:
        super().__init__(node, identifier, on_model=on_model)
        self._parts: Iterator[None] = iter(())

    def advance(self) -> None:
        """Do the next part of reading the newest model, if there is one."""
        next(self._parts, None)

    def _take_model(self, message: msg.SwitchedModel) -> None:
        if message.json != self._json:
            self._json, self._parts = message.json, self._read(message.json)
        self._revision = message.revision

    def _read(self, text: str) -> Iterator[None]:
        model = None
        try:
            if text:
                content = file.parse_json(text)
                yield from _PAUSE
                model = file.build_model(SwitchedModel, content, "the text")
                yield from _PAUSE
        except RenoError as error:
            self._node.get_logger().error(f"the identifier's model is unreadable: {error}")
        self._model = model
        self._on_model(model)
