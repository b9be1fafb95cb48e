"""A certified operator, served on any grid with every sample checked."""

import math
import numbers
import time
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.answers import Answers, Gradients, Refusal, Rollout, Status
from reno_ros.operators.axes import Axis
from reno_ros.operators.consistency import export_error
from reno_ros.operators.fields import Singles, as_singles, per_axis
from reno_ros.operators.frames import Shape
from reno_ros.operators.gradients import Backward
from reno_ros.operators.graph import tensor_shapes
from reno_ros.operators.job import Job, Workers
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import RangeCheck, RangeLimits
from reno_ros.operators.resampler import MAX_AXIS_POINTS, Resampler
from reno_ros.operators.runner import Runner
from reno_ros.operators.sample_statistics import with_statistics
from reno_ros.operators.sequences import parameter_rows, run_inputs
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


class Surrogate:
    """Maps (samples, channels, *grid) inputs to outputs, at any resolution.

    `parameters` holds the model's scalars: a row for each sample, or one row for all.
    `resolution` is the answer's points on each axis, or one number for all; by default the input's.
    `centring` is "cell" or "node", for each axis or for all; by default as in training.
    `threads` share the samples of a batch.
    """

    def __init__(
        self, file: ModelFile, limits: RangeLimits | None = None, threads: int = 1
    ) -> None:
        if faults := file.certificate.faults(file.signature):
            raise RenoError(f"the certificate does not hold: {'; '.join(faults)}")
        self.file, self.signature, self.certificate = file, file.signature, file.certificate
        self.limits, self._workers = limits or RangeLimits(), Workers(threads)
        reference = file.certificate.reference(file.signature)
        self._runner = Runner(with_statistics(file.graph, file.signature), reference)
        self._range_check = RangeCheck(file.signature, self.limits, file.certificate.error_limit)
        self._resampler = lru_cache(_RESAMPLERS_KEPT)(self._new_resampler)
        shapes = tensor_shapes(file.graph)
        self._graph_values = sum(math.prod(shapes[n.output[0]]) for n in file.graph.graph.node)
        error = max(export_error(self._runner, file.probes) for _ in range(_WARM_UPS))
        if error > file.certificate.rounding_tolerance(file.signature):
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
        job.abandon(_expired(timeout))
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
        steps: int | None = None,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        resolution: Resolution = None,
        centring: Centring = None,
        timeout: float = math.inf,
    ) -> Rollout:
        """Feed a model its own answers. Return the states, with a status for each sample.

        The model's input is the state, then the controls. `controls` is (samples, steps, channels,
        *grid); without it, `initial` holds them too and they stay as they are. `parameters` may be
        (samples, steps, scalars). Any of these three may have one sample for all.
        Every step is checked, and runs on the graph's own grid, so a coarse one loses nothing.
        """
        deadline = time.monotonic() + timeout
        first, inputs, scalars = run_inputs(
            self.signature, initial, steps, controls, parameters, MAX_BATCH_VALUES
        )
        (count, length), size = inputs.shape[:2], first.shape[1]
        shape = (len(self.signature.inputs), *first.shape[2:])
        resampler = self._resampler(shape, listed(resolution), listed(centring))
        _require_size(count * length, resampler, MAX_BATCH_VALUES)
        states = np.full((count, length, *resampler.answer_shape), np.nan, np.float32)
        error, refusals = np.full((count, length), np.nan), dict[int, Refusal]()

        def roll(rows: slice) -> None:
            state, ended = None, dict[int, Refusal]()
            for step in range(length):
                if time.monotonic() >= deadline:
                    ended = dict.fromkeys(range(rows.stop - rows.start), _expired(timeout)) | ended
                if len(ended) == rows.stop - rows.start:
                    break
                given = np.concatenate([first[rows], inputs[rows, step]], axis=1)
                own, statistics = resampler.to_own_grid(given)
                if state is not None:
                    own[:, :size] = state
                answers = self._run(own, scalars[rows, step], statistics, size * (step > 0))
                for index, (status, reason) in answers.refusals.items():
                    ended.setdefault(index, Refusal(status, f"at step {step + 1}, {reason}"))
                state, error[rows, step] = answers.fields, answers.error
                states[rows, step] = resampler.from_own_grid(state)[0]
            refusals.update({rows.start + index: why for index, why in ended.items()})

        self._workers.run(roll, 0, count, self._part(resampler))
        return Rollout.of(states, refusals, error, self.certificate.horizon)

    def vjp(
        self,
        inputs: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
    ) -> Gradients:
        """Return the gradients of Σ cotangent · answers, with a status for each sample.

        The cotangent's grid is the answers'. It may be NaN for a sample that is refused.
        """
        weights = as_singles(cotangent, "cotangent")
        fields, scalars, resampler = self._checked(inputs, parameters, weights.shape[2:], centring)
        if weights.shape != (len(fields), *resampler.answer_shape):
            raise RenoError(f"the cotangent must be shaped as the answers, not {weights.shape}")
        answers = self.evaluate(fields, scalars, centring=centring)
        finite = np.isfinite(weights).all(axis=tuple(range(1, weights.ndim)))
        why = Refusal(Status.NOT_FINITE, "the cotangent is not finite")
        answers.refusals = dict.fromkeys(np.flatnonzero(~finite).tolist(), why) | answers.refusals
        by_input, by_parameter = np.empty_like(fields), np.empty(scalars.shape, np.float32)

        def pull_back(rows: slice) -> None:
            own, _ = resampler.to_own_grid(fields[rows])
            with np.errstate(
                invalid="ignore", over="ignore"
            ):  # A refused sample spoils only itself.
                by_field, by_parameter[rows] = self._backward(
                    self._runner.feed(own, scalars[rows]),
                    resampler.from_own_grid_adjoint(weights[rows]),
                )
                by_input[rows] = resampler.to_own_grid_adjoint(by_field)

        self._workers.run(pull_back, 0, len(fields), self._part(resampler))
        return Gradients.of(by_input, by_parameter, answers)

    @cached_property
    def _backward(self) -> Backward:
        return Backward(self.file.graph)

    def _answer(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Answers:
        own, statistics = resampler.to_own_grid(fields)
        answers = self._run(own, scalars, statistics)
        answers.fields, answers.output_loss = resampler.from_own_grid(answers.fields)
        return answers

    def _run(
        self, own: Singles, scalars: Singles, as_given: Floats | None, fed_back: int = 0
    ) -> Answers:
        """Answer on the graph's own grid.

        `as_given` is the inputs' statistics before resampling, but for the first `fed_back`.
        """
        fields, statistics = self._runner.run_all(own, scalars)
        if as_given is not None:
            columns = np.flatnonzero(np.arange(as_given.shape[1]) % own.shape[1] >= fed_back)
            with np.errstate(over="ignore"):
                statistics[:, columns] = as_given[:, columns]
        refusals, input_loss, error = self._range_check.judge(statistics, scalars)
        if refusals:
            fields[list(refusals)] = np.nan
        return Answers(fields, refusals, input_loss, np.zeros(len(own)), error)

    def _job(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Job:
        shape = (len(fields), *resampler.answer_shape)
        return Job(
            lambda rows: self._answer(fields[rows], scalars[rows], resampler),
            shape,
            self._part(resampler),
            self._workers,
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
        _require_size(len(fields), resampler, max_values)
        return fields, parameter_rows(parameters, len(fields), self.signature), resampler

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


def _expired(timeout: float) -> Refusal:
    return Refusal(Status.EXPIRED, f"the timeout of {timeout} s passed")


def _require_size(count: int, resampler: Resampler, max_values: int) -> None:
    if count > MAX_SAMPLES or count * resampler.values > max_values:
        raise RenoError(
            f"{count} samples of {resampler.values} values pass the limit of {MAX_SAMPLES} "
            f"samples, or {max_values} values, a batch"
        )
