"""A certified operator, served on any grid with every sample checked."""

import math
import numbers
import time
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.answers import Answers, Refusal, Status
from reno_ros.operators.axes import Axis
from reno_ros.operators.certificate import rounding_tolerance
from reno_ros.operators.consistency import export_error
from reno_ros.operators.fields import Singles, as_singles, per_axis
from reno_ros.operators.frames import Shape
from reno_ros.operators.gradients import Backward
from reno_ros.operators.graph import tensor_shapes
from reno_ros.operators.job import Job
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import RangeCheck, RangeLimits
from reno_ros.operators.resampler import MAX_AXIS_POINTS, Resampler
from reno_ros.operators.runner import Runner
from reno_ros.operators.sample_statistics import with_statistics
from reno_ros.operators.signature import Signature
from reno_ros.settings import from_keywords

Resolution = int | Sequence[int] | None
Centring = str | Sequence[str] | None

MAX_SAMPLES = 1 << 20
# In a batch's inputs, or its answers: 1 GB.
MAX_BATCH_VALUES = 1 << 28
# Values that one part of a batch makes inside the graph. About 4 ms of work, which is how long
# another request may wait. Half as many would be 5% slower.
_PART_VALUES = 1 << 23
_WARM_UPS = 3
_RESAMPLERS_KEPT = 16


class Gradients(NamedTuple):
    """The gradients of a scalar, shaped as the inputs, and as (samples, parameters)."""

    inputs: Singles
    parameters: Singles


