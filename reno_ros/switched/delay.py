"""Finds how late the inputs act."""

from collections.abc import Callable

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.regression import Standardiser, solve_ridge

# The longest delay that is looked for, in seconds, and on a slow stream in steps.
LONGEST_SECONDS = 0.04
LONGEST_STEPS = 4
# A delay must shrink the variance of what is left unexplained by this share.
_LEAST_GAIN = 0.05
_GRID = 8


def find_delay(
    inputs_at: Callable[[float], Floats],
    others: Floats,
    targets: Floats,
    weights: Floats,
    dt: float,
    least_gain: float = _LEAST_GAIN,
) -> float:
    """Return the delay in steps at which the inputs, with `others`, best explain the targets.

    `inputs_at(delay)` gives the inputs of the rows. `others` holds a column of ones.
    """
    prompt = inputs_at(0.0)
    if not prompt.shape[1]:
        return 0.0
    scale, roots = Standardiser.of(prompt), np.sqrt(weights / weights.sum())[:, None]
    basis = others * roots
    projection = solve_ridge(basis.T @ basis, basis.T, 1e-9).T
    left = targets * roots
    left -= basis @ (projection @ left)
    spread = left.T @ left
    spread += np.diag(1e-3 * np.diag(spread) + 1e-12)

    def cost(delay: float) -> float:
        own = (inputs_at(delay) - scale.mean) * scale.inverse_spread * roots
        own -= basis @ (projection @ own)
        cross = own.T @ left
        return float(np.linalg.slogdet(spread - solve_ridge(own.T @ own, cross, 1e-9) @ cross)[1])

    spacing = max(LONGEST_SECONDS / dt, LONGEST_STEPS) / _GRID
    costs = {delay: cost(delay) for delay in (spacing * np.arange(_GRID + 1)).tolist()}
    for reach in (spacing / 2, spacing / 4, spacing / 8):
        best = min(costs, key=costs.__getitem__)
        costs |= {delay: cost(delay) for delay in (best - reach, best + reach) if delay > 0}
    best = min(costs, key=costs.__getitem__)
    return best if costs[0] - costs[best] > least_gain else 0.0
