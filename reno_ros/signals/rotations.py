"""Makes rotations continuous: a quaternion may flip its sign, and an angle wrap round."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints

_QUATERNION = re.compile(r"(.*(?:orient|rot|quat|(?<![a-z])q)[a-z_./]*?)[wxyz]", re.IGNORECASE)
# A rate or a force may really jump by about 2π, as a bouncing ball's velocity does.
_NO_ANGLE = re.compile(
    r"vel|twist|rate|speed|acc|gyr|force|torque|effort|tau|^d|^[vw]", re.IGNORECASE
)
_TURNS = (2 * math.pi, 360.0)
# A wrap must leave a step of at most this many times the recent largest, plus this share of a
# turn. A signal whose steps are large anyway is never taken to wrap.
_STEP_FACTOR = 2.0
_STEP_SLACK = 0.02
_STEP_MEMORY = 0.97
_LAST, _STEP, _OFFSET, _SIGN, _LOW, _HIGH = range(6)


class Unwrapper:
    """Takes rows of the named channels, one batch after another. It looks at past rows only."""

    def __init__(self, names: Sequence[str]) -> None:
        self._groups = _quaternion_groups(names)
        self._may_wrap = np.array([not _NO_ANGLE.search(n) for n in names]) & (self._groups < 0)
        self._memory = np.zeros((6, len(names)))
        self._memory[[_LAST, _STEP]], self._memory[_SIGN] = np.nan, 1

    def __call__(self, rows: Floats) -> Floats:
        return _unwrap(rows, self._groups, self._may_wrap, self._memory)


def wrapped_like(values: Floats, rows: Floats, names: Sequence[str]) -> Floats:
    """Put values that are in the continuous form of `rows` back on each row's own branch."""
    continuous, groups = Unwrapper(names)(np.ascontiguousarray(rows)), _quaternion_groups(names)
    wrapped = values + np.nan_to_num(rows - continuous) * (groups < 0)
    for group in set(groups[groups >= 0]):
        flipped = (rows * continuous)[:, groups == group].sum(axis=1) < 0
        wrapped[np.ix_(flipped, groups == group)] *= -1
    return wrapped


def _quaternion_groups(names: Sequence[str]) -> Ints:
    """Give each quaternion's channels the index of its w channel, and all others −1."""
    stems = [found[1] if (found := _QUATERNION.fullmatch(name)) else None for name in names]
    scalars = {stem: i for i, stem in enumerate(stems) if stem and names[i][-1] in "wW"}
    return np.array([scalars.get(stem or "", -1) for stem in stems], np.int64)


@njit(cache=True)
def _unwrap(rows: Floats, groups: Ints, may_wrap: Bools, memory: Floats) -> Floats:
    last, sign = memory[_LAST], memory[_SIGN]
    continuous = rows.copy()
    for row in range(len(rows)):
        values, size = rows[row], 0.0
        for value in values:
            size += abs(value)
        # A missing row, or a second publisher's zeros, must not move the branch.
        if not 0 < size < np.inf:
            continue
        for i in range(len(values)):
            if groups[i] == i:
                agreement = 0.0
                for j in range(len(values)):
                    agreement += values[j] * last[j] if groups[j] == i else 0.0
                if agreement < -0.5 or (np.isnan(agreement) and values[i] < 0):
                    sign[i] = -sign[i]
        for i in range(len(values)):
            if may_wrap[i]:
                _follow_angle(values[i], memory, i)
            last[i] = values[i]
            continuous[row, i] = (
                values[i] * sign[groups[i]] if groups[i] >= 0 else values[i] + memory[_OFFSET, i]
            )
    return continuous


@njit(cache=True, inline="always")
def _follow_angle(value: float, memory: Floats, i: int) -> None:
    low, high = min(memory[_LOW, i], value), max(memory[_HIGH, i], value)
    memory[_LOW, i], memory[_HIGH, i] = low, high
    step = value - memory[_LAST, i]
    for turn in _TURNS:
        rest, slack = step - math.copysign(turn, step), _STEP_SLACK * turn
        allowed = _STEP_FACTOR * memory[_STEP, i] + slack
        if high - low < turn + slack and abs(rest) < allowed < turn / 4:
            memory[_OFFSET, i] += rest - step
            step = rest
    memory[_STEP, i] = np.fmax(abs(step), _STEP_MEMORY * memory[_STEP, i])
