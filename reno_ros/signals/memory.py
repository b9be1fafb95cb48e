"""Running means of a model's own channels, which give its state a memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints

# The most state channels that a memory adds to a model.
MOST_MEANS = 128


@dataclass(frozen=True)
class Memory:
    """Mean j follows the column `sources[j]` of [x, u]:  m⁺ = m + pace · (value − m).

    `steps` are the time constants. A value that is further than `leaps` from its mean is a glitch,
    or the end of one, and the mean starts again there.
    """

    sources: tuple[int, ...] = ()
    steps: tuple[float, ...] = ()
    leaps: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def columns(self) -> Ints:
        """`sources`, as an index."""
        return np.array(self.sources, np.int64)

    @cached_property
    def paces(self) -> Floats:
        """How far each mean moves toward its channel in a step."""
        return -np.expm1(-1 / np.array(self.steps, float))

    def names(self, channels: Sequence[str], dt: float) -> tuple[str, ...]:
        """Name the means of these channels."""
        means = zip(self.sources, self.steps, strict=True)
        return tuple(f"mean({channels[i]}, {1e3 * steps * dt:.3g} ms)" for i, steps in means)

    def matrix(self, channels: int) -> Floats:
        """Return the map from [x, u, means, 1] to the next means. [x, u] has so many `channels`."""
        taken = self.paces[:, None] * np.eye(channels)[self.columns]
        return np.hstack([taken, np.diag(1 - self.paces), np.zeros((len(self), 1))])

    def widened(self, weights: Floats) -> Floats:
        """Turn weights on [x, u, 1] into weights on [x, u, means, 1] that give the same."""
        return np.insert(weights, [weights.shape[-1] - 1] * len(self), 0, axis=-1)

    def has_means_of(self, other: "Memory") -> bool:
        """Whether both follow the same channels at the same paces."""
        return (self.sources, self.steps) == (other.sources, other.steps)

    def empty(self) -> Floats:
        """Return the means of a memory that has seen nothing."""
        return np.full(len(self), np.nan)

    @property
    def arguments(self) -> tuple[Ints, Floats, Floats]:
        """What `remembered` takes of it."""
        return self.columns, self.paces, np.array(self.leaps, float)

    def __call__(self, points: Floats, starts: Bools, means: Floats) -> Floats:
        """Return [x, u, means] for each step, and update `means`. A run begins as if at rest."""
        return remembered(points, starts, *self.arguments, means) if self.sources else points


NO_MEMORY = Memory()


@njit(cache=True, nogil=True)
def remembered(
    points: Floats, starts: Bools, columns: Ints, paces: Floats, leaps: Floats, means: Floats
) -> Floats:
    count, width = points.shape
    wider = np.empty((count, width + len(means)))
    for row in range(count):
        for i in range(width):
            wider[row, i] = points[row, i]
        for j in range(len(means)):
            value = points[row, columns[j]]
            if starts[row] or not abs(value - means[j]) <= leaps[j]:
                means[j] = value
            wider[row, width + j] = means[j]
            means[j] += paces[j] * (value - means[j])
    return wider
