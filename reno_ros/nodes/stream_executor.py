"""An executor for nodes that answer a fast stream."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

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

    `received` is the middleware's time of arrival in nanoseconds, or 0 if it keeps none.
    Only a `StreamExecutor` serves it.
    """
    node.create_service(kind, name, take, callback_group=_Deferred(), **options)


class StreamExecutor(SingleThreadedExecutor):
    """Calls subscriptions, timers and deferred services directly, and leaves rclpy the rest.

    rclpy builds a new wait set twice for every callback, which costs more than an MPC's solve.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._wait_set: Any = None
        self._sizes: tuple[int, ...] = ()
        self._others_due = 0.0

    def spin_once(self, timeout_sec: float | None = None) -> None:
        nodes = self.get_nodes()
        subscriptions = [each for node in nodes for each in node.subscriptions]
        timers = [each for node in nodes for each in node.timers]
        clients = [each for node in nodes for each in node.clients]
        services = [each for node in nodes for each in node.services]
        sizes = len(subscriptions), 0, len(timers), len(clients), len(services), 0
        if sizes != self._sizes:
            self._sizes = sizes
            self._wait_set = rclpy_implementation.WaitSet(*sizes, self.context.handle)
        wait_set = self._wait_set
        wait_set.clear_entities()
        for add, entities in (
            (wait_set.add_subscription, subscriptions),
            (wait_set.add_timer, timers),
            (wait_set.add_client, clients),
            (wait_set.add_service, services),
        ):
            for entity in entities:
                add(entity.handle)
        is_endless = timeout_sec is None or not 0 <= timeout_sec < _OTHERS_PERIOD
        wait_set.wait(round(1e9 * (_OTHERS_PERIOD if is_endless else timeout_sec or 0)))

        # Messages come before timers, so that a time-out sees what has already arrived.
        for index, subscription in enumerate(subscriptions):
            if wait_set.is_ready("subscription", index):
                _take(subscription)
        for timer in timers:
            _fire(timer)
        is_called = bool(wait_set.get_ready_entities("client"))
        if wait_set.get_ready_entities("service"):
            for index, service in enumerate(services):
                if not isinstance(service.callback_group, _Deferred):
                    is_called |= wait_set.is_ready("service", index)
                elif wait_set.is_ready("service", index):
                    _take_request(service)
        if is_called or time.monotonic() > self._others_due:
            self._others_due = time.monotonic() + _OTHERS_PERIOD
            super().spin_once(timeout_sec=0)


def _take(subscription: Any) -> None:
    try:
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    except rclpy_implementation.InvalidHandle:  # An earlier callback destroyed it.
        return
    if taken:
        wants_info = subscription._callback_type is not Subscription.CallbackType.MessageOnly
        subscription.callback(*taken[: 1 + wants_info])


def _take_request(service: Any) -> None:
    with service.handle:
        request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        send = partial(service.send_response, header=header)
        service.callback(request, send, header.received_timestamp)


def _fire(timer: Any) -> None:
    try:
        with timer.handle:
            if not timer.handle.is_timer_ready():
                return
            timer.handle.call_timer()
    except rclpy_implementation.InvalidHandle:
        return
    timer.callback()
