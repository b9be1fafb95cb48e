"""Makes rotations continuous: a quaternion may flip its sign, and an angle or a counter wrap."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numba import njit

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import words_of

_QUATERNION = re.compile(
    r"(.*(?:orient|rot|quat|(?<![a-z])q)[a-z_./ ]*?)([wxyz])"
    r"|(.*(?:orientation|rotation|quat|attitude)[a-z_./ ]*\[?)([0-4])\]?",
    re.IGNORECASE,
)
# A rate or a force may really jump by about 2π, as a bouncing ball's velocity does.
_NO_ANGLE = re.compile(
    r"(q|ang|lin|angular|linear|joint)?(vel|twist|rate|speed|acc|gyr|force|torque|effort|tau).*"
    r"|.*(velocit(y|ies)|dot)|d([a-z]|theta|phi|psi)|qd|[vw][xyz]?|omega"
)
_POSITION = re.compile(r"q?pos|positions?|angles?")
_TURNS = (2 * math.pi, 360.0)
# A wrap must leave a step of at most this many times the recent largest, plus this share of a
# turn. A signal whose steps are large anyway is never taken to wrap.
_STEP_FACTOR = 2.0
_STEP_SLACK = 0.02
_STEP_MEMORY = 0.97
# A counter of whole ticks wraps at no fewer than this.
_LEAST_TICKS = 200
# A quaternion's squared length is within this of 1.
_UNIT = 0.05
_LAST, _STEP, _OFFSET, _SIGN, _LOW, _HIGH, _FINEST, _TICKS = range(8)


class Unwrapper:
    """Takes rows of the named channels, one batch after another. It looks at past rows only."""

    def __init__(self, names: Sequence[str]) -> None:
        groups, memory = _quaternion_groups(names), np.zeros((8, len(names)))
        is_numbered = np.array([name[-1:] not in "wW" for name in names])
        wraps = np.array([may_wrap(name) for name in names]) & (groups < 0)
        memory[[_LAST, _STEP]], memory[_SIGN], memory[_FINEST] = np.nan, 1, np.inf
        self.arguments = groups, is_numbered, wraps, memory

    def __call__(self, rows: Floats) -> Floats:
        return unwrap(rows, *self.arguments)


def may_wrap(name: str) -> bool:
    """Whether a channel may be an angle. The last word that names a quantity decides."""
    for word in reversed(words_of(name)):
        if _POSITION.fullmatch(word) or _NO_ANGLE.fullmatch(word):
            return bool(_POSITION.fullmatch(word))
    return True


def wrapped_like(values: Floats, rows: Floats, names: Sequence[str]) -> Floats:
    """Put values that are in the continuous form of `rows` back on each row's own branch."""
    continuous, groups = Unwrapper(names)(np.ascontiguousarray(rows)), _quaternion_groups(names)
    wrapped = values + np.nan_to_num(rows - continuous) * (groups < 0)
    for group in set(groups[groups >= 0]):
        flipped = (rows * continuous)[:, groups == group].sum(axis=1) < 0
        wrapped[np.ix_(flipped, groups == group)] *= -1
    return wrapped


def _quaternion_groups(names: Sequence[str]) -> Ints:
    """Give each quaternion's channels the index of its w, or of its first entry. Others get −1."""
    stems: dict[str, dict[str, int]] = {}
    for index, name in enumerate(names):
        if found := _QUATERNION.fullmatch(name):
            stems.setdefault(found[1] or found[3], {})[(found[2] or found[4]).lower()] = index
    groups = np.full(len(names), -1, np.int64)
    for parts in stems.values():
        if "w" in parts or (len(parts) == 4 and min(parts).isdigit()):
            groups[list(parts.values())] = parts.get("w", parts[min(parts)])
    return groups


@njit(cache=True)
def unwrap(
    rows: Floats, groups: Ints, is_numbered: Bools, may_wrap: Bools, memory: Floats
) -> Floats:
    """As `Unwrapper`, for compiled code."""
    last, sign = memory[_LAST], memory[_SIGN]
    continuous = rows.copy()
    for row in range(len(rows)):
        values, size = rows[row], 0.0
        for value in values:
            size += abs(value)
        # A missing row, or a second publisher's zeros, must not move the branch.
        if not size < np.inf or (size == 0 and len(values) > 1):
            continue
        for i in range(len(values)):
            if groups[i] == i:
                agreement, square, leading = 0.0, 0.0, values[i]
                for j in range(len(values)):
                    if groups[j] == i:
                        agreement += values[j] * last[j]
                        square += values[j] ** 2
                        # Numbered entries do not say which is w, so the largest leads.
                        if is_numbered[i] and abs(values[j]) > abs(leading):
                            leading = values[j]
                if is_numbered[i] and abs(square - 1) > _UNIT:
                    continue
                if agreement < -0.5 or (np.isnan(agreement) and leading < 0):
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
    if abs(step) > _TURNS[0] / 2:
        for turn in _TURNS:
            rest, slack = step - math.copysign(turn, step), _STEP_SLACK * turn
            allowed = _STEP_FACTOR * memory[_STEP, i] + slack
            if high - low < turn + slack and abs(rest) < allowed < turn / 4:
                memory[_OFFSET, i] += rest - step
                step = rest
    if abs(step) > _LEAST_TICKS / 2 and value % 1 == 0 and step % 1 == 0:
        allowed = _STEP_FACTOR * memory[_STEP, i] + 2
        turn = memory[_TICKS, i] or _counter_size(abs(step), allowed, high - low)
        rest = step - math.copysign(turn, step)
        is_bounded = (low >= 0 and high <= turn) or max(high, -low) <= turn / 2
        # A flag of 0 or 255 jumps as far, but never moves by a few ticks.
        if is_bounded and max(abs(rest), memory[_FINEST, i]) <= allowed < turn / 8:
            memory[_OFFSET, i] += rest - step
            memory[_TICKS, i], step = turn, rest
    if 0 < abs(step) < memory[_FINEST, i]:
        memory[_FINEST, i] = abs(step)
    memory[_STEP, i] = np.fmax(abs(step), _STEP_MEMORY * memory[_STEP, i])


@njit(cache=True)
def _counter_size(jump: float, allowed: float, span: float) -> float:
    """Return the power of two, or the number of two digits and zeros, that is next above."""
    least = max(jump, span, _LEAST_TICKS)
    binary, digit = 2.0 ** np.ceil(np.log2(least)), 10.0 ** np.floor(np.log10(least) - 1)
    decimal = np.ceil(least / digit) * digit
    is_rounder = decimal < binary and decimal % (5 * digit) == 0
    return binary if binary - jump <= allowed and not is_rounder else decimal
