"""Calls a surrogate node as one calls a `Surrogate`."""

import array
import json
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from reno_interfaces import srv
from reno_interfaces.msg import Field, SurrogateInfo, SurrogateRequest
from reno_ros.errors import RenoError
from reno_ros.nodes.fields import field_message, unpacked, unpacked_refusals
from reno_ros.operators.answers import (
    Answers,
    Gradients,
    PointAnswers,
    Refusal,
    Rollout,
    RolloutGradients,
    expired,
)
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.fields import Singles, as_singles, per_axis
from reno_ros.operators.points import checked_points
from reno_ros.operators.sequences import (
    RunInputs,
    error_cotangents,
    parameter_rows,
    run_inputs,
    steps_of,
)
from reno_ros.operators.signature import Signature
from reno_ros.operators.surrogate import (
    MAX_BATCH_VALUES,
    Centring,
    Resolution,
    checked_resolution,
    listed,
)

DEFAULT_TIMEOUT = 10.0
# A longer timeout is none. The wait then lasts as long as the node does.
_ENDLESS = 86400.0
# The first call waits at least this long for the node to describe the model.
_LEAST_FIRST_WAIT = 2.0
_SERVICES = {
    "describe": srv.DescribeSurrogates,
    "evaluate": srv.Evaluate,
    "evaluate_points": srv.EvaluatePoints,
    "gradients": srv.Gradients,
    "rollout": srv.Rollout,
}


