"""The few made-up samples that a model file keeps, so that it can be re-measured alone."""

from dataclasses import dataclass

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Reals, Singles
from reno_ros.operators.signature import Signature

MAX_PROBES = 8
# An answer near zero is compared with this many standard deviations, and not with itself.
_SMALLEST_SIZE = 0.25


@dataclass(frozen=True)
class Probes:
    """Inputs and torch's answers as (probes, channels, *modes) coefficients, and the parameters."""

    inputs: Singles
    parameters: Singles
    outputs: Singles

    def __post_init__(self) -> None:
        finite = all(np.isfinite(array).all() for array in vars(self).values())
        if not finite or not 1 <= len(self.inputs) <= MAX_PROBES:
            raise RenoError(f"a model needs 1 to {MAX_PROBES} probes, with finite answers")


def discrepancy(found: Reals, expected: Reals, signature: Signature) -> float:
    """Return the relative L2 difference of two batches of answers, in its worst sample and channel.

    Both are values on one grid, and sizes are about the channels' means. The result is infinite
    if either is not finite.
    """
    if not (np.isfinite(found).all() and np.isfinite(expected).all()):
        return np.inf
    grid = tuple(range(2, expected.ndim))
    floor = [_SMALLEST_SIZE * channel.deviation for channel in signature.outputs]
    means = np.reshape([channel.mean for channel in signature.outputs], (-1, *[1] * len(grid)))
    size = np.maximum(np.sqrt(np.square(expected - means).mean(axis=grid)), floor)
    return float((np.sqrt(np.square(found - expected, dtype=float).mean(axis=grid)) / size).max())
