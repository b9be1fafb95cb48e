"""Finds the stiffest tuning whose margins hold, a little at a time."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.control_model import ControlModel
from reno_ros.control.estimator import Corrections
from reno_ros.control.limits import Limits
from reno_ros.control.margins import Margins, margins
from reno_ros.control.mpc import MAX_VARIABLES, MpcSettings
from reno_ros.control.regulator import Regulator, plan_stride
from reno_ros.errors import RenoError

# The search begins at this many radians for each plan, and gives up below these rad/s.
_STIFFEST, _SOFTEST = 1.2, 2.0
# In rad/s. Above this, a robot has flexible modes that no excitation of ours has shown.
_MOST_BANDWIDTH = 170.0
# Each bandwidth that is tried is this share of the one before, and so is each softer regulator's.
_SEARCH_STEP, _SOFTER = 0.84, 0.7
# The estimator is so many times as fast as the loop: the first of these that the noise allows.
_ESTIMATOR_SPEEDS = 12.0, 4.0, 2.0
# The sensors' noise may take this share of a command's range, and of its slew.
_NOISE_SHARE, _JITTER_SHARE = 0.012, 0.5
# The softest regulator, in rad/s, and the most e-foldings of an unstable robot in its horizon.
_SLOWEST, _MOST_GROWTH = 0.7, 8.0


class Tuning(NamedTuple):
    """Each regulator has its corrections. The first is the stiffest, and has this `noise`."""

    regulators: list[Regulator]
    corrections: list[Corrections]
    noise: Floats

    @property
    def model(self) -> ControlModel:
        """The model that it is for."""
        return self.regulators[0].model


def corrections_at(bandwidth: float, speed: float, dt: float, settings: MpcSettings) -> Corrections:
    """Return the estimator's gains for a loop of this bandwidth, in rad/s."""
    # It must average over the samples between two plans, or their noise would alias.
    stride = plan_stride(dt)
    state = min(-math.expm1(-speed * bandwidth * dt), 2 / (stride + 1))
    return Corrections(state, -state * math.expm1(-settings.disturbance_gain * bandwidth * dt))


def search(
    model: ControlModel, weights: Floats, limits: Limits, is_rate: np.ndarray, settings: MpcSettings
) -> Generator[None, None, Tuning]:
    """Yield after each millisecond or two of work, so that no running loop waits. Or raise."""
    if (size := model.inputs * settings.horizon) > MAX_VARIABLES:
        raise RenoError(f"inputs × horizon is {size}; the limit is {MAX_VARIABLES}")
    bandwidth = _STIFFEST / (plan_stride(model.dt) * model.dt)
    bandwidth = min(bandwidth, 2 * math.pi * settings.bandwidth or _MOST_BANDWIDTH)
    softest, gentleness = (
        min(_SOFTEST, bandwidth / 4),
        max(settings.smoothing / MpcSettings.smoothing, 1.0) ** (-1 / 6),
    )

    def regulator(bandwidth: float) -> Regulator:
        try:
            with np.errstate(over="raise", invalid="raise"):
                return Regulator(
                    model, weights, bandwidth, settings.horizon, settings.horizon_seconds
                )
        except (np.linalg.LinAlgError, FloatingPointError):
            raise RenoError("the model diverges, whatever its inputs") from None

    while True:
        stiffest = regulator(bandwidth)
        for speed in _ESTIMATOR_SPEEDS:
            yield
            found = margins(stiffest, corrections_at(bandwidth, speed, model.dt, settings), is_rate)
            if not (fault := _fault(found, limits, model.dt)) or not found.is_stable:
                break
        yield
        if not fault and gentleness == 1:
            break
        bandwidth, gentleness = (
            (bandwidth * _SEARCH_STEP, gentleness) if fault else (bandwidth * gentleness, 1)
        )
        if fault and bandwidth < softest:
            raise RenoError(f"no tuning is safe: {fault}")
    regulators, usual = [stiffest], model.matrices[model.shares.argmax(), :, : model.states]
    growth = math.log(np.abs(np.linalg.eigvals(usual)).max()) / model.dt
    while (bandwidth := bandwidth * _SOFTER) > _SLOWEST:
        if growth * regulators[-1].seconds / _SOFTER > _MOST_GROWTH:
            break
        try:
            regulators.append(regulator(bandwidth))
        except RenoError:
            break
        yield
    return Tuning(
        regulators,
        [corrections_at(each.bandwidth, speed, model.dt, settings) for each in regulators],
        found.noise,
    )


def _fault(found: Margins, limits: Limits, dt: float) -> str:
    if not found.is_stable:
        return "the loop would be unstable within the uncertainty of the model's gains and delay"
    if (found.noise > _NOISE_SHARE * (limits.input_max - limits.input_min)).any():
        return "the sensors' noise would fill the commands' range"
    if (found.jitter > _JITTER_SHARE * limits.slew * dt).any():
        return "the sensors' noise would use up the slew"
    return ""
