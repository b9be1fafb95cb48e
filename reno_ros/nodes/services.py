"""Services that answer with `success` and `message`."""

from collections.abc import Callable
from typing import Any

from reno_ros.errors import RenoError
from reno_ros.nodes.managed import ManagedNode


def serve(node: ManagedNode[Any], kind: Any, name: str, handle: Callable[[Any], str]) -> None:
    """Offer `~/name`. `handle` returns the message, or raises a `RenoError` to refuse."""

    def respond(request: Any, response: Any) -> Any:
        try:
            node.require_active()
            response.message, response.success = handle(request), True
        except RenoError as error:
            response.message, response.success = str(error), False
        return response

    node.create_service(kind, f"~/{name}", respond)
