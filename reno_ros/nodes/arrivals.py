"""When a message was sent and when it arrived, on any distro and middleware."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.utilities import get_rmw_implementation_identifier

from reno_ros.nodes.rclpy_internals import PASSES_INFO, Info

_NO_TIMES = {"source_timestamp": 0, "received_timestamp": 0}
# A wait that took longer than this, in nanoseconds, began with every queue empty.
_BLOCKED = 200_000


class TimedCallback:
    """Wraps `callback(message, info)` for a user's executor. With no info, the times are 0."""

    def __init__(self, callback: Callable[[Any, Info], object]) -> None:
        self._callback = callback

    def __call__(self, message: Any, info: Info) -> None:
        self._callback(message, info)

    if not PASSES_INFO:
        __call__.__defaults__ = (_NO_TIMES,)


class ArrivalClock:
    """Cyclone DDS keeps no time of arrival, so a wait in the queue would count for nothing.

    The sender's time stands in. Its clock may be off, but the message cannot have come before the
    queues were last empty, nor after now.
    """

    def __init__(self) -> None:
        self._is_kept = "cyclonedds" not in get_rmw_implementation_identifier()
        self._emptied = time.time_ns()

    def waited(self, since: int) -> None:
        """Note that a wait for messages, which began at this time, has just ended."""
        if (now := time.time_ns()) - since > _BLOCKED:
            self._emptied = now

    def arrival(self, sent: int, received: int) -> int:
        """Return the time of arrival, given the middleware's two times. All are in nanoseconds."""
        if received and self._is_kept:
            return received
        return min(max(sent, self._emptied), time.time_ns())
