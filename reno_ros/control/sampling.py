"""A sampling search that minimises a cost that is cheap in batches, within a box."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.settings import Settings, setting

# The share of the candidates that the next round is drawn around.
ELITE_SHARE = 0.125
# How far from those, as a share of the box, in the second round and in the last. The elite's own
# spread would collapse before they reach the bottom.
FIRST_SPREAD, LAST_SPREAD = 0.1, 0.01


@dataclass(frozen=True)
class SearchSettings(Settings):
    """How hard to search."""

    candidates: int = setting(64, "Candidates a round, all in one batch.", low=2, high=4096)
    rounds: int = setting(5, "Rounds. The first covers the whole box.", low=1, high=1000)
    seed: int = setting(0, "Fixes the candidates.", low=0, high=2**32)


def cheapest(
    cost: Callable[[Floats], Floats], low: ArrayLike, high: ArrayLike, settings: SearchSettings
) -> Floats | None:
    """Return the best point found, or None if none was allowed.

    `cost` maps (candidates, dimensions) points to costs. One that is not finite forbids its point.
    """
    low, high = np.asarray(low, float), np.asarray(high, float)
    if low.ndim != 1 or low.shape != high.shape or not np.isfinite([low, high]).all():
        raise RenoError(f"the box's corners must be finite and of one length, not {low}, {high}")
    if (low > high).any():
        raise RenoError(f"the box's low corner, {low}, is beyond its high one, {high}")
    random, shape = np.random.default_rng(settings.seed), (settings.candidates, len(low))
    elite, costs = np.empty((0, len(low))), np.empty(0)
    size = max(round(ELITE_SHARE * settings.candidates), 1)
    for spread in 0, *np.geomspace(FIRST_SPREAD, LAST_SPREAD, settings.rounds - 1):
        if not len(elite):
            fresh = random.uniform(low, high, shape)
        else:
            # Centring on each of the elite, and not on their mean, keeps separate valleys alive.
            centres = elite[random.integers(len(elite), size=settings.candidates)]
            fresh = random.normal(centres, spread * (high - low)).clip(low, high)
        elite, costs = np.concatenate([elite, fresh]), np.concatenate([costs, cost(fresh)])
        allowed = np.flatnonzero(np.isfinite(costs))
        kept = allowed[np.argsort(costs[allowed])[:size]]
        elite, costs = elite[kept], costs[kept]
    return elite[0] if len(elite) else None
