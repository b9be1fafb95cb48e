"""Turns steps into positions, velocities, accelerations and efforts of one and the same moment.

All pass through one causal low-pass filter. The equation of motion holds for the filtered signals
nearly as it does for the raw ones. The filter has three poles, since with two an encoder's noise,
differenced twice, would pass at every frequency.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats
from reno_ros.body.layout import BodyLayout
from reno_ros.body.rigid_body import AT_REST, BASE
from reno_ros.signals.steps import Steps, step_clock, values_of
from reno_ros.signals.timing import Timing

# The filter has forgotten its start after this many times its delay.
_SETTLING = 3.0
# Of the pair of poles. Butterworth's 0.5 lets the least noise through, but overshoots by 8%.
_DAMPING = 0.6
# A stream never settles while its mean step, over so many, is outside these multiples of dt.
_PACE_STEPS, _FASTEST, _SLOWEST = 64, 0.7, 1.7
# The accelerometer's mean over this many seconds, turned with the gyro, points up.
_LEVELLING_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class BodySensing:
    """How a stream is read.

    `smoothing` is the filter's delay in seconds. Accelerations come `from_velocities` if
    those are much the quieter. An effort is paired with the motion of `lag` steps later.
    `imu_axes` turns the IMU's axes into the root's, and is 0 if the IMU is of no use. A sample is a
    glitch if it passes `limits`: an acceleration, and an effort. A sensor is dead if it repeats
    itself for longer than `holds`: seconds for the efforts and the IMU. Encoders do stand still.
    """

    timing: Timing
    smoothing: float
    from_velocities: bool
    lag: float
    imu_axes: Floats
    limits: Floats
    holds: Floats

    @property
    def delay(self) -> float:
        """The steps by which an effort acts late. A second difference lags half a step itself."""
        return max(self.lag - 0.5 * (not self.from_velocities), 0.0)

    @property
    def latency(self) -> float:
        """The seconds by which filtered motion lags the newest sample."""
        weights = low_pass(self.smoothing / self.timing.dt)
        steps = (
            weights[1:] @ [1, 2, 3] / weights[0] + max(-self.lag, 0) + 1 - self.from_velocities / 2
        )
        return float(steps * self.timing.dt)


class FilteredMotion(NamedTuple):
    """One row a step. `velocities` and `accelerations` begin with the root's, gravity included.

    `upward` is a unit vector. `age` is the seconds since the filter began, at a start, a gap or a
    glitch, and `settled` whether that is long enough. `held` is as `BodySensing.holds`.
    """

    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats
    efforts: Floats
    upward: Floats
    held: Floats
    age: Floats
    settled: Bools

    def take(self, rows: np.ndarray | slice) -> "FilteredMotion":
        """Keep some rows."""
        return FilteredMotion._make(np.ascontiguousarray(column[rows]) for column in self)


@lru_cache(maxsize=16)
def low_pass(delay: float) -> Floats:
    """Return the weights of an input and the last three outputs, for about this delay in steps."""
    pair = -_DAMPING + 1j * math.sqrt(1 - _DAMPING**2)
    rate = (1 + 2 * _DAMPING) / max(delay, 0.01)
    feedback = -np.poly(np.exp(rate * np.array([-1, pair, pair.conjugate()]))).real[1:]
    return np.r_[1 - feedback.sum(), feedback]


@njit(cache=True, inline="always")
def low_pass_step(weights: Floats, rows: Floats, column: int) -> None:
    """Advance one column of `rows`, which are an input and the last three outputs."""
    output = weights[0] * rows[0, column]
    for k in range(3, 0, -1):
        output += weights[k] * rows[k, column]
        rows[k, column] = rows[k - 1, column] if k > 1 else output


class Conditioner:
    """Takes one batch of steps after another."""

    def __init__(self, layout: BodyLayout, sensing: BodySensing) -> None:
        self._sensing, self._is_revolute = sensing, layout.robot.is_revolute
        has_imu = layout.has_imu and sensing.imu_axes.any()
        self._kinds = np.array([sensing.from_velocities, layout.has_efforts, has_imu])
        joints = len(self._is_revolute)
        edges = np.cumsum([0, joints, BASE + joints, BASE + joints, joints, 3, 2])
        self._columns = [slice(first, last) for first, last in pairwise(edges)]
        width = edges[4]
        self._filter, self._past = np.zeros((5, width + 1)), np.zeros(len(layout.channels.input))
        self._history = np.zeros((math.floor(abs(sensing.lag)) + 2, width))
        # The upward direction, the two holds, the age, the steps so far, the last step's length,
        # and by what share the recent steps were longer than dt.
        self._memory = np.zeros(9)
        self._weights = low_pass(sensing.smoothing / sensing.timing.dt)
        self._settling = (
            _SETTLING * sensing.smoothing + (abs(sensing.lag) + 1.5) * sensing.timing.dt
        )

    def __call__(self, steps: Steps) -> FilteredMotion:
        """Return one row a step."""
        sensing, timing = self._sensing, self._sensing.timing
        starts, gaps, lengths = step_clock(steps.table, *timing.bounds)
        table = _condition(
            steps.table,
            steps.states,
            starts | gaps,
            lengths,
            np.ascontiguousarray(steps.elapsed),
            timing.dt,
            self._is_revolute,
            self._kinds,
            self._weights,
            sensing.lag,
            sensing.imu_axes,
            sensing.limits,
            self._filter,
            self._history,
            self._past,
            self._memory,
        )
        age = table[:, -1]
        q, v, a, efforts, upward, held = (table[:, columns].copy() for columns in self._columns)
        return FilteredMotion(
            steps.times, q, v, a, efforts, upward, held, age, age > self._settling
        )


@njit(cache=True, nogil=True)
def _condition(
    table: Floats,
    states: int,
    starts: Bools,
    lengths: Floats,
    elapsed: Floats,
    dt: float,
    is_revolute: Bools,
    kinds: Bools,
    weights: Floats,
    lag: float,
    imu_axes: Floats,
    limits: Floats,
    poles: Floats,
    history: Floats,
    past: Floats,
    memory: Floats,
) -> Floats:
    """`poles` holds the last raw row, this one, and three outputs. Each ends with a weight."""
    after, before, inputs = values_of(table, states)
    from_velocities, has_efforts, has_imu = kinds[0], kinds[1], kinds[2]
    n, width = len(is_revolute), history.shape[1]
    v, a, e = n + BASE, 2 * (n + BASE), 3 * n + 2 * BASE
    out, last, raw = np.empty((len(table), width + 6)), poles[0], poles[1]
    for row in range(len(table)):
        h, is_first = lengths[row] * dt, starts[row] or not memory[6]
        for i in range(width):
            last[i] = raw[i]
        is_glitch = False
        for j in range(n):
            change = _turn(after[row, j] - before[row, j], is_revolute[j])
            # The position of the moment that the acceleration belongs to, which never wraps.
            raw[j] = before[row, j] + (change / 2 if from_velocities else 0.0)
            if not is_first:
                raw[j] = last[j] + _turn(raw[j] - last[j], is_revolute[j])
            raw[v + j] = after[row, n + j] if from_velocities else change / h
            raw[a + j] = 0.0 if is_first else 2 * (raw[v + j] - last[v + j]) / (h + memory[7])
            raw[e + j] = inputs[row, j] if has_efforts else 0.0
            is_glitch |= abs(raw[a + j]) > limits[0] or abs(raw[e + j]) > limits[1]
        for i in range(3):
            raw[n + 3 + i], raw[v + n + i] = 0.0, 0.0 if has_imu else AT_REST[i]
            for k in range(3 * has_imu):
                raw[n + 3 + i] += imu_axes[i, k] * inputs[row, len(past) - 6 + k]
                raw[v + n + i] += imu_axes[i, k] * inputs[row, len(past) - 3 + k]
            raw[v + n + 3 + i] = 0.0 if is_first else (raw[n + 3 + i] - last[n + 3 + i]) / h

        is_first |= is_glitch
        if is_first:
            memory[5:7] = 0.0
        memory[5], memory[6], memory[7] = memory[5] + h * (not is_first), memory[6] + 1, h
        # A first step has no acceleration, so the filter begins again at the second.
        if memory[6] <= 2:
            poles[2:] = 0.0
        raw[width] = 1.0
        for _ in range(max(round(lengths[row]), 1)):
            for i in range(width + 1):
                low_pass_step(weights, poles[1:], i)
        newest = int(memory[6]) % len(history)
        for slot in range(len(history)):
            if slot == newest or memory[6] <= 2:
                for i in range(width):
                    history[slot, i] = poles[2, i] / poles[2, width]
        for i in range(width):
            late = max(lag, 0.0) if i >= e else max(-lag, 0.0)
            slot, share = newest - int(late), late % 1
            out[row, i] = (1 - share) * history[slot, i] + share * history[slot - 1, i]
        # A joint's velocity is the mean of the two that its acceleration is the difference of.
        for j in range(n):
            out[row, v + j] -= out[row, a + j] * h / 2

        if has_imu and not is_glitch:
            _level(memory[:3], raw[n + 3 : v], raw[v + n : v + n + 3], h)
        size = math.sqrt(memory[0] ** 2 + memory[1] ** 2 + memory[2] ** 2)
        for i in range(3):
            out[row, width + i] = memory[i] / size if size else i == 2
        _count_holds(inputs[row], past, n * has_efforts, h, memory[3:5])
        for i in range(3):
            out[row, width + 3 + i] = memory[3 + i]
        if not starts[row]:
            memory[8] += (elapsed[row] / dt - 1 - memory[8]) / _PACE_STEPS
        out[row, -1] *= _FASTEST < 1 + memory[8] < _SLOWEST
    return out


@njit(cache=True, inline="always")
def _turn(change: float, is_revolute: bool) -> float:
    return change - 2 * np.pi * np.rint(change / (2 * np.pi)) if is_revolute else change


@njit(cache=True, inline="always")
def _level(upward: Floats, spin: Floats, force: Floats, seconds: float) -> None:
    x, y, z = upward[0], upward[1], upward[2]
    turned = spin[1] * z - spin[2] * y, spin[2] * x - spin[0] * z, spin[0] * y - spin[1] * x
    for i in range(3):
        upward[i] += seconds * ((force[i] - upward[i]) / _LEVELLING_SECONDS - turned[i])


@njit(cache=True, inline="always")
def _count_holds(inputs: Floats, past: Floats, efforts: int, h: float, holds: Floats) -> None:
    holds[0], holds[1] = (holds[0] + h) * (efforts > 0), (holds[1] + h) * (len(past) > efforts)
    for i in range(len(past)):
        holds[0 if i < efforts else 1] *= inputs[i] == past[i]
        past[i] = inputs[i]
