"""Tells a load that was picked up or put down from a touch.

A load pulls along gravity, and pulls the same wherever the tip goes. A touch does neither.
"""

import math

import numpy as np
from numba import njit

from reno_ros.arrays import Floats
from reno_ros.body.causes import distance, posterior, whitener
from reno_ros.body.regressors import LOAD_OFFSET
from reno_ros.body.rigid_body import GRAVITY

# A weight explains the torques if what it leaves would count as free, within this share of it.
_VERTICAL = 0.04
# It is steady if it stays within this share of itself for so many seconds. A hand can hold a
# resting arm as steadily as that, but not for the longer time.
_STEADY_SHARE, _STEADY_SECONDS, _RESTING_SECONDS = 0.1, 0.08, 0.3
# A tip that moves at this share of the reach a second is not being held, and one that has risen or
# sunk by the second share under a steady force is on no surface.
_MOVING, _TRAVEL = 0.03, 0.015
# What was picked up is put down to within this share.
_SAME_MASS = 0.2
_KNOWN_CENTRE = 0.1

# The mean of a steady mass, how long it has been steady, and how far the tip has risen: since then,
# and since the force first looked like a weight.
MEMORY = 4
MASS, _SECONDS, _HEIGHT, _RISE = range(MEMORY)


@njit(cache=True, nogil=True)
def weigh(
    residual: Floats,
    covariance: Floats,
    loads: Floats,
    carried: Floats,
    force: Floats,
    threshold: float,
    reach: float,
) -> tuple[float, float]:
    """Return the change of mass that would explain the residual, or 0, and its deviation.

    `force` on the tip explains it too, and a touch begins at the squared distance `threshold`.
    """
    size = math.sqrt(force[0] ** 2 + force[1] ** 2 + force[2] ** 2) / GRAVITY
    basis = loads * (-size * LOAD_OFFSET * reach)
    basis[:, 0] *= 10 / (LOAD_OFFSET * reach)
    if force[2] > 0 and carried[0] > size / 2:
        # Where the load's centre is, is known, and a surface's friction must not pass for it.
        basis[:, 0] = loads @ carried * (-10 * size / carried[0])
        basis[:, 1:] *= _KNOWN_CENTRE
    white = whitener(covariance, basis)[0]
    mean, doubt = posterior(white, basis, residual, 1)
    mass, deviation = 10 * size * mean[0], 10 * size * math.sqrt(max(doubt[0, 0], 0.0))
    slack = (_VERTICAL * size / max(deviation, 1e-12)) ** 2
    is_weight = distance(white, residual) < threshold + slack
    return (mass if is_weight and abs(mass) > size / 2 else 0.0), deviation


@njit(cache=True, nogil=True)
def follow(
    mass: float,
    deviation: float,
    carried: float,
    velocity: Floats,
    reach: float,
    seconds: float,
    memory: Floats,
) -> tuple[bool, bool]:
    """Return whether a change of `mass` is no touch, and whether to take it on as the load now."""
    if not mass or abs(mass - memory[MASS]) > _STEADY_SHARE * abs(mass) + 2 * deviation:
        memory[MASS], memory[_SECONDS], memory[_HEIGHT] = mass, 0.0, 0.0
    if not mass:
        memory[_RISE] = 0.0
        return False, False
    memory[_SECONDS] += seconds
    memory[MASS] += (mass - memory[MASS]) * seconds / memory[_SECONDS]
    memory[_HEIGHT:] += seconds * velocity[2]
    is_steady = memory[_SECONDS] > _STEADY_SECONDS
    if mass > 0:
        is_moving = float(np.sum(velocity**2)) > (_MOVING * reach) ** 2
        is_carried = (is_steady and is_moving) or memory[_SECONDS] > _RESTING_SECONDS
        return is_steady or is_moving, is_carried
    # A table pushes up as a load that is put down does, so this takes more.
    is_same = abs(mass + carried) < _SAME_MASS * carried + deviation
    is_down = is_steady and (is_same or abs(memory[_HEIGHT]) > _TRAVEL * reach)
    is_in_the_air = memory[_RISE] > 0 or memory[_RISE] < -_TRAVEL / 3 * reach
    return is_down or (is_in_the_air and -mass < (1 + _SAME_MASS) * carried), is_down
