"""What each of the surrogate node's services starts, and how its result is packed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reno_interfaces.msg import Field, SurrogateAnswer, SurrogateRequest
from reno_ros.errors import RenoError
from reno_ros.nodes.fields import checked_centring, field_array, fill_field, fill_verdicts
from reno_ros.operators.answers import Answers, Verdicts
from reno_ros.operators.fields import Singles
from reno_ros.operators.job import Job
from reno_ros.operators.surrogate import Surrogate

# Packs the first so many samples of a job's result into the response.
Pack = Callable[[int], None]


class Call:
    """One request to one model. Each method starts the work of the service of its name."""

    def __init__(
        self, model: Surrogate, request: SurrogateRequest, answer: SurrogateAnswer, max_values: int
    ) -> None:
        self._model, self._request, self._answer = model, request, answer
        self._geometry = model.signature.geometry
        self._centring = checked_centring(request.input, self._geometry)
        self._inputs, self._parameters = field_array(request.input), request.parameters or None
        self._options: dict[str, Any] = {"centring": self._centring, "max_values": max_values}

    def evaluate(self, *_: Any) -> tuple[Job[Any], Pack]:
        job = self._model.start(
            self._inputs, self._parameters, resolution=self._request.resolution, **self._options
        )

        def pack(count: int) -> None:
            answers: Answers = job.result
            self._pack(answers, answers.fields, count)
            self._answer.input_loss.fromlist(answers.input_loss[:count].tolist())
            self._answer.output_loss.fromlist(answers.output_loss[:count].tolist())

        return job, pack

    def evaluate_points(self, call: Any, response: Any) -> tuple[Job[Any], Pack]:
        if len(call.points) % (axes := len(self._geometry.axes)):
            raise RenoError(f"points must be (points, {axes}), not {len(call.points)} numbers")
        points = np.frombuffer(call.points).reshape(-1, axes)
        job = self._model.start_at_points(self._inputs, points, self._parameters, **self._options)

        def pack(count: int) -> None:
            fill_verdicts(self._answer, job.result, count)
            fill_field(self._answer.output, job.result.values[:count], (), (), ())
            response.gradients.frombytes(job.result.gradients[:count].tobytes())

        return job, pack

    def rollout(self, call: Any, _: Any) -> tuple[Job[Any], Pack]:
        job = self._model.start_rollout(
            self._inputs, call.steps, resolution=self._request.resolution, **self._run(call)
        )
        return job, lambda count: self._pack(job.result, job.result.states, count)

    def gradients(self, call: Any, response: Any) -> tuple[Job[Any], Pack]:
        weights, on_error = self._companion(call.cotangent), call.error_cotangent or 0.0
        job: Job[Any]
        if call.steps:
            weights = _by_step(weights, call.steps, "the cotangent")
            job = self._model.start_rollout_vjp(self._inputs, weights, on_error, **self._run(call))
        else:
            job = self._model.start_vjp(
                self._inputs, weights, on_error, self._parameters, **self._options
            )

        def pack(count: int) -> None:
            found: Any = job.result
            self._pack(found, found.inputs, count)
            response.parameters.frombytes(found.parameters[:count].tobytes())
            if call.steps:
                self._fill(response.controls, found.controls[:count])

        return job, pack

    def _run(self, call: Any) -> dict[str, Any]:
        """Return a rollout's keywords."""
        controls, count = None, len(self._inputs)
        if call.controls.samples and call.steps:
            controls = _by_step(self._companion(call.controls), call.steps, "controls")
            count = max(count, len(controls))
        scalars, wanted = np.array(self._request.parameters), len(self._model.signature.parameters)
        if wanted and len(scalars) == count * call.steps * wanted:
            scalars = scalars.reshape(count, call.steps, wanted)
        return {"parameters": scalars, "controls": controls, **self._options}

    def _companion(self, field: Field) -> Singles:
        """Unpack a field that lies on the same domain as the input."""
        if field.centring and checked_centring(field, self._geometry) != self._centring:
            raise RenoError("every field of a request must be centred as its input is")
        checked_centring(field, self._geometry)
        return field_array(field)

    def _pack(self, verdicts: Verdicts, fields: Singles, count: int) -> None:
        fill_verdicts(self._answer, verdicts, count)
        self._fill(self._answer.output, fields[:count])

    def _fill(self, field: Field, values: Singles) -> None:
        geometry = self._geometry
        if values.ndim > 2 + len(geometry.axes):
            values = values.reshape(len(values) * values.shape[1], *values.shape[2:])
        fill_field(field, values, self._centring, geometry.extent, geometry.periodic)


def _by_step(fields: Singles, steps: int, name: str) -> Singles:
    if len(fields) % steps:
        raise RenoError(f"{name} has {len(fields)} fields, which is no multiple of {steps} steps")
    return fields.reshape(-1, steps, *fields.shape[1:])
