"""Preconditioned L-BFGS that needs only gradients: in float32, energy differences drown first."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import isamax, saxpy, sdot

MEMORY = 4
# The preconditioner follows the point, which drifts slowly.
REFRESH_STEPS = 10
# No node moves further in one step, in thicknesses, or the top layer could turn inside out.
LONGEST_STEP = 0.2
# A step stands unless the slope at its end is this share of the first slope, reversed.
# On a parabola, any share below 1 means that the energy fell.
OVERSHOOT = 0.9


class Descent(NamedTuple):
    """The last point, the number of gradients that it took, and whether it is a minimum."""

    point: Any
    evaluations: int
    converged: bool


def minimise(
    gradient_at: Callable[[Any], Any],
    preconditioner_at: Callable[[Any], Callable[[Any], Any]],
    start: Any,
    is_done: Callable[[Any, float], bool],
    most_evaluations: int,
) -> Descent:
    """Minimise over a flat float32 vector.

    `gradient_at` returns None where the energy is infinite. Its last call is at a converged point.
    `is_done` gets the point and gᵀH⁻¹g, which estimates twice the energy left to lose.
    """
    point, evaluations = start, 1
    while (gradient := gradient_at(point)) is None:
        point, evaluations = point / 2, evaluations + 1
    history: list[tuple[Any, Any, float]] = []
    for count in range(most_evaluations):
        if count % REFRESH_STEPS == 0:
            precondition = preconditioner_at(point)
        uphill = _newton_step(gradient, history, precondition)
        slope = sdot(gradient, uphill)
        if is_done(point, abs(slope)):
            return Descent(point, evaluations, True)
        length = LONGEST_STEP / max(abs(float(uphill[isamax(uphill)])), LONGEST_STEP)
        while evaluations < most_evaluations:
            step = uphill * np.float32(-length)
            moved = point + step
            found, evaluations = gradient_at(moved), evaluations + 1
            ending = np.inf if found is None else -sdot(found, uphill)
            if ending <= OVERSHOOT * slope:
                break
            length *= max(slope / (slope + ending), 0.3)
        else:
            break
        if (curvature := length * (slope + ending)) > 0:
            history = [*history, (step, found - gradient, curvature)][-MEMORY:]
        point, gradient = moved, found
    return Descent(point, evaluations, False)


def _newton_step(
    gradient: Any, history: list[tuple[Any, Any, float]], precondition: Callable[[Any], Any]
) -> Any:
    vector, shares = gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(sdot(step, vector) / curvature)
        saxpy(change, vector, a=-shares[-1])
    vector = precondition(vector)
    for step, change, curvature in history:
        saxpy(step, vector, a=shares.pop() - sdot(change, vector) / curvature)
    return vector
