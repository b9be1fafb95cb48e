"""A sampling search in the unit box, for a cost that is cheap in batches."""

from collections.abc import Callable

import numpy as np
from scipy.stats import qmc

from reno_ros.arrays import Floats

# The share of the candidates that the next round is drawn around.
ELITE_SHARE = 0.125
# How far from those, as a share of the box, in the second round and in the last. The elite's own
# spread would collapse before they reach the bottom.
FIRST_SPREAD, LAST_SPREAD = 0.1, 0.01


def ranked(
    cost: Callable[[Floats], Floats],
    guesses: Floats,
    candidates: int,
    rounds: int,
    random: np.random.Generator,
) -> Floats:
    """Return the allowed points that were tried, from the cheapest. The guesses go first.

    `cost` maps (candidates, steps, variables) points to costs. One that is not finite forbids its
    point.
    """
    shape, size = (candidates, *guesses.shape[1:]), max(round(ELITE_SHARE * candidates), 1)
    points, costs = guesses, cost(guesses)
    for index, spread in enumerate([0, *np.geomspace(FIRST_SPREAD, LAST_SPREAD, rounds - 1)]):
        if index and len(points):
            # Centring on each of the elite, and not on their mean, keeps separate valleys alive.
            centres = points[random.integers(min(size, len(points)), size=candidates)]
            moves = 12**0.5 * spread * (_held(random.random(shape), random) - 0.5)
            fresh = (centres + moves).clip(0, 1)
        else:
            even = qmc.Halton(shape[2], seed=random).random(candidates * shape[1])
            fresh = _held(random.permutation(even).reshape(shape), random)
        points, costs = np.concatenate([points, fresh]), np.concatenate([costs, cost(fresh)])
        order = np.argsort(costs)[: np.isfinite(costs).sum()]
        points, costs = points[order], costs[order]
    return points


def _held(sequences: Floats, random: np.random.Generator) -> Floats:
    """Have each sequence hold its rows for a while, since fresh ones would average out."""
    count, steps = sequences.shape[:2]
    pace = steps ** -random.random(count)
    for step in range(1, steps):
        held = random.random(count) > pace
        sequences[held, step] = sequences[held, step - 1]
    return sequences
