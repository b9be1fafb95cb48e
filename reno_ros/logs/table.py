"""The channels of a table, and their times."""

from collections.abc import Sequence
from dataclasses import replace

import duckdb
import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError
from reno_ros.logs.cells import Cell
from reno_ros.logs.clocks import Clocks, TimeError
from reno_ros.logs.named_series import SURVEYED_ROWS
from reno_ros.logs.options import LogOptions
from reno_ros.logs.series import Series, aligned, has_value
from reno_ros.logs.sheet import Sheet, literal
from reno_ros.logs.source import ChannelSummary, EmptyChannelsError, MoreChannelsError, Survey
from reno_ros.logs.table_layout import TableLayout
from reno_ros.logs.time_columns import TimeColumn
from reno_ros.logs.time_names import CLEAR
from reno_ros.signals.channels import ChannelNames, Channels
from reno_ros.signals.period import row_period
from reno_ros.signals.recording import Recording, TimeBase

# The channels' rates are measured on this many of the first cells.
_RATE_CELLS = 400_000


class Table:
    """A wide table has a column for each channel. A long one names each row's series in a cell."""

    def __init__(self, sheet: Sheet, options: LogOptions) -> None:
        self._sheet, self._options, self._written = sheet, options, list(sheet.columns)
        self._clocks = Clocks(sheet, options)
        self._layout = TableLayout(sheet, self._written, options, SURVEYED_ROWS)

    @property
    def has_clock(self) -> bool:
        """Whether any column looks like a time."""
        return bool(self._layout.times.taken)

    def names(self, patterns: Sequence[str] = ()) -> ChannelNames:
        """Offer the columns, and the series that the first rows name."""
        return self._layout.names

    def look_further(self, patterns: Sequence[str] = ()) -> None:
        """Offer the series that any row names."""
        if not self._layout.is_complete:
            self._layout = TableLayout(self._sheet, self._written, self._options, 0)

    def filled_names(self) -> list[str]:
        """List the channels with a digit in the first rows. `read` names any that is no number."""
        self.look_further()
        cells = [f"regexp_matches({c.sql}::VARCHAR, '[0-9]')" for c in self._sheet.columns]
        counts = self._by_key([f"count_if({cell})" for cell in cells], SURVEYED_ROWS)
        places = ((name, self._layout.places[name]) for name in self._layout.names)
        if names := [name for name, (column, key) in places if counts[key][column]]:
            return names
        raise RenoError(f"{self._sheet.path} has no number under its header")

    def robot_description(self) -> str:
        """A table has none."""
        return ""

    def read(self, channels: Channels) -> Recording:
        """Read the chosen columns."""
        return aligned(channels, self.series(channels.all))

    def series(self, names: Sequence[str], rows: int = 0) -> list[Series]:
        """Read channels, of all rows or of the first `rows`, grouped by their clocks."""
        sheet, groups = self._sheet, dict[tuple[str, tuple[TimeColumn, ...]], list[str]]()
        for name in names:
            column, key = self._layout.places[name]
            groups.setdefault((key, self._layout.times.of(column)), []).append(name)
        numbers = {
            name: sheet.number(sheet.columns[self._layout.places[name].column]) for name in names
        }
        timing = [part for _, clocks in groups for clock in clocks for part in clock.parts]
        cells, keys = list(dict.fromkeys([*numbers.values(), *timing])), [key for key, _ in groups]
        code = (
            f"list_position([{', '.join(map(literal, keys))}], {self._layout.key})"
            if self._layout.key
            else ""
        )
        extra = code or sheet.ends or "true"
        wanted = [extra, *(f"coalesce({cell}::DOUBLE, 'nan')" for cell in cells)]
        marks, *arrays = sheet.arrays(wanted, code and f"{code} > 0", rows)
        fetched = dict(zip(cells, arrays, strict=True))
        notes = () if code or rows else _drop_cut_line(marks, arrays)
        del arrays

        def of_key(cell: str, key: str) -> Floats:
            return fetched[cell][marks == keys.index(key) + 1] if code else fetched[cell]

        columns = {name: of_key(numbers[name], self._layout.places[name].key) for name in names}
        if not rows:
            self._require_values(columns)
        parts = []
        for (key, clocks), own in groups.items():
            readings = {clock: [of_key(part, key) for part in clock.parts] for clock in clocks}
            part = self._timed({name: columns[name] for name in own}, readings, bool(rows))
            parts.append(replace(part, notes=part.notes + notes))
        if not rows:
            self._require_numbers(parts)
        return _in_order(parts)

    def survey(self) -> Survey:
        """Describe the columns that hold a number."""
        self.look_further()
        sheet, places = (
            self._sheet,
            {name: self._layout.places[name] for name in self._layout.names},
        )
        used = sorted({column for column, _ in places.values()})
        used = [column for column in used if sheet.columns[column].kind != Cell.DATE]
        finite = (sheet.number(sheet.columns[column]) for column in used)
        finite = (f"nullif(nullif(nullif({n}, 'nan'), 'inf'), '-inf')" for n in finite)
        cells = {f"v{column}": number for column, number in zip(used, finite, strict=True)}
        anything = ", ".join(f"{column.sql}::VARCHAR" for column in self._written)
        cells["filled"] = f"coalesce({anything}) IS NOT NULL"
        totals = [f"{total}(v{column})" for column in used for total in ("count", "min", "max")]
        by_key, found = self._by_key([*totals, "count_if(filled)"], 0, cells), {}
        starts = {column: 3 * index for index, column in enumerate(used)}
        for name, (column, key) in places.items():
            count, low, high = by_key[key][starts[column] :][:3] if column in starts else (0, 0, 0)
            if count:
                found[name] = ChannelSummary(np.nan, low, high, 1 - count / by_key[key][-1])
        if not found:
            raise RenoError(f"{sheet.path} has no number under its header")
        rows = 0 if self._layout.key else max(_RATE_CELLS // len(found), SURVEYED_ROWS)
        try:
            parts = self.series(list(found), rows)
        except TimeError as error:
            return Survey(found, [], [str(error)])
        for part in parts:
            for name, values in part.columns.items():
                own = ~np.isnan(values)
                period = np.nan if own.all() else row_period(part.times[own], [values[own]])
                rate = 1 / period if period > 0 else part.time_base.rate if own.all() else np.nan
                found[name] = found[name]._replace(rate=rate)
        bases = {
            part.time_base[:2]: part.time_base for part in reversed(parts) if part.time_base.unit
        }
        return Survey(found, [*reversed(bases.values())], [])

    def _by_key(
        self, totals: Sequence[str], rows: int, cells: dict[str, str] | None = None
    ) -> dict[str, tuple[float, ...]]:
        """Return aggregates over named `cells`, for each series. A wide table has the key ""."""
        named = "".join(f", {sql} AS {name}" for name, sql in (cells or {}).items()) or ", *"
        key, groups = self._layout.key or "''", "key" if self._layout.key else ""

        def query(scan: duckdb.DuckDBPyRelation) -> list[tuple]:
            scan = scan.limit(rows) if rows and not self._layout.key else scan
            select = ", ".join([groups or "''", *totals])
            return scan.project(f"{key} AS key{named}").aggregate(select, groups).fetchall()

        return {row[0]: row[1:] for row in self._sheet.run(query)}

    def _timed(
        self, columns: dict[str, Floats], readings: dict[TimeColumn, list[Floats]], is_sample: bool
    ) -> Series:
        present = has_value(list(columns.values()))
        if is_sample and present.sum() < 3:
            return Series(columns, np.full(len(present), np.nan), TimeBase("", ""))
        # A table that is sorted by name shows only one series in its first rows.
        if self._layout.may_be_long and any(
            (np.diff(p[0][present]) < 0).any() for p in readings.values()
        ):
            self.look_further()
            if self._layout.key:
                raise MoreChannelsError(f"{self._sheet.path} names a series in each row")
        times, received, base, notes, is_apart = self._clocks.timed(
            readings, [*columns.values()], present
        )
        if undated := int(np.sum(present & ~np.isfinite(times))):
            notes += (f"{undated} rows with no time were dropped",)
        # Rows hold one moment if they have one clock, or a recorder's beside the stamps.
        shared = tuple(
            clock.places for clock in readings if not clock.is_own and clock.rank <= CLEAR
        )
        rows = None if self._layout.key or is_apart else (self, shared)
        return Series(columns, times, base, received, rows, notes)

    def _require_values(self, columns: dict[str, Floats]) -> None:
        empty = [name for name, column in columns.items() if not np.isfinite(column).any()]
        for name in empty:
            # Words, such as a frame's name, are not meant as numbers even if they hold a digit.
            self._refuse_unreadable(name, r"^\s*[^a-zA-Z\s]\W*[0-9]|^\s*[0-9]", "true")
        if empty:
            raise EmptyChannelsError(empty)

    def _require_numbers(self, parts: Sequence[Series]) -> None:
        """Raise on a cell with digits that cannot be read. One like "NA" is merely empty."""
        for part in parts:
            dated = np.isfinite(part.times)
            for name, column in part.columns.items():
                index = self._layout.places[name].column
                if (np.isnan(column) & dated).any() and not self._sheet.is_plain(index):
                    clocks = self._layout.times.of(index)
                    times = [f"{part} IS NOT NULL" for clock in clocks for part in clock.parts]
                    self._refuse_unreadable(name, "[0-9]", " OR ".join(times) or "true")

    def _refuse_unreadable(self, name: str, pattern: str, where: str) -> None:
        sheet, (index, key) = self._sheet, self._layout.places[name]
        cell = f"{sheet.columns[index].sql}::VARCHAR"
        where = f"({where}) AND {self._layout.key} = {literal(key)}" if key else f"({where})"
        where += f" AND {sheet.number(sheet.columns[index])} IS NULL"
        where += f" AND regexp_matches({cell}, '{pattern}')"
        if found := sheet.run(lambda scan: scan.filter(where).project(cell).limit(1).fetchall()):
            raise RenoError(
                f"{sheet.path}: {found[0][0]!r:.60} in the column {name!r} is not a number"
            )


def _drop_cut_line(ends: Bools, columns: Sequence[Floats]) -> tuple[str, ...]:
    """The last cell that such a line has may have lost digits."""
    if ends.all():
        return ()
    rows = np.flatnonzero(has_value(columns))
    if len(rows) < 2 or ends[rows[-1]] or not ends[rows[:-1]].all():
        return ()
    for column in columns:
        column[rows[-1]] = np.nan
    return ("the last line is cut short, and was dropped",)


def _in_order(parts: Sequence[Series]) -> list[Series]:
    """Turn a table round if its newest row is first."""
    steps = np.diff(parts[0].times[parts[0].present][:SURVEYED_ROWS])
    if np.sum(steps < 0) <= np.sum(steps > 0):
        return list(parts)
    return [
        replace(
            part,
            columns={name: column[::-1] for name, column in part.columns.items()},
            times=part.times[::-1],
            received=None if part.received is None else part.received[::-1],
        )
        for part in parts
    ]
