"""The unit of a clock that states none, where its numbers leave no doubt."""

import math

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.logs.options import SECONDS_IN

# The sampling periods of robots, in seconds. Outside them, another unit is as likely.
SHORTEST_PERIOD, LONGEST_PERIOD = 4e-5, 0.21
# A handful of rows is no robot's stream, so it may be slower.
FEW_ROWS = 20
# Seconds since 1970, from 1998 to 2065.
_EPOCH = (0.9e9, 3e9)
# Days that spreadsheets and MATLAB count from, before 1970.
_SERIAL_DAYS = (25569, 719529)
# Two clocks agree if their rates are within this factor, once their units are allowed for.
_ALIKE = 1.25


def evident_unit(values: Floats, step: float) -> str:
    """Return the unit that a clock's finite values and its `step` show, or nothing."""
    middle, is_whole = float(values[len(values) // 2]), not (values[:10_000] % 1).any()
    longest = LONGEST_PERIOD if len(values) > FEW_ROWS else 0.99
    for unit in ("s", "ms", "us", "ns"):
        seconds = SECONDS_IN[unit]
        is_likely = not step * seconds > longest or (unit == "s" and not is_whole)
        if is_likely and _EPOCH[0] < middle * seconds < _EPOCH[1]:
            return unit
    if step < SHORTEST_PERIOD:
        return "d" if serial_offset(middle) else ""
    # Whole numbers are as likely to count milliseconds, ticks or rows.
    return "" if step > longest or (is_whole and len(values) > 1) else "s"


def serial_offset(days: float) -> float:
    """Return the seconds to take from a serial date for its time since 1970, or 0 if it is none."""
    fits = (start for start in _SERIAL_DAYS if _EPOCH[0] < (days - start) * 86400 < _EPOCH[1])
    return next(fits, 0) * 86400.0


def unit_giving(step: float, period: float) -> str:
    """Return the unit in which a clock's `step` is this `period` in seconds, or nothing."""
    ratios = {unit: step * seconds / period for unit, seconds in SECONDS_IN.items()}
    return next((unit for unit, ratio in ratios.items() if 1 / _ALIKE < ratio < _ALIKE), "")


def rates_by_unit(step: float) -> str:
    """Say what each unit would make of a clock's step, of those that are at all likely."""
    rates = {unit: 1 / (step * seconds) for unit, seconds in SECONDS_IN.items() if step > 0}
    likely = [f"{unit} ({rate:.4g} Hz)" for unit, rate in rates.items() if 0.05 < rate < 3e4]
    return " or ".join(likely) or "s, ms, us or ns"


def across_midnight(seconds: Floats) -> Floats:
    """Let times of day run on past 24:00."""
    rows = np.flatnonzero(np.isfinite(seconds))
    times = seconds[rows]
    if len(times) and times.max() < 86400:
        seconds[rows[1:]] += 86400 * np.cumsum(np.diff(times) < -math.floor(0.99 * 86400))
    return seconds