class SurrogateClient:
    """A blocking client of the node `server`, whose name is resolved against `node`.

    Its calls are those of `Surrogate`, and each is one request. Samples that are not answered
    within `timeout` are refused as expired. A call also raises if the node is absent, inactive or
    overloaded. It spins a small node of its own, so it also works inside `node`'s callbacks.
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
        self._clients = {
            name: self._node.create_client(kind, node.resolve_service_name(f"{server}/{name}"))
            for name, kind in _SERVICES.items()
        }
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(self._node)
        self._known: dict[str, tuple[SurrogateInfo, Signature]] = {}

    @property
    def signature(self) -> Signature:
        """The model's geometry and channels, as the node last described them."""
        return self._described(DEFAULT_TIMEOUT)[1]

    @property
    def certificate(self) -> OperatorCertificate:
        """The model's certificate, as the node last described it."""
        return OperatorCertificate(**json.loads(self._described(DEFAULT_TIMEOUT)[0].certificate))

    @property
    def has_gradients(self) -> bool:
        """Whether `vjp` and `rollout_vjp` work."""
        return not self._described(DEFAULT_TIMEOUT)[0].imported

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
        """Return an answer or a refusal for each sample."""
        fields, scalars = self._batch(inputs, parameters, timeout)
        call = self._call("evaluate", fields, scalars, centring, resolution)
        response, refusals = self._answered("evaluate", call, timeout)
        answer, count = response.answer, len(fields)
        found = unpacked(answer.output.data, (count, *self._answer_shape(call)))
        each = answer.input_loss, answer.output_loss, answer.error
        return Answers(found, refusals, *(unpacked(a, (count,)).astype(float) for a in each))

    def at_points(
        self,
        inputs: ArrayLike,
        points: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> PointAnswers:
        """Return the answers and their spatial gradients at any points."""
        fields, scalars = self._batch(inputs, parameters, timeout)
        shape = checked_points(points, self.signature.geometry).shape
        call = self._call("evaluate_points", fields, scalars, centring)
        call.points = array.array("d", np.asarray(points, float).tobytes())
        response, refusals = self._answered("evaluate_points", call, timeout)
        shape = (len(fields), len(self.signature.outputs), *shape)
        values = unpacked(response.answer.output.data, shape[:3])
        error = unpacked(response.answer.error, shape[:1]).astype(float)
        return PointAnswers(values, unpacked(response.gradients, shape), refusals, error)

    def vjp(
        self,
        inputs: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
        error_cotangent: ArrayLike = 0.0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Gradients:
        """Return the gradients of Σ cotangent · answers, with a status for each sample."""
        fields, scalars = self._batch(inputs, parameters, timeout)
        call = self._call("gradients", fields, scalars, centring)
        call.cotangent = field_message(cotangent)
        call.error_cotangent.frombytes(
            error_cotangents(error_cotangent, fields.shape[:1]).tobytes()
        )
        response, refusals = self._answered("gradients", call, timeout)
        by_input = unpacked(response.answer.output.data, fields.shape)
        error = unpacked(response.answer.error, fields.shape[:1]).astype(float)
        return Gradients.of(by_input, unpacked(response.parameters, scalars.shape), refusals, error)

    def rollout(
        self,
        initial: ArrayLike,
        steps: int | None = None,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        resolution: Resolution = None,
        centring: Centring = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Rollout:
        """Feed a model its own answers. Return the states, with a status for each sample."""
        info, signature = self._described(timeout)
        run = run_inputs(signature, initial, steps, controls, parameters, MAX_BATCH_VALUES)
        call, lengths = self._run_call("rollout", run, centring, resolution), run.controls.shape[:2]
        response, refusals = self._answered("rollout", call, timeout)
        states = unpacked(response.answer.output.data, (*lengths, *self._answer_shape(call)))
        error = unpacked(response.answer.error, lengths).astype(float)
        return Rollout.of(states, refusals, error, info.tested_steps)

    def rollout_vjp(
        self,
        initial: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        centring: Centring = None,
        error_cotangent: ArrayLike = 0.0,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> RolloutGradients:
        """Return the gradients of Σ cotangent · states, with a status for each sample."""
        signature, weights = self._described(timeout)[1], as_singles(cotangent, "cotangent")
        steps = steps_of(weights, signature)
        run = run_inputs(signature, initial, steps, controls, parameters, MAX_BATCH_VALUES)
        call = self._run_call("gradients", run, centring)
        call.cotangent = _by_row(weights)
        on_error = error_cotangents(error_cotangent, run.controls.shape[:2])
        call.error_cotangent.frombytes(on_error.tobytes())
        response, refusals = self._answered("gradients", call, timeout)
        parts = response.answer.output.data, response.controls.data, response.parameters
        found = (unpacked(part, given.shape) for part, given in zip(parts, run, strict=True))
        error = unpacked(response.answer.error, run.controls.shape[:2]).astype(float)
        return RolloutGradients(next(found), next(found), next(found), refusals, error)

    def linearise(
        self,
        initial: ArrayLike,
        steps: int | None = None,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        centring: Centring = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> tuple[Rollout, Callable[..., RolloutGradients]]:
        """Return a rollout, and a function that gives its `rollout_vjp` for any cotangent."""
        given: dict[str, Any] = {
            "parameters": parameters,
            "controls": controls,
            "centring": centring,
        }
        rollout = self.rollout(initial, steps, timeout=timeout, **given)
        return rollout, partial(self.rollout_vjp, initial, **given)

    def describe(self, timeout: float = DEFAULT_TIMEOUT) -> list[SurrogateInfo]:
        """List the models that the node serves. This also waits for it to appear."""
        models = list(self._awaited("describe", srv.DescribeSurrogates.Request(), timeout).models)
        known = {i.name: (i, Signature.from_dict(json.loads(i.signature))) for i in models}
        self._known = known | ({"": known[models[0].name]} if len(models) == 1 else {})
        return models

    def close(self) -> None:
        """Leave the ROS graph."""
        self._executor.shutdown()
        self._node.destroy_node()

    def _described(self, timeout: float) -> tuple[SurrogateInfo, Signature]:
        if self.model not in self._known:
            patience = max(_LEAST_FIRST_WAIT, timeout)
            self.describe(patience)
            if self.model not in self._known:  # Any request is then refused with the cause.
                call = srv.Evaluate.Request(request=SurrogateRequest(model=self.model))
                reasons = self._awaited("evaluate", call, patience).answer.reasons
                raise RenoError(f"the request is refused: {'; '.join(reasons)}")
        return self._known[self.model]

    def _batch(
        self, inputs: ArrayLike, parameters: ArrayLike | None, timeout: float
    ) -> tuple[Singles, Singles]:
        signature, fields = self._described(timeout)[1], as_singles(inputs, "inputs")
        signature.require_sample(fields.shape[1:])
        return fields, parameter_rows(parameters, len(fields), signature)

    def _call(
        self,
        service: str,
        fields: Singles,
        scalars: Singles,
        centring: Centring,
        resolution: Resolution = None,
    ) -> Any:
        call, axes, centrings = _SERVICES[service].Request(), fields.ndim - 2, listed(centring)
        request, points = call.request, checked_resolution(listed(resolution) or fields.shape[2:])
        request.model, request.partial = self.model, True
        request.input = field_message(fields, centrings and per_axis(centrings, axes, "centring"))
        request.parameters.frombytes(scalars.astype(float).tobytes())
        request.resolution.extend(per_axis(points, axes, "resolution"))
        return call

    def _run_call(
        self, service: str, run: RunInputs, centring: Centring, resolution: Resolution = None
    ) -> Any:
        call = self._call(service, run.state, run.parameters, centring, resolution)
        call.steps, is_shared = run.controls.shape[1], not run.controls.strides[0]
        if run.controls.size:
            call.controls = _by_row(run.controls[:1] if is_shared else run.controls)
        return call

    def _answer_shape(self, call: Any) -> tuple[int, ...]:
        return (len(self.signature.outputs), *call.request.resolution)

    def _answered(self, service: str, call: Any, timeout: float) -> tuple[Any, dict[int, Refusal]]:
        """Return the response, which holds the first samples or none, and all the refusals."""
        request, response, now = call.request, None, self._clock.now()
        request.header.stamp, count = now.to_msg(), request.input.samples
        if timeout > 0 and count:
            if timeout < _ENDLESS:
                request.deadline = (now + Duration(seconds=timeout)).to_msg()
            response = self._response(service, call, timeout)
        response = response or _SERVICES[service].Response()
        return response, unpacked_refusals(response.answer, count, expired(timeout))

    def _awaited(self, service: str, call: Any, timeout: float) -> Any:
        if response := self._response(service, call, timeout):
            return response
        raise RenoError(f"{self._clients[service].srv_name} did not answer within {timeout} s")

    def _response(self, service: str, call: Any, timeout: float) -> Any:
        """Return None if the time runs out."""
        client, end = self._clients[service], time.monotonic() + timeout
        if not client.wait_for_service(timeout if timeout < _ENDLESS else DEFAULT_TIMEOUT):
            raise RenoError(f"nothing serves {client.srv_name}")
        future = client.call_async(call)
        while not future.done() and (left := end - time.monotonic()) > 0:
            self._executor.spin_until_future_complete(future, min(left, 1.0))
            if not future.done() and not client.service_is_ready():
                client.remove_pending_request(future)
                raise RenoError(f"the node that served {client.srv_name} has gone")
        if not future.done():
            client.remove_pending_request(future)
        return future.result() if future.done() else None


def _by_row(sequences: Singles) -> Field:
    return field_message(sequences.reshape(math.prod(sequences.shape[:2]), *sequences.shape[2:]))
