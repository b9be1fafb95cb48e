"""The delay that a model needs: from an input to its effect on the state as it is measured."""

import numpy as np

from reno_ros.arrays import Bools
from reno_ros.signals.pairs import Pairs
from reno_ros.signals.smoothing import Decimator
from reno_ros.switched.delay import find_delay
from reno_ros.switched.regression import Standardiser, inverse, solve_ridge

# A delay is stated if it explains this share of the variance that each channel has left.
_LEAST_GAIN = 0.1


def model_delay(pairs: Pairs, free: Bools, stride: int, dt: float) -> float:
    """Return it in steps, from the `free` pairs. A filter on a velocity adds to it."""
    slow, (states, inputs) = (
        Decimator(pairs.starts, stride),
        np.split(pairs.points, [pairs.states], axis=1),
    )
    if not inputs.size:
        return 0.0
    inputs, points, changes = np.ascontiguousarray(inputs), slow(states), slow(pairs.changes)
    others, targets = Standardiser.of(points)(points), changes * inverse(changes.std(axis=0))
    weights = slow(free[:, None].astype(float))[:, 0] ** 20 * slow.is_whole + 1e-9
    left = (
        targets
        - others @ solve_ridge((others.T * weights) @ others, (others.T * weights) @ targets).T
    )
    # A position's change is its velocity's, whatever the input, so it has nothing to tell.
    sizes = np.sqrt(weights @ left**2 / weights.sum())
    telling = sizes >= sizes.max() / 5
    weights /= 4 + ((left * inverse(sizes))[:, telling] ** 2).mean(axis=1)
    delay = find_delay(
        lambda delay: slow(inputs, delay),
        others,
        targets[:, telling],
        weights,
        dt,
        _LEAST_GAIN * telling.sum(),
    )
    # Less than this share of a step is not worth another channel of the state.
    return float(round(delay)) if abs(delay - round(delay)) < 0.2 or delay > 10 else delay
