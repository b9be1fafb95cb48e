"""All that the nodes take from outside rclpy's public API. It holds on Humble, Jazzy and Kilted."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.subscription import Subscription

# What the middleware knows of a message. Its two times are in nanoseconds, and may be 0.
Info = dict[str, Any]

RCLError = _rclpy.RCLError
ARGUMENT_ERRORS = (RCLError, _rclpy.UnknownROSArgsError)
# Humble's own executors give a callback the message alone.
PASSES_INFO = hasattr(Subscription, "CallbackType")


class WaitSet:
    """Waits for entities, and is built again only when their numbers change."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._sizes: tuple[int, ...] = ()

    def fill(self, subscriptions: list, timers: list, clients: list, services: list) -> None:
        """Say what the next `wait` is for."""
        sizes = len(subscriptions), 0, len(timers), len(clients), len(services), 0
        if sizes != self._sizes:
            self._sizes, self._set = sizes, _rclpy.WaitSet(*sizes, self._context.handle)
        self._set.clear_entities()
        for add, entities in (
            (self._set.add_subscription, subscriptions),
            (self._set.add_timer, timers),
            (self._set.add_client, clients),
            (self._set.add_service, services),
        ):
            for entity in entities:
                add(entity.handle)

    def wait(self, seconds: float) -> None:
        """Return once an entity is ready, or after this long."""
        if any(self._sizes):
            self._set.wait(round(1e9 * seconds))
        else:  # rcl refuses to wait for nothing.
            time.sleep(seconds)

    def ready(self, kind: str, entities: list) -> list:
        """Return those of the subscriptions, clients or services that have something to take."""
        if not self._set.get_ready_entities(kind):
            return []
        return [each for index, each in enumerate(entities) if self._set.is_ready(kind, index)]


def take_message(subscription: Any) -> tuple[Any, Info] | None:
    """Return the oldest waiting message, if there is one."""
    try:
        with subscription.handle:
            return subscription.handle.take_message(subscription.msg_type, subscription.raw)
    except _rclpy.InvalidHandle:  # An earlier callback destroyed it.
        return None


def take_request(service: Any) -> tuple[Any, Any]:
    """Return the oldest waiting request and its header, which is None if there is none."""
    with service.handle:
        return service.handle.service_take_request(service.srv_type.Request)


def take_tick(timer: Any) -> bool:
    """Return whether a timer is due, and if so start its next period."""
    try:
        with timer.handle:
            if is_due := timer.handle.is_timer_ready():
                timer.handle.call_timer()
            return is_due
    except _rclpy.InvalidHandle:
        return False


def given_parameters(node: Any) -> Iterable[str]:
    """Name the parameters that a node was started with, declared or not."""
    return node._parameter_overrides


def lifecycle_state(node: Any) -> str:
    """Return the label of a lifecycle node's state."""
    return str(node._state_machine.current_state[1])


def refuse_invalid_transitions(node: Any, report: Callable[[int], object]) -> None:
    """rclpy's own handler raises on a transition that the state lacks, which ends the node."""
    service = node._service_change_state
    change_state = service.callback

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RCLError:
            report(request.transition.id)
            response.success = False
            return response

    service.callback = guarded
