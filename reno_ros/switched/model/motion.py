"""The stream as mechanics sees it: positions, velocities, delayed inputs and accelerations."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Which state channels are `positions`, and which `movers` have an acceleration to explain.

    A mover is a velocity, or a channel of its own such as a force. The positions in `rates` have no
    prompt velocity, so their change in a step is a further mover.
    """

    positions: Ints
    movers: Ints
    rates: Ints

    @property
    def targets(self) -> int:
        """The number of accelerations."""
        return len(self.movers) + len(self.rates)

    def table(
        self, before: Floats, changes: Floats, inputs: Floats, starts: Bools, last: Floats
    ) -> Floats:
        """Return [positions, movers, inputs, accelerations] for each step.

        `last` holds the changes of the step before the first, and is updated.
        """
        return motion_table(
            before, changes, inputs, starts, last, self.positions, self.movers, self.rates
        )


@njit(cache=True, nogil=True)
def motion_table(
    before: Floats,
    changes: Floats,
    inputs: Floats,
    starts: Bools,
    last: Floats,
    positions: Ints,
    movers: Ints,
    rates: Ints,
) -> Floats:
    moving, driven = len(positions), len(positions) + len(movers) + len(rates)
    accelerated = driven + inputs.shape[1]
    table = np.empty((len(before), accelerated + len(movers) + len(rates)))
    for row in range(len(before)):
        for i, column in enumerate(positions):
            table[row, i] = before[row, column]
        for i, column in enumerate(movers):
            table[row, moving + i] = before[row, column]
            table[row, accelerated + i] = changes[row, column]
        for i, column in enumerate(rates):
            earlier = changes[row, column] if starts[row] else last[column]
            table[row, moving + len(movers) + i] = earlier
            table[row, accelerated + len(movers) + i] = changes[row, column] - earlier
            last[column] = changes[row, column]
        for i in range(inputs.shape[1]):
            table[row, driven + i] = inputs[row, i]
    return table
