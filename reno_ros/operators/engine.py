"""A model's graph at work on its own grid: checked answers forwards, and gradients backwards."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.answers import Answers
from reno_ros.operators.consistency import export_error
from reno_ros.operators.fields import Singles
from reno_ros.operators.foreign import ForeignRunner
from reno_ros.operators.gradients import Backward
from reno_ros.operators.graph import tensor_shapes
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import RangeCheck, RangeLimits
from reno_ros.operators.resampler import Resampler
from reno_ros.operators.runner import Runner
from reno_ros.operators.sample_statistics import with_statistics
from reno_ros.operators.sequences import error_cotangents

# Values that one part of a batch makes inside the graph. About 4 ms of work, which is how long
# another request may wait. Half as many would be 5% slower.
_PART_VALUES = 1 << 23
_WARM_UPS = 3


class Engine:
    """Raises a `RenoError` unless the graph gives the answers that its file records."""

    def __init__(self, file: ModelFile, limits: RangeLimits) -> None:
        certificate, self.signature, self._file = file.certificate, file.signature, file
        self.horizon, reference = certificate.horizon, certificate.reference(file.signature)
        self._runner = (
            ForeignRunner(file.graph, reference)
            if certificate.imported
            else Runner(with_statistics(file.graph, file.signature), reference)
        )
        self._range_check = RangeCheck(file.signature, limits, certificate.error_limit)
        shapes = tensor_shapes(file.graph)
        self._graph_values = sum(math.prod(shapes[n.output[0]]) for n in file.graph.graph.node)
        error = max(export_error(self._runner, file.probes) for _ in range(_WARM_UPS))
        if error > certificate.rounding_tolerance(file.signature):
            raise RenoError(f"the graph was altered: it is {error:.1e} from its recorded answers")

    def part(self, resampler: Resampler) -> int:
        """Return how many samples to work on at once."""
        if self._file.certificate.imported:
            return 1
        return max(_PART_VALUES // max(self._graph_values, 4 * resampler.values), 1)

    def run(
        self, own: Singles, scalars: Singles, as_given: Floats | None, fed_back: int = 0
    ) -> Answers:
        """Answer and judge.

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

    def backward(
        self, own: Singles, scalars: Singles, cotangent: NDArray[Any], on_error: Singles
    ) -> tuple[Singles, Singles]:
        """Return the gradients of Σ cotangent · answers + Σ on_error · error estimates."""
        feed = self._runner.feed(own, scalars)
        if on_error.any():
            return self._backward_of_error(feed, cotangent, on_error)
        return self._backward(feed, cotangent)

    def error_weights(self, given: ArrayLike, shape: tuple[int, ...]) -> Singles:
        """Return a checked cotangent of error estimates of this shape."""
        weights = error_cotangents(given, shape)
        if weights.any() and not self._file.certificate.error_limit:
            raise RenoError("error_cotangent needs a model that estimates its error")
        return weights

    def require_gradients(self) -> None:
        """Raise if `backward` cannot work."""
        if self._file.certificate.imported:
            raise RenoError("an imported network has no gradients: take differences of its answers")

    @cached_property
    def _backward(self) -> Backward:
        return Backward(self._file.graph)

    @cached_property
    def _backward_of_error(self) -> Backward:
        return Backward(self._file.graph, of_error=True)
