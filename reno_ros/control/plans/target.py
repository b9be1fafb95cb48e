"""The usual cost: how far the predicted field is from a wanted one."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles, as_singles


class Target:
    """mean(weights · (state − field)²) + effort · mean(v²) + travel · mean((v⁺ − v)²).

    The state is the last, or with `every_step` each of them. v holds the plan's variables.
    `field` and `weights` broadcast to (channels, *grid), or then to (steps, channels, *grid).
    """

    def __init__(
        self,
        field: ArrayLike,
        weights: ArrayLike = 1.0,
        *,
        every_step: bool = False,
        effort: float = 0.0,
        travel: float = 0.0,
    ) -> None:
        self.field, self.weights = as_singles(field, "the target"), as_singles(weights, "weights")
        self.every_step, self._effort, self._travel = every_step, effort, travel
        factors = np.append(self.weights, [effort, travel])
        if not (np.isfinite(self.field).all() and ((factors >= 0) & (factors < np.inf)).all()):
            raise RenoError("a target must be finite, and its weights finite and not negative")

    def __call__(self, states: Singles, variables: Floats) -> Floats:
        """Return the cost of each candidate's states and variables."""
        misses = self._misses(states, variables)
        squares = (self.weights * misses * misses).reshape(len(states), -1)
        rows = variables.reshape(len(states), -1, variables.shape[-1])
        return squares.mean(axis=1, dtype=float) + (rows * (self.penalty(rows) @ rows)).sum((1, 2))

    def gradient(self, states: Singles, variables: Floats) -> tuple[Singles, Floats]:
        """Return the gradients of each candidate's cost, by its states and by its variables."""
        misses, by_state = self._misses(states, variables), np.zeros_like(states)
        self._counted(by_state, variables)[:] = self.weights * misses * (2 / misses[0].size)
        rows = variables.reshape(len(states), -1, variables.shape[-1])
        return by_state, (2 * self.penalty(rows) @ rows).reshape(variables.shape)

    def penalty(self, rows: Floats) -> Floats:
        """Return the (steps, steps) Q for which Σ vᵀ Q v is the cost of effort and travel."""
        return _penalty(*rows.shape[-2:], self._effort, self._travel)

    def last_step(self, states: Singles, rows: Floats) -> tuple[Singles, Floats]:
        """Return m and Q for which Σ mean((m + change)²) + Σ vᵀ Q v bounds the last step's cost.

        That is up to a factor and a constant, for any change to one plan's last state.
        """
        misses, most = self._misses(states[None], rows[None])[0], self.weights.max() or 1.0
        weighted = self.weights / most * misses
        scale = states.shape[1] * (len(states) if self.every_step else 1) / most
        return weighted[-1] if self.every_step else weighted, scale * self.penalty(rows)

    def _counted(self, states: Singles, variables: Floats) -> Singles:
        return states[:, -1] if variables.ndim == 3 and not self.every_step else states

    def _misses(self, states: Singles, variables: Floats) -> Singles:
        counted = self._counted(states, variables)
        try:
            np.broadcast_to(self.weights, counted.shape[1:])
            return counted - np.broadcast_to(self.field, counted.shape[1:])
        except ValueError:
            raise RenoError(
                f"the target, {self.field.shape}, and its weights, {self.weights.shape}, must "
                f"broadcast to the states, {counted.shape[1:]}"
            ) from None


@lru_cache(maxsize=8)
def _penalty(steps: int, count: int, effort: float, travel: float) -> Floats:
    changes = np.diff(np.eye(steps), axis=0)
    return (
        effort / steps * np.eye(steps) + travel / max(steps - 1, 1) * changes.T @ changes
    ) / count
