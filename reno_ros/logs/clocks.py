"""Decides which of a table's columns is the clock of a channel, and reads it as seconds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError
from reno_ros.logs import time_units
from reno_ros.logs.options import SECONDS_IN, LogOptions
from reno_ros.logs.sheet import Sheet
from reno_ros.logs.time_columns import TimeColumn
from reno_ros.logs.time_names import CLEAR, stated_rate, stated_unit
from reno_ros.signals.period import row_period
from reno_ros.signals.recording import TimeBase

# A column runs if this share of its changes go one way.
_FORWARD_SHARE = 2 / 3
# Two clocks agree if their periods are within this share of each other.
_SAME_PERIOD = 0.05
# A stated unit is not believed if it makes the period shorter than this, in seconds.
_ABSURD_PERIOD = 9e-6
_ROWS_JUDGED = 20_000


class TimeError(RenoError):
    """A table's time cannot be told. Its channels can still be listed."""


class Timed(NamedTuple):
    """The seconds of each row, and where those are stamps, the recorder's own.

    `is_apart` means that the rows are not those of the table's other series.
    """

    times: Floats
    received: Floats | None
    time_base: TimeBase
    notes: tuple[str, ...] = ()
    is_apart: bool = False


@dataclass
class _Clock:
    """A time column's `values`, beside the `channels` that it may time, which have some `rows`."""

    column: TimeColumn
    values: Floats
    rows: Bools
    channels: list[Floats]
    unit: str

    @cached_property
    def own(self) -> Floats:
        keep = self.rows & np.isfinite(self.values)
        return self.values if keep.all() else self.values[keep]

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.own[:: len(self.own) // 10**6 + 1])

    @cached_property
    def direction(self) -> int:
        """+1 if it runs, −1 if it runs backwards, and otherwise 0."""
        if 2 * len(self.own) < self.rows.sum() or not len(self.own):
            return 0
        ups, downs = np.sum(self.steps > 0), np.sum(self.steps < 0)
        if len(self.own) == 1 or ups >= max(_FORWARD_SHARE * (ups + downs), 1):
            return 1
        return -int(downs > 20 * ups and self.column.rank <= CLEAR)

    @cached_property
    def step(self) -> float:
        times, channels = self.values, self.channels
        if len(self.own) < len(times):
            rows = np.flatnonzero(self.rows)[:_ROWS_JUDGED]
            times, channels = times[rows], [channel[rows] for channel in channels]
        return row_period(-times if self.direction < 0 else times, channels)

    @property
    def period(self) -> float:
        return self.step * SECONDS_IN[self.unit] if self.unit else np.nan

    @cached_property
    def length(self) -> int:
        """How many rows it fills, if those are the first ones, and otherwise 0."""
        count = int(np.isfinite(self.values).sum())
        return count * bool(np.isfinite(self.values[:count]).all())

    @property
    def is_coarse(self) -> bool:
        return bool(2 * np.sum(self.steps == 0) > len(self.steps))

    @property
    def jitter(self) -> float:
        steps = np.abs(self.steps[:_ROWS_JUDGED])
        return float(np.percentile(np.abs(steps / self.step - 1), 75)) if self.step > 0 else 0.0

    def seconds(self) -> Floats:
        if self.unit == "s":
            return self.values
        if self.unit == "d":
            return self.values * 86400 - time_units.serial_offset(self.own[0])
        return self.values / round(1 / SECONDS_IN[self.unit], 9)


class Clocks:
    """Remembers its decisions, so that every channel of a table is read on the same time."""

    def __init__(self, sheet: Sheet, options: LogOptions) -> None:
        self._path, self._options = sheet.path, options
        self._stated_unit, self._stated_rate = (
            stated_unit(sheet.remarks),
            stated_rate(sheet.remarks),
        )
        self._units: dict[tuple[str, ...], str] = {}
        self._chosen: dict[tuple[TimeColumn, ...], TimeColumn] = {}

    def timed(
        self, fetched: dict[TimeColumn, list[Floats]], channels: list[Floats], rows: Bools
    ) -> Timed:
        """Choose among time columns, each with its fetched parts, for channels that have `rows`."""
        options = self._options
        clocks = [self._clock(column, parts, rows, channels) for column, parts in fetched.items()]
        running = [clock for clock in clocks if clock.direction]
        is_named = any(clock.column.rank <= CLEAR for clock in clocks)
        if not running and (rate := options.rate or self._stated_rate) and not is_named:
            return Timed(
                np.arange(len(rows)) / rate, None, TimeBase("the row number", "rows", rate)
            )
        if not running:
            raise self._no_clock(clocks)
        if options.rate:
            times = running[0].values / options.rate
            return Timed(
                times, None, TimeBase(options.time, "rows", options.rate / running[0].step)
            )
        self._find_units(running)
        # Series that stand side by side each end where their own clock does.
        lengths = {clock.length for clock in clocks if clock.steps.any()} if clocks[1:] else {0}
        fitting = (
            [clock for clock in running if clock.length == rows.sum()] if lengths - {0} else []
        )
        if is_apart := bool(fitting) and max(lengths) > 1 + min(lengths) > 1:
            running = fitting
        known = [clock for clock in running if clock.column == self._chosen.get(tuple(fetched))]
        best = known[0] if known else self._best(running)
        self._chosen.setdefault(tuple(fetched), best.column)
        self._require_unit(best, running)
        notes = [
            f"{clock.column.name!r} does not run, so {best.column.name!r} is the time"
            for clock in clocks
            if not clock.direction and clock.column.rank < best.column.rank and not is_apart
        ]
        others = [clock for clock in running if clock.unit and not clock.column.is_own]
        received = self._best_of(others).seconds() if others and best.column.is_own else None
        unit = "dates" if best.column.is_date else best.unit
        rate = 1 / best.period if best.period > 0 else np.nan
        base = TimeBase(best.column.name, unit, rate)
        return Timed(best.seconds(), received, base, (*notes,), is_apart)

    def _clock(
        self, column: TimeColumn, parts: list[Floats], rows: Bools, channels: list[Floats]
    ) -> _Clock:
        values, unit = parts[0], self._options.time_unit or column.unit
        if column.is_date:
            values, unit = time_units.across_midnight(self._dates(column, parts)), "s"
        if column.fraction:
            fractions = parts[-1] * SECONDS_IN[column.fraction]
            if not ((fractions >= 1).any() or (values % 1 > 0).any()):
                values, unit = values + fractions, "s"
        if column.is_own and _has_placeholders(values[rows]):
            values = np.where(values == 0, np.nan, values)
        return _Clock(column, values, rows, channels, unit or self._units.get(column.kind, ""))

    def _dates(self, column: TimeColumn, parts: list[Floats]) -> Floats:
        readings = dict(zip(column.orders, parts, strict=False))
        if "" in readings or self._options.date_order:
            return readings.get("", readings.get(self._options.date_order, parts[0]))

        def doubt(values: Floats) -> tuple[int, float]:
            known = values[np.isfinite(values)]
            return -len(known), round(np.ptp(known)) if len(known) else 0

        first, second = sorted(readings.values(), key=doubt)
        if doubt(first) == doubt(second) and not np.array_equal(first, second, True):
            raise TimeError(
                f"{self._path}: the day and the month cannot be told apart in {column.example!r}, "
                f"in the column {column.name!r}. Give --date-order dmy or mdy"
            )
        return first

    def _find_units(self, clocks: Sequence[_Clock]) -> None:
        """Take a unit from a remark, from the rate, from the numbers, or from another clock."""
        for clock in clocks:
            if not clock.unit and self._stated_rate and clock.step > 0:
                clock.unit = time_units.unit_giving(clock.step, 1 / self._stated_rate)
            if not clock.unit and clock.column.rank <= CLEAR and len(clocks) == 1:
                clock.unit = self._stated_unit
        stated = [clock.period for clock in clocks if clock.period > 0]
        for clock in clocks:
            if not clock.unit and stated:
                clock.unit = time_units.unit_giving(clock.step, stated[0])
            clock.unit = clock.unit or time_units.evident_unit(clock.own, clock.step)
        evident = [clock.period for clock in clocks if clock.period > 0]
        for clock in clocks:
            if not clock.unit and evident:
                clock.unit = time_units.unit_giving(clock.step, evident[0])
            if clock.unit:
                self._units[clock.column.kind] = clock.unit

    def _best(self, clocks: Sequence[_Clock]) -> _Clock:
        best = self._best_of(clocks)
        for other in clocks:
            is_rival = other.column.standing == best.column.standing and not other.is_coarse
            if is_rival and abs(other.period / best.period - 1) > _SAME_PERIOD:
                rates = (f"{c.column.name!r} at {1 / c.period:.4g} Hz" for c in (best, other))
                raise TimeError(
                    f"{self._path} has two clocks that disagree, {' and '.join(rates)}: "
                    "choose one with --time"
                )
        return best

    @staticmethod
    def _best_of(clocks: Sequence[_Clock]) -> _Clock:
        """A finer clock replaces a coarse one. Among equals, the steadier is the sample's own."""
        best = min(clocks, key=lambda c: (c.column.standing, not c.unit, c.column.order))
        for other in clocks:
            if other is not best and abs(other.period / best.period - 1) < _SAME_PERIOD:
                is_equal = other.column.standing == best.column.standing
                is_finer = best.is_coarse and not other.is_coarse and other.column.rank <= CLEAR
                if is_finer or (is_equal and other.jitter + _SAME_PERIOD < best.jitter / 2):
                    best = other
        return best

    def _require_unit(self, clock: _Clock, clocks: Collection[_Clock]) -> None:
        is_absurd = 0 < clock.period < _ABSURD_PERIOD and len(clock.own) > time_units.FEW_ROWS
        if clock.unit and (self._options.time_unit or not is_absurd):
            return
        others = ", ".join(repr(other.column.name) for other in clocks if other is not clock)
        doubt = f"cannot be in {clock.unit}" if clock.unit else "states no unit"
        raise TimeError(
            f"{self._path}: the time column {clock.column.name!r} {doubt}, and it steps by "
            f"{clock.step:.6g}. Give --time-unit: {time_units.rates_by_unit(clock.step)}"
            + f". Or choose another column with --time: {others}"
            * bool(others)
        )

    def _no_clock(self, clocks: Sequence[_Clock]) -> TimeError:
        advice = "Name the time column with --time, or give the rows' --rate"
        for clock in sorted(clocks, key=lambda clock: clock.column.rank):
            if clock.column.rank <= CLEAR:
                fault = "stands still" if len(clock.own) else "is empty or cannot be read"
                fault = "goes back and forth" if clock.steps.any() else fault
                fault = "is mostly empty" if 0 < 2 * len(clock.own) < clock.rows.sum() else fault
                return TimeError(
                    f"{self._path}: time {fault} in the column {clock.column.name!r}, which starts "
                    f"with {clock.column.example!r:.60}. {advice}"
                )
        return TimeError(
            f"{self._path} has no header with a time column (time, t, stamp, time_ms, …). {advice}"
        )


def _has_placeholders(stamps: Floats) -> bool:
    """A publisher that has no time yet sends zeros. A clock that starts at 0 goes on from there."""
    first = stamps[stamps > 0][:1000] if (stamps == 0).any() else stamps[:0]
    return len(first) > 1 and bool(first[0] > 2 * np.abs(np.diff(first)).max())
