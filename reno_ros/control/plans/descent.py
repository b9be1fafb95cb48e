"""Descends within the unit box, round the points that are forbidden."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count

import numpy as np
from scipy.optimize import Bounds, minimize

from reno_ros.arrays import Floats

# As a share of the box. L-BFGS knows no curvature yet, and would otherwise leap to a wall.
FIRST_STEP = 0.05
# Progress is judged over at least and at most so many improvements, since L-BFGS gains in spurts.
LEAST_PATIENCE, MOST_PATIENCE = 2, 8
# Of what has been gained in all. A cost below this, a miss of 3%, is near a model's own error.
_NEGLIGIBLE = 1e-3
_MEMORY = 30


class _Settled(Exception):
    pass


def descend(
    slope: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    most: int,
    tolerance: float,
    usual: float,
) -> None:
    """Call `slope`, which gives a cost and its gradient, at up to `most` ever better points.

    The caller keeps the best. A cost that is not finite forbids its point. The descent ends once
    its steps gain less than the share `tolerance` of the cost. A cost's zero may lie anywhere, so
    it counts as no more than its distance from the `usual` one.
    """
    first, gradient = slope(start)
    steepest = np.abs(gradient).max()
    if not (np.isfinite(first) and 0 < steepest < np.inf):
        return
    scale, least = FIRST_STEP / steepest, [first]
    calls = count(2)

    def scaled(flat: Floats) -> tuple[float, Floats]:
        nonlocal gradient
        if np.array_equal(flat, start.ravel()):
            return 0.0, scale * gradient.ravel()
        cost, found = slope(flat.reshape(start.shape))
        if np.isfinite(cost) and np.isfinite(found).all():
            gradient = found
        else:  # A wall a little higher than the start makes the line search step back.
            cost, found = first + FIRST_STEP * steepest, -gradient
        if cost < least[-1]:
            least.append(cost)
            recent, gained = least[-1 - MOST_PATIENCE :], max(usual, first) - cost
            size = np.clip(abs(cost), _NEGLIGIBLE * gained, gained)
            steps = len(recent) - 1
            if steps >= LEAST_PATIENCE and recent[0] - cost <= steps * tolerance * size:
                raise _Settled
        if next(calls) >= most:
            raise _Settled
        return scale * (cost - first), scale * found.ravel()

    options = {"maxcor": _MEMORY, "ftol": 0, "gtol": 0, "maxfun": most, "maxiter": most}
    with suppress(_Settled):
        minimize(scaled, start.ravel(), jac=True, bounds=Bounds(0, 1), options=options)
