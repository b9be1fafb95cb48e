"""A certified operator, served on any grid with every sample checked."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.answers import Answers, Gradients, PointAnswers, Rollout, RolloutGradients
from reno_ros.operators.engine import Engine
from reno_ros.operators.fields import Singles, as_singles, per_axis
from reno_ros.operators.frames import Shape
from reno_ros.operators.job import Job, Workers
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.points import checked_points, sampled
from reno_ros.operators.range_check import RangeLimits
from reno_ros.operators.resampler import MAX_AXIS_POINTS, Resampler
from reno_ros.operators.sequences import parameter_rows, run_inputs, steps_of
from reno_ros.operators.stepping import Stepper
from reno_ros.settings import from_keywords

Resolution = int | Sequence[int] | None
Centring = str | Sequence[str] | None

MAX_SAMPLES = 1 << 20
# In a batch's inputs, or its answers: 1 GB.
MAX_BATCH_VALUES = 1 << 28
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
        self.has_gradients = not file.certificate.imported
        self._engine = Engine(file, self.limits)
        self._resampler = lru_cache(_RESAMPLERS_KEPT)(self._new_resampler)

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

        Samples not answered within `timeout` seconds are refused as expired.
        """
        fields, scalars, resampler = self._checked(inputs, parameters, resolution, centring)
        if len(fields) == 1 and timeout > 0:
            return self._answer(fields, scalars, resampler)
        return self._job(fields, scalars, resampler).finish(timeout)

    def at_points(
        self,
        inputs: ArrayLike,
        points: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
        timeout: float = math.inf,
    ) -> PointAnswers:
        """Return the answers and their spatial gradients at (points, axes) positions.

        Coordinates run from 0 to the model's extent. A periodic axis wraps around.
        """
        return self.start_at_points(inputs, points, parameters, centring=centring).finish(timeout)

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
        given = {"controls": controls, "resolution": resolution, "centring": centring}
        return self.start_rollout(initial, steps, parameters, **given).finish(timeout)

    def vjp(
        self,
        inputs: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        centring: Centring = None,
        error_cotangent: ArrayLike = 0.0,
        timeout: float = math.inf,
    ) -> Gradients:
        """Return the gradients of Σ cotangent · answers, with a status for each sample.

        The cotangent's grid is the answers'. It may be NaN for a sample that is refused.
        `error_cotangent` adds each error estimate, with this weight, to the sum.
        """
        return self.start_vjp(
            inputs, cotangent, error_cotangent, parameters, centring=centring
        ).finish(timeout)

    def rollout_vjp(
        self,
        initial: ArrayLike,
        cotangent: ArrayLike,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        centring: Centring = None,
        error_cotangent: ArrayLike = 0.0,
        timeout: float = math.inf,
    ) -> RolloutGradients:
        """Return the gradients of Σ cotangent · states. The cotangent is shaped as the rollout."""
        given = {"controls": controls, "centring": centring}
        return self.start_rollout_vjp(
            initial, cotangent, error_cotangent, parameters, **given
        ).finish(timeout)

    def linearise(
        self,
        initial: ArrayLike,
        steps: int | None = None,
        parameters: ArrayLike | None = None,
        *,
        controls: ArrayLike | None = None,
        centring: Centring = None,
        timeout: float = math.inf,
    ) -> tuple[Rollout, Callable[..., RolloutGradients]]:
        """Return a rollout, and a function that gives its `rollout_vjp` for any cotangent."""
        stepper = self._stepper(initial, steps, parameters, True, controls, None, centring)

        def pull_back(
            cotangent: ArrayLike, *, error_cotangent: ArrayLike = 0.0, timeout: float = math.inf
        ) -> RolloutGradients:
            weights = as_singles(cotangent, "cotangent")
            return self._way_back(stepper, weights, error_cotangent, rolls=False).finish(timeout)

        return self._way_forward(stepper).finish(timeout), pull_back

    # Each `start` is as the call of its name, but leaves it to the caller to advance the work.
    # It also takes `max_values`, a lower limit on the batch's size.

    def start(
        self, inputs: ArrayLike, parameters: ArrayLike | None = None, **options: Any
    ) -> Job[Answers]:
        return self._job(*self._checked(inputs, parameters, **options))

    def start_at_points(
        self, inputs: ArrayLike, points: ArrayLike, parameters: ArrayLike | None, **options: Any
    ) -> Job[PointAnswers]:
        geometry = self.signature.geometry
        fields, scalars, resampler = self._checked(inputs, parameters, **options)
        shares, count = checked_points(points, geometry), len(fields)
        shape = (count, len(self.signature.outputs), *shares.shape)
        _require_size(count, math.prod(shape[1:]), options.get("max_values", MAX_BATCH_VALUES))
        arrays = np.empty(shape[:3], np.float32), np.empty(shape, np.float32)
        found = PointAnswers(*arrays, {}, np.full(count, np.nan))

        def work(rows: slice) -> Iterator[None]:
            own, statistics = resampler.to_own_grid(fields[rows])
            answers = self._engine.run(own, scalars[rows], statistics)
            found.refusals.update(answers.refusals_from(rows.start))
            found.error[rows], coefficients = answers.error, geometry.output.analyse(answers.fields)
            for run, values, gradients in sampled(coefficients, shares, geometry):
                if run.start:
                    yield
                found.values[rows, :, run], found.gradients[rows, :, run] = values, gradients

        return Job(work, found, arrays, self._engine.part(resampler), self._workers)

    def start_rollout(
        self, initial: ArrayLike, steps: int | None, parameters: ArrayLike | None, **options: Any
    ) -> Job[Rollout]:
        return self._way_forward(self._stepper(initial, steps, parameters, False, **options))

    def start_vjp(
        self,
        inputs: ArrayLike,
        cotangent: ArrayLike,
        error_cotangent: ArrayLike,
        parameters: ArrayLike | None,
        **options: Any,
    ) -> Job[Gradients]:
        engine, weights = self._engine, as_singles(cotangent, "cotangent")
        engine.require_gradients()
        fields, scalars, resampler = self._checked(inputs, parameters, weights.shape[2:], **options)
        if weights.shape != (len(fields), *resampler.answer_shape):
            raise RenoError(f"the cotangent must be shaped as the answers, not {weights.shape}")
        by_input, by_parameter = (np.empty(each.shape, np.float32) for each in (fields, scalars))
        on_error = engine.error_weights(error_cotangent, (len(fields),))
        found = Gradients.of(by_input, by_parameter, {}, np.full(len(fields), np.nan))

        def work(rows: slice) -> None:
            own, statistics = resampler.to_own_grid(fields[rows])
            answers = engine.run(own, scalars[rows], statistics)
            with np.errstate(invalid="ignore", over="ignore"):  # A refused sample spoils itself.
                by_answer = resampler.from_own_grid_adjoint(weights[rows])
                by_own, by_parameter[rows] = engine.backward(
                    own, scalars[rows], by_answer, on_error[rows]
                )
                by_input[rows] = resampler.to_own_grid_adjoint(by_own)
            found.error[rows] = answers.error
            found.refuse(rows, weights[rows], answers.refusals_from(rows.start))

        return Job(work, found, found.arrays, engine.part(resampler), self._workers)

    def start_rollout_vjp(
        self,
        initial: ArrayLike,
        cotangent: ArrayLike,
        error_cotangent: ArrayLike,
        parameters: ArrayLike | None,
        **options: Any,
    ) -> Job[RolloutGradients]:
        weights = as_singles(cotangent, "cotangent")
        steps, grid = steps_of(weights, self.signature), weights.shape[3:]
        stepper = self._stepper(initial, steps, parameters, True, resolution=grid, **options)
        return self._way_back(stepper, weights, error_cotangent, rolls=True)

    def _answer(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Answers:
        own, statistics = resampler.to_own_grid(fields)
        answers = self._engine.run(own, scalars, statistics)
        answers.fields, answers.output_loss = resampler.from_own_grid(answers.fields)
        return answers

    def _job(self, fields: Singles, scalars: Singles, resampler: Resampler) -> Job[Answers]:
        shape = (len(fields), *resampler.answer_shape)
        whole = Answers(np.empty(shape, np.float32), {}, *np.full((3, len(fields)), np.nan))

        def work(rows: slice) -> None:
            part = self._answer(fields[rows], scalars[rows], resampler)
            whole.fields[rows], whole.error[rows] = part.fields, part.error
            whole.input_loss[rows], whole.output_loss[rows] = part.input_loss, part.output_loss
            whole.refusals.update(part.refusals_from(rows.start))

        return Job(work, whole, [whole.fields], self._engine.part(resampler), self._workers)

    def _stepper(
        self,
        initial: ArrayLike,
        steps: int | None,
        parameters: ArrayLike | None,
        goes_back: bool,
        controls: ArrayLike | None = None,
        resolution: Resolution = None,
        centring: Centring = None,
        max_values: int = MAX_BATCH_VALUES,
    ) -> Stepper:
        run = run_inputs(self.signature, initial, steps, controls, parameters, max_values)
        shape = (len(self.signature.inputs), *run.state.shape[2:])
        resampler = self._resampler(shape, listed(resolution), listed(centring))
        kept = shape[0] * math.prod(self.signature.geometry.grid) * goes_back
        _require_size(math.prod(run.controls.shape[:2]), max(resampler.values, kept), max_values)
        if goes_back:
            self._engine.require_gradients()
        return Stepper(self._engine, run, resampler, goes_back)

    def _way_forward(self, stepper: Stepper) -> Job[Rollout]:
        rollout, part = stepper.rollout, stepper.part
        return Job(stepper.forward, rollout, [rollout.states, rollout.error], part, self._workers)

    def _way_back(
        self, stepper: Stepper, weights: Singles, error_cotangent: ArrayLike, rolls: bool
    ) -> Job[RolloutGradients]:
        if weights.shape != stepper.rollout.shape:
            raise RenoError(f"the cotangent must be shaped as the states, not {weights.shape}")
        found = stepper.gradients()
        on_error = self._engine.error_weights(error_cotangent, weights.shape[:2])
        work = partial(
            stepper.backward, cotangent=weights, on_error=on_error, found=found, rolls=rolls
        )
        return Job(work, found, found.arrays, stepper.part, self._workers)

    def _checked(
        self,
        inputs: ArrayLike,
        parameters: ArrayLike | None,
        resolution: Resolution = None,
        centring: Centring = None,
        max_values: int = MAX_BATCH_VALUES,
    ) -> tuple[Singles, Singles, Resampler]:
        fields = as_singles(inputs, "inputs", max_values)
        resampler = self._resampler(fields.shape[1:], listed(resolution), listed(centring))
        _require_size(len(fields), resampler.values, max_values)
        return fields, parameter_rows(parameters, len(fields), self.signature), resampler

    def _new_resampler(
        self, shape: Shape, resolution: tuple[Any, ...], centring: tuple[str, ...]
    ) -> Resampler:
        self.signature.require_sample(shape)
        geometry, count = self.signature.geometry, len(shape) - 1
        target = per_axis(checked_resolution(resolution or shape[1:]), count, "resolution")
        centrings = per_axis(centring or geometry.centring, count, "centring")
        return Resampler(self.signature, geometry.centred(centrings), shape[1:], target)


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


def _require_size(count: int, values: int, max_values: int) -> None:
    if count > MAX_SAMPLES or count * values > max_values:
        raise RenoError(
            f"{count} samples of {values} values pass the limit of {MAX_SAMPLES} "
            f"samples, or {max_values} values, a batch"
        )
