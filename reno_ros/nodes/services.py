"""Services that answer with `success` and `message`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reno_ros.errors import RenoError
from reno_ros.nodes.managed import ManagedNode
from reno_ros.nodes.stream_executor import Send, create_deferred_service

# Returns the response's message, or raises a `RenoError` to refuse.
Handler = Callable[[Any], str]


def serve(node: ManagedNode[Any], kind: Any, name: str, handle: Handler) -> None:
    """Offer `~/name`."""
    node.create_service(kind, f"~/{name}", lambda *call: _respond(node, handle, *call))


def serve_aside(node: ManagedNode[Any], kind: Any, name: str, handle: Handler) -> None:
    """Offer `~/name`, one call at a time, on a thread: the node's other work goes on meanwhile."""
    thread = ThreadPoolExecutor(1)

    def work(request: Any, send: Send, received: int) -> None:
        response = kind.Response()
        try:
            _respond(node, handle, request, response)
        except Exception as error:  # The thread would swallow it without a word.
            response.message = f"the call failed: {error!r:.200}"
        send(response)

    create_deferred_service(node, kind, f"~/{name}", lambda *call: thread.submit(work, *call))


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
