"""Inputs as they act on the robot, some steps after they were logged."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats

# The most state channels that all inputs' delay lines add to a model together.
MOST_CHANNELS = 160


@dataclass(frozen=True)
class DelayLine:
    """Delays each of `inputs` by `delay` steps, through `stages` values that are linear in them.

    Stage k is the input k steps ago, and a fraction of a step mixes the last two. Where that would
    pass `MOST_CHANNELS`, each stage is a short lag instead, and their mean delay is the same.
    """

    delay: float
    inputs: int

    @cached_property
    def stages(self) -> int:
        """The values that are kept of each input."""
        return min(math.ceil(self.delay), max(MOST_CHANNELS // max(self.inputs, 1), 1))

    @cached_property
    def weights(self) -> tuple[float, float]:
        """How far a stage moves toward the one before in a step, and the last stage's share."""
        if self.stages < self.delay:
            return self.stages / self.delay, 1.0
        return 1.0, float(self.delay + 1 - self.stages)

    def names(self, inputs: tuple[str, ...]) -> tuple[str, ...]:
        """Name the stages: every input's first, then every input's second, and so on."""
        return tuple(f"delayed({name}, {k + 1})" for k in range(self.stages) for name in inputs)

    def matrices(self) -> tuple[Floats, Floats]:
        """Return the maps from [stages, inputs] to the next stages, and to the inputs that act."""
        (pace, share), order = self.weights, np.roll(np.eye(self.stages + 1), -1, axis=1)
        onward = (1 - pace) * order[1:] + pace * order[:-1]
        acting = share * order[-1:] + (1 - share) * order[-2:][:1]
        each = np.eye(self.inputs)
        return np.kron(onward, each).astype(float), np.kron(acting, each).astype(float)

    def empty(self) -> Floats:
        """Return the memory of a line that has seen nothing."""
        return np.full((self.stages + 1, self.inputs), np.nan)

    def __call__(self, inputs: Floats, starts: Bools, memory: Floats | None = None) -> Floats:
        """Return the inputs that act in each step. A run begins as if its first had always held."""
        if not self.stages or not self.inputs:
            return inputs
        memory = self.empty() if memory is None else memory
        return delayed(np.ascontiguousarray(inputs), starts, memory, *self.weights)

    def along(self, stages: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        """Run (runs, steps, inputs) from each run's `stages`, or with none, as `__call__` does.

        Returns the inputs that act, and the stages after each step.
        """
        runs, steps, width = inputs.shape
        acting, later = np.empty(inputs.shape), np.empty((runs, steps, stages.shape[1]))
        if not stages.shape[1]:
            starts = np.arange(runs * steps) % max(steps, 1) == 0
            return self(inputs.reshape(runs * steps, width), starts).reshape(inputs.shape), later
        onward, leaving = self.matrices()
        for step in range(steps):
            known = np.hstack([stages, inputs[:, step]])
            acting[:, step], stages = known @ leaving.T, known @ onward.T
            later[:, step] = stages
        return acting, later


@njit(cache=True, nogil=True)
def delayed(inputs: Floats, starts: Bools, memory: Floats, pace: float, share: float) -> Floats:
    acting, last = np.empty(inputs.shape), len(memory) - 1
    for row in range(len(inputs)):
        for k in range(last + 1 if starts[row] or np.isnan(memory[0, 0]) else 1):
            for i in range(inputs.shape[1]):
                memory[k, i] = inputs[row, i]
        for i in range(inputs.shape[1]):
            acting[row, i] = share * memory[last, i] + (1 - share) * memory[last - 1, i]
        for k in range(last, 0, -1):
            for i in range(inputs.shape[1]):
                memory[k, i] = pace * memory[k - 1, i] + (1 - pace) * memory[k, i]
    return acting