class Surrogate:
    """Maps (samples, channels, *grid) inputs to outputs, at any resolution.

    `parameters` holds the model's scalars: a row for each sample, or one row for all.
    `resolution` is the answer's points on each axis, or one number for all; by default the input's.
    `centring` is "cell" or "node", for each axis or for all; by default as in training.
    """

    def __init__(
        self, file: ModelFile, limits: RangeLimits | None = None, threads: int = 1
    ) -> None:
        if faults := file.certificate.faults(file.signature):
            raise RenoError(f"the certificate does not hold: {'; '.join(faults)}")
        self.file, self.signature, self.certificate = file, file.signature, file.certificate
        self.limits, self._threads = limits or RangeLimits(), threads
        self._runner = Runner(with_statistics(file.graph, file.signature), file.signature, threads)
        self._range_check = RangeCheck(file.signature, self.limits)
        self._resampler = lru_cache(_RESAMPLERS_KEPT)(self._new_resampler)
        shapes = tensor_shapes(file.graph)
        self._graph_values = sum(math.prod(shapes[n.output[0]]) for n in file.graph.graph.node)
        error = max(export_error(self._runner, file.probes) for _ in range(_WARM_UPS))
        if error > rounding_tolerance(file.signature):
            raise RenoError(f"the graph was altered: it is {error:.1e} from its recorded answers")

    @classmethod
    def load(cls, model: PathLike, *, threads: int = 1, **limits: float) -> "Surrogate":
        """Load a file, or a shipped model by name. The keywords are those of `RangeLimits`."""
        return cls(ModelFile.read(model), from_keywords(RangeLimits, limits), threads)

    def __repr__(self) -> str:
        given, wanted = (
            ", ".join(channel.name for channel in channels)
            for channels in (
                self.signature.inputs + self.signature.parameters,
                self.signature.outputs,
            )
        )
        return f"<Surrogate {given} → {wanted}>"

    def __call__(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        resolution: Resolution = None,
        centring: Centring = None,
    ) -> Singles:
        """Return the answers, or raise a `RenoError` if any sample is refused."""
        answers = self.evaluate(inputs, parameters, resolution=resolution, centring=centring)
        return answers.require_all()

    def evaluate(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        resolution: Resolution = None,
        centring: Centring = None,
        timeout: float = math.inf,
    ) -> Answers:
        """Return an answer or a refusal for each sample. Only a malformed batch raises.

        Samples not started within `timeout` seconds are refused as expired.
        """
        fields, scalars, resampler = self._checked(inputs, parameters, resolution, centring)
        if len(fields) == 1 and timeout > 0:
            return self._answer(fields, scalars, resampler)
        job, deadline = self._job(fields, scalars, resampler), time.monotonic() + timeout
        while job.remaining and time.monotonic() < deadline:
            job.advance()
        job.abandon(Refusal(Status.EXPIRED, f"the timeout of {timeout} s passed"))
        return job.answers

    def start(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        resolution: Resolution = None,
        centring: Centring = None,
        max_values: int = MAX_BATCH_VALUES,
    ) -> Job:
        """As `evaluate`, but leave it to the caller to advance the work."""
        return self._job(*self._checked(inputs, parameters, resolution, centring, max_values))

    def rollout(
        self,
        initial: ArrayLike,
        steps: int,
        parameters: ArrayLike | None = None,
        *,
        resolution: Resolution = None,
        centring: Centring = None,
    ) -> Singles:
        """Feed a model its own answers. Return (samples, steps, channels, *grid) states.

        The outputs replace the first input channels, and any others stay as they are.
        Every step is checked, and runs on the graph's own grid, so a coarse one loses nothing.
        """
        fields, scalars, resampler = self._checked(initial, parameters, resolution, centring)
        states, grid = len(self.signature.outputs), self.signature.geometry.grid
        if states > fields.shape[1]:
            raise RenoError("a model with more outputs than inputs cannot be stepped")
        if not 1 <= steps <= MAX_BATCH_VALUES / (resampler.values * max(len(fields), 1)):
            raise RenoError(f"steps must be at least 1, and make at most {MAX_BATCH_VALUES} values")
        self(fields, scalars, centring=centring)  # Checks the inputs as they were given.
        own = np.array(resampler.to_own_grid(fields)[0])
        trajectory = np.empty((len(fields), steps, *resampler.answer_shape), np.float32)
        for step in range(steps):
            try:
                own[:, :states] = self(own, scalars, resolution=grid)
            except RenoError as error:
                raise RenoError(f"at step {step + 1}, {error}") from None
            trajectory[:, step] = resampler.from_own_grid(own[:, :states])[0]
        return trajectory

    def vjp(
        self,
        inputs: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
    ) -> Gradients:
        """Return the gradients of Σ cotangent · answers. The cotangent's grid is the answers'."""
        weights = as_singles(cotangent, "cotangent")
        fields, scalars, resampler = self._checked(inputs, parameters, weights.shape[2:], centring)
        if (
            weights.shape != (len(fields), *resampler.answer_shape)
            or not np.isfinite(weights).all()
        ):
            raise RenoError(
                f"the cotangent must be finite and shaped as the answers, not {weights.shape}"
            )
        self(fields, scalars, centring=centring)  # Raises if a sample is refused.
        gradients = Gradients(np.empty_like(fields), np.empty(scalars.shape, np.float32))
        part = self._part(resampler)
        for rows in (slice(start, start + part) for start in range(0, len(fields), part)):
            own, _ = resampler.to_own_grid(fields[rows])
            by_field, gradients.parameters[rows] = self._backward(
                self._runner.feed(own, scalars[rows]),
                resampler.from_own_grid_adjoint(weights[rows]),
            )
            gradients.inputs[rows] = resampler.to_own_grid_adjoint(by_field)
        return gradients

    @cached_property
    def _backward(self) -> Backward:
        return Backward(self.file.graph, self._threads)

    def _answer(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Answers:
        own, resampled_statistics = resampler.to_own_grid(fields)
        answers, statistics = self._runner.run_all(own, scalars)
        if resampled_statistics is not None:
            statistics = np.concatenate(
                [resampled_statistics, statistics[:, 3 * fields.shape[1] :]], axis=1
            )
        refusals, input_loss = self._range_check.judge(statistics, scalars)
        if refusals:
            answers[list(refusals)] = np.nan
        answers, output_loss = resampler.from_own_grid(answers)
        return Answers(answers, refusals, input_loss, output_loss)

    def _job(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Job:
        shape = (len(fields), *resampler.answer_shape)
        return Job(
            lambda rows: self._answer(fields[rows], scalars[rows], resampler),
            shape,
            self._part(resampler),
        )

    def _part(self, resampler: Resampler) -> int:
        return max(_PART_VALUES // max(self._graph_values, 4 * resampler.values), 1)

    def _checked(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None,
        resolution: Any,
        centring: Any,
        max_values: int = MAX_BATCH_VALUES,
    ) -> tuple[Singles, Singles, Resampler]:
        fields = as_singles(inputs, "inputs", max_values)
        resampler = self._resampler(fields.shape[1:], listed(resolution), listed(centring))
        count = len(fields)
        if count > MAX_SAMPLES or count * resampler.values > max_values:
            raise RenoError(
                f"{count} samples of {resampler.values} values pass the limit of {MAX_SAMPLES} "
                f"samples, or {max_values} values, a batch"
            )
        return fields, _scalars(parameters, count, self.signature), resampler

    def _new_resampler(
        self, shape: Shape, resolution: tuple[Any, ...], centring: tuple[str, ...]
    ) -> Resampler:
        geometry, channels = self.signature.geometry, len(self.signature.inputs)
        count = len(geometry.axes)
        if len(shape) != 1 + count or shape[0] != channels or min(shape) < 1:
            wanted = ", ".join(["samples", str(channels), *["points"] * count])
            raise RenoError(f"inputs must be ({wanted}), and each sample here is {shape}")
        target = per_axis(checked_resolution(resolution or shape[1:]), count, "resolution")
        centrings = per_axis(centring or geometry.centring, count, "centring")
        axes = tuple(map(Axis, geometry.periodic, centrings))
        return Resampler(self.signature, axes, shape[1:], target)


def checked_resolution(resolution: Sequence[Any]) -> list[int]:
    """Return a resolution as plain integers, or raise a `RenoError`."""
    if not all(
        isinstance(n, numbers.Integral) and 1 <= int(n) <= MAX_AXIS_POINTS for n in resolution
    ):
        raise RenoError(
            f"a resolution is whole numbers from 1 to {MAX_AXIS_POINTS}, not {resolution!s:.80}"
        )
    return [int(points) for points in resolution]


def listed(option: Any) -> tuple[Any, ...]:
    """Return a resolution or a centring as a tuple, which is empty for the default."""
    if option is None:
        return ()
    return (option,) if isinstance(option, str | numbers.Number) else tuple(option)


def _scalars(parameters: ArrayLike | None, count: int, signature: Signature) -> Singles:
    wanted = len(signature.parameters)
    if parameters is None and not wanted:
        return np.empty((count, 0), np.float32)
    values = as_singles(() if parameters is None else parameters, "parameters")
    if values.shape == (count, wanted) or (values.ndim < 2 and values.size == count * wanted):
        return values.reshape(count, wanted)
    if values.size == wanted:
        return np.broadcast_to(values.ravel(), (count, wanted))
    names = ", ".join(channel.name for channel in signature.parameters) or "none"
    raise RenoError(
        f"the model's parameters are: {names}. Give one row, or one for each of {count} samples, "
        f"not the shape {values.shape}"
    )
