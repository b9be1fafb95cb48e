"""Gives a peer its best fair run: uncharged trials of its settings, then the whole budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from torch import nn

from reno_ros import RenoError

# Of the budget, for each trial.
TRIAL_SHARE = 1 / 12


@dataclass(frozen=True)
class Choice:
    """A peer's settings."""

    rate: float
    batch: int
    unroll: int = 1


def best_run(
    trained: Callable[[Choice, float], nn.Module],
    score: Callable[[nn.Module], float],
    batch: int,
    seconds: float,
) -> tuple[nn.Module, Choice]:
    """Walk along the rates while that helps, try half the batch, and train with the best."""
    scores: dict[Choice, float] = {}

    def best_with(choice: Choice) -> Choice:
        try:
            scores[choice] = np.nan_to_num(
                score(trained(choice, TRIAL_SHARE * seconds)), nan=np.inf
            )
        except RenoError:
            scores[choice] = np.inf
        return min(scores, key=scores.get)

    best_with(Choice(1e-2, batch))
    rises = best_with(Choice(3e-2, batch)).rate > 1e-2
    best = best_with(Choice(1e-1 if rises else 3e-3, batch))
    best = best_with(replace(best, batch=batch // 2))
    return trained(best, seconds), best
