"""What a plan's variables mean: their bounds, and the model's inputs that they make."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles, as_singles

# Over all of a plan's steps.
MAX_VARIABLES = 4096
# As a share of the box. The maps may work in float32, whose rounding a smaller one would magnify.
NUDGE = 1e-3

# Maps (rows, variables) to one entry for each row.
RowMap = Callable[[Floats], ArrayLike]


class Drive(NamedTuple):
    """(plans, steps, channels, *grid) controls, and (plans, steps, scalars) parameters."""

    controls: Singles | None
    parameters: Singles | None


class Variables:
    """The search works on (plans, steps, variables) points of the unit box."""

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        steps: int,
        controls: RowMap | None,
        parameters: RowMap | ArrayLike | None,
    ) -> None:
        least, most = (np.atleast_1d(np.asarray(each, float)) for each in (low, high))
        self.shape = max(steps, 1), max(least.shape[-1], most.shape[-1])
        if not 0 < self.shape[0] * self.shape[1] <= MAX_VARIABLES:
            raise RenoError(f"a plan has 1 to {MAX_VARIABLES} variables, over all its steps")
        try:
            self.low, self.high = (np.broadcast_to(each, self.shape) for each in (least, most))
        except ValueError:
            raise RenoError(
                f"the bounds must be (variables,) or (steps, variables), not {least.shape} and "
                f"{most.shape}"
            ) from None
        self.span = self.high - self.low
        if not ((self.span >= 0) & (self.span < np.inf)).all():
            raise RenoError(f"the bounds must be finite, with low ≤ high: not {least}, {most}")
        if controls is None and parameters is None:
            parameters = np.asarray
        elif controls is None and not callable(parameters):
            raise RenoError("the variables act on nothing: give a function as `controls`")
        self._controls, self._parameters = controls, parameters

    @property
    def act_by_controls_alone(self) -> bool:
        """Whether the parameters, if there are any, are constants."""
        return not callable(self._parameters)

    def values(self, points: Floats) -> Floats:
        """Return points in the user's units."""
        return np.minimum(self.low + self.span * points, self.high)

    def points(self, values: Floats) -> Floats:
        """Return the points nearest to values in the user's units."""
        return ((values - self.low) / np.where(self.span > 0, self.span, np.inf)).clip(0, 1)

    def controls(self, values: Floats) -> Singles:
        """Map (..., variables) values to (..., channels, *grid) fields."""
        assert self._controls
        return _mapped(self._controls, values, "controls", 3)

    def drive(self, points: Floats) -> Drive:
        """Return what the model is given for these points."""
        values, scalars = self.values(points), None
        if callable(self._parameters):
            scalars = _mapped(self._parameters, values, "parameters", 2)
        elif self._parameters is not None:
            row = np.atleast_1d(as_singles(self._parameters, "parameters"))
            scalars = np.broadcast_to(row, (*points.shape[:2], row.shape[-1]))
        return Drive(self.controls(values) if self._controls else None, scalars)

    def nudges(self, point: Floats) -> Floats:
        """Return a small step for each variable, which stays in the box."""
        return np.where(point > 0.5, -NUDGE, NUDGE)

    def pull_back(self, point: Floats, drive: Drive, gradients: Drive) -> Floats:
        """Carry the gradients by one plan's drive on to its point.

        A step's drive depends on its own row alone, so one nudge serves every step at once.
        """
        gradient, nudges = np.zeros(self.shape), self.nudges(point)
        for index, unit in enumerate(np.eye(self.shape[1])):
            nudged = self.drive((point + unit * nudges)[None])
            for before, after, slope in zip(drive, nudged, gradients, strict=True):
                if before is not None and after is not None and slope is not None:
                    change, each = (a.reshape(len(point), -1) for a in (after - before, slope))
                    gradient[:, index] += np.einsum("ij,ij->i", change, each)
        return gradient / nudges


def _mapped(function: RowMap, values: Floats, name: str, least_dimensions: int) -> Singles:
    rows = values.reshape(-1, values.shape[-1])
    mapped = as_singles(function(rows), name)
    if mapped.ndim < least_dimensions or len(mapped) != len(rows):
        wanted = "(rows, channels, *grid)" if least_dimensions == 3 else "(rows, scalars)"
        raise RenoError(f"{name} must map {rows.shape} variables to {wanted}, not {mapped.shape}")
    return mapped.reshape(*values.shape[:-1], *mapped.shape[1:])
