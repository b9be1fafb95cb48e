"""An executor for nodes that answer a fast stream."""

import inspect
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.subscription import Subscription

from reno_ros.nodes.arrivals import ArrivalClock, TimedCallback
from reno_ros.nodes.rclpy_internals import WaitSet, take_message, take_request, take_tick

# rclpy's own executor is run at least this often, in seconds, for QoS events and guards.
_OTHERS_PERIOD = 0.25


Send = Callable[[Any], None]


class _Deferred(CallbackGroup):
    """Hides a service from rclpy's own executor."""

    def can_execute(self, entity: Any) -> bool:
        return False


def create_deferred_service(
    node: Node, kind: Any, name: str, take: Callable[[Any, Send, int], object], **options: Any
) -> None:
    """Offer a service whose `take(request, send, received)` may send its response later.

    `received` is the time of its arrival, in nanoseconds.
    Only a `StreamExecutor` serves it.
    """
    node.create_service(kind, name, take, callback_group=_Deferred(), **options)


class StreamExecutor(SingleThreadedExecutor):
    """Calls subscriptions, timers and deferred services directly, and leaves rclpy the rest.

    rclpy builds a new wait set twice for every callback, which costs more than an MPC's solve.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._wait_set, self._arrivals = WaitSet(self.context), ArrivalClock()
        self._wants_info = WeakKeyDictionary[Any, bool]()
        self._others_due = 0.0

    def can_execute(self, entity: Any) -> bool:
        """Keep subscriptions from rclpy's own executor, which on Humble passes no info."""
        return not isinstance(entity, Subscription) and super().can_execute(entity)

    def spin_once(self, timeout_sec: float | None = None) -> None:
        nodes = self.get_nodes()
        subscriptions = [each for node in nodes for each in node.subscriptions]
        timers = [each for node in nodes for each in node.timers]
        clients = [each for node in nodes for each in node.clients]
        services = [each for node in nodes for each in node.services]
        wait_set = self._wait_set
        wait_set.fill(subscriptions, timers, clients, services)
        is_endless = timeout_sec is None or not 0 <= timeout_sec < _OTHERS_PERIOD
        began = time.time_ns()
        wait_set.wait(_OTHERS_PERIOD if is_endless else timeout_sec or 0)
        self._arrivals.waited(began)

        # Messages come before timers, so that a time-out sees what has already arrived.
        for subscription in wait_set.ready("subscription", subscriptions):
            self._deliver(subscription)
        for timer in timers:
            if take_tick(timer):
                timer.callback()
        is_called = bool(wait_set.ready("client", clients))
        for service in wait_set.ready("service", services):
            if isinstance(service.callback_group, _Deferred):
                self._serve(service)
            else:
                is_called = True
        if is_called or time.monotonic() > self._others_due:
            self._others_due = time.monotonic() + _OTHERS_PERIOD
            super().spin_once(timeout_sec=0)

    def _deliver(self, subscription: Any) -> None:
        if not (taken := take_message(subscription)):
            return
        if (wants_info := self._wants_info.get(subscription)) is None:
            wants_info = self._wants_info[subscription] = _takes_two(subscription.callback)
        message, info = taken
        if wants_info:
            times = info["source_timestamp"], info["received_timestamp"]
            info["received_timestamp"] = self._arrivals.arrival(*times)
            subscription.callback(message, info)
        else:
            subscription.callback(message)

    def _serve(self, service: Any) -> None:
        request, header = take_request(service)
        if header is not None:
            received = self._arrivals.arrival(header.source_timestamp, header.received_timestamp)
            service.callback(request, partial(service.send_response, header=header), received)


def _takes_two(callback: Callable[..., object]) -> bool:
    try:
        inspect.signature(callback).bind(None)
    except TypeError:
        return True
    return isinstance(callback, TimedCallback)
