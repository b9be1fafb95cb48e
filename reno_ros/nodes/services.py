"""Services that answer with `success` and `message`."""

import os
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future

from reno_ros.errors import RenoError
from reno_ros.nodes.managed import ManagedNode

# Returns the response's message, or raises a `RenoError` to refuse.
Handler = Callable[[Any], str]


def serve(node: ManagedNode[Any], kind: Any, name: str, handle: Handler) -> None:
    """Offer `~/name`."""
    node.create_service(kind, f"~/{name}", lambda *call: _respond(node, handle, *call))


def serve_aside(node: ManagedNode[Any], kind: Any, name: str, handle: Handler) -> None:
    """Offer `~/name`, one call at a time, on a thread: the node's other work goes on meanwhile."""

    async def respond(request: Any, response: Any) -> Any:
        done = Future(executor=node.executor)

        def work() -> None:
            try:
                _respond(node, handle, request, response)
            finally:
                done.set_result(None)
                node.executor.wake()

        Thread(target=work).start()
        await done
        return response

    node.create_service(kind, f"~/{name}", respond, callback_group=MutuallyExclusiveCallbackGroup())


def model_folder(node: ManagedNode[Any], chosen: str) -> Path:
    """Return the one folder that a node's services may use: anyone on the graph can call them."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros")
    return Path(chosen or home / "reno" / node.get_fully_qualified_name().lstrip("/")).expanduser()


def _respond(node: ManagedNode[Any], handle: Handler, request: Any, response: Any) -> Any:
    try:
        node.require_active()
        response.message, response.success = handle(request), True
    except RenoError as error:
        response.message, response.success = str(error), False
    return response
