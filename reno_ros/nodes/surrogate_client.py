"""Calls a surrogate node as one calls a `Surrogate`."""

import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from reno_interfaces.msg import SurrogateInfo, SurrogateRequest
from reno_interfaces.srv import DescribeSurrogates, Evaluate
from reno_ros.errors import RenoError
from reno_ros.nodes.fields import field_message, unpacked_answers
from reno_ros.operators.answers import Answers
from reno_ros.operators.fields import Singles, as_singles, per_axis
from reno_ros.operators.surrogate import Centring, Resolution, checked_resolution, listed

DEFAULT_TIMEOUT, MAX_TIMEOUT = 10.0, 86400.0


class SurrogateClient:
    """A blocking client of the node `server`, whose name is resolved against `node`.

    It spins a small node of its own, so it also works inside `node`'s callbacks.
    """

    def __init__(self, node: Node, model: str = "", server: str = "surrogate") -> None:
        self.model, self._clock = model, node.get_clock()
        self._node = Node(
            f"_{node.get_name()}_surrogate_client_{id(self):x}",
            context=node.context,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._evaluate, self._describe = (
            self._node.create_client(kind, node.resolve_service_name(f"{server}/{name}"))
            for kind, name in ((Evaluate, "evaluate"), (DescribeSurrogates, "describe"))
        )
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)

    def __call__(
        self, inputs: ArrayLike, parameters: ArrayLike | None = None, **options: Any
    ) -> Singles:
        """Return the answers, or raise a `RenoError` if any sample is refused."""
        return self.evaluate(inputs, parameters, **options).require_all()

    def evaluate(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        resolution: Resolution = None,
        centring: Centring = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Answers:
        """Return an answer or a refusal for each sample.

        Raises a `RenoError` if the request is refused as a whole, or not answered in time.
        """
        if not 0 < timeout <= MAX_TIMEOUT:
            raise RenoError(f"timeout must be above 0 and at most {MAX_TIMEOUT} s, not {timeout}")
        values, centrings = as_singles(inputs, "inputs"), listed(centring)
        scalars = as_singles(() if parameters is None else parameters, "parameters")
        request = SurrogateRequest(
            model=self.model,
            input=field_message(
                values, centrings and per_axis(centrings, values.ndim - 2, "centring")
            ),
            parameters=np.ravel(scalars).tolist(),
            resolution=checked_resolution(listed(resolution)),
        )
        now = self._clock.now()
        request.header.stamp = now.to_msg()
        request.deadline = (now + Duration(seconds=timeout)).to_msg()
        response = self._call(self._evaluate, Evaluate.Request(request=request), timeout)
        return unpacked_answers(response.answer)

    def describe(self, timeout: float = DEFAULT_TIMEOUT) -> list[SurrogateInfo]:
        """List the models that the node serves. This also waits for it to appear."""
        return list(self._call(self._describe, DescribeSurrogates.Request(), timeout).models)

    def close(self) -> None:
        """Leave the ROS graph."""
        self._executor.shutdown()
        self._node.destroy_node()

    def _call(self, client: Any, request: Any, timeout: float) -> Any:
        end = time.monotonic() + timeout
        if not client.wait_for_service(timeout):
            raise RenoError(f"nothing serves {client.srv_name}")
        future = client.call_async(request)
        self._executor.spin_until_future_complete(future, max(end - time.monotonic(), 0.0))
        if not future.done():
            client.remove_pending_request(future)
            raise RenoError(f"{client.srv_name} did not answer within {timeout} s")
        return future.result()
