"""A node's process, from start to a clean exit."""

import os
import signal
from collections.abc import Callable
from types import FrameType
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from threadpoolctl import threadpool_limits

from reno_ros.nodes.managed import ManagedNode
from reno_ros.nodes.rclpy_internals import ARGUMENT_ERRORS
from reno_ros.nodes.stream_executor import StreamExecutor


def run(make_node: Callable[[], ManagedNode[Any]]) -> None:
    """Run a node until SIGINT or SIGTERM. The callback under way finishes first."""
    stopping = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal stopping
        stopping = True

    # rclpy's own handlers close the context in the middle of a callback. Without them, a
    # signal is seen when the executor next wakes, which the diagnostics timer bounds.
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    # Idle BLAS threads spin, and take cores from the controller.
    threadpool_limits(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For a copy that loads later, as scipy's does.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except ARGUMENT_ERRORS as error:
        raise SystemExit(f"bad ROS arguments: {error}") from None
    node = make_node()
    executor = StreamExecutor()
    executor.add_node(node)
    try:
        node.start()
        while not stopping:
            executor.spin_once()
    finally:
        node.release()
        executor.shutdown()
        node.destroy_node()
        rclpy.try_shutdown()
