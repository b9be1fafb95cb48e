"""Where each channel of a table is."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from reno_ros.errors import RenoError
from reno_ros.logs import named_series
from reno_ros.logs.cells import Cell
from reno_ros.logs.named_series import is_value_name, text_sql
from reno_ros.logs.options import LogOptions
from reno_ros.logs.sheet import MAX_COLUMNS, Column, Sheet
from reno_ros.logs.time_columns import TimeColumns
from reno_ros.signals.channels import ChannelNames, select


class Place(NamedTuple):
    """A channel's column, and in a long table the name that its rows have."""

    column: int
    key: str = ""


class TableLayout:
    """The channels that the first `rows` show, or all rows if that is 0, of the `written` columns.

    In a long table, `key` is the SQL of each row's series. Unless the layout `is_complete`, later
    rows may name more joints, or show that the table is long, if it `may_be_long`.
    """

    def __init__(self, sheet: Sheet, written: list[Column], options: LogOptions, rows: int) -> None:
        self._sheet = sheet
        slots = named_series.named_slots(sheet, written, rows)
        sheet.columns = written + slots.columns
        self.times = TimeColumns(sheet, options)
        values = {i: c for i, c in enumerate(sheet.columns) if c.name and i not in self.times.taken}
        if not values:
            raise RenoError(f"{sheet.path} has no column besides the time")
        plain = [column for column in values.values() if column.name not in slots.naming]
        candidates = named_series.key_candidates(plain)
        numeric = [i for i, c in values.items() if c.kind in (Cell.NUMBER, Cell.EMPTY)]
        keys = []
        if options.series == "none":
            candidates = []
        elif options.series:
            chosen = select(options.series, [column.name for column in sheet.columns])
            keys = [column for column in sheet.columns if column.name in chosen]
        elif candidates and numeric:
            clocks = sorted(self.times.of(numeric[-1]), key=lambda clock: clock.rank)
            clock = (
                f"coalesce({', '.join(p for c in clocks for p in c.parts)}, 0)" if clocks else "0"
            )
            keys = named_series.find_keys(
                sheet, candidates, clock, [values[i] for i in numeric], rows
            )
        self.key = f"concat_ws('/', {', '.join(map(text_sql, keys))})" if keys else ""
        self.may_be_long = bool(rows and candidates and not keys)
        self.is_complete = bool(keys) or not rows or not (candidates or slots.naming)
        self.names, self.places = ChannelNames(), dict[str, Place]()
        if keys:
            self._offer_series([i for i in numeric if values[i] not in keys], keys[0].name)
            return
        counts = Counter(column.name for column in values.values())
        for index, column in enumerate(sheet.columns):
            if index in values:
                self._offer(column.name, Place(index), column.aliases)
        for index in self.times.taken:
            self._offer("", Place(index), [sheet.columns[index].name])
        for name in (name for name, count in counts.items() if count > 1):
            self.names.refused[name] = (
                f"is ambiguous: {sheet.path} has more than one column named {name!r}"
            )
        for name, others in slots.mixed.items():
            self.names.refuse(name, f"holds several series: choose one of {', '.join(others[:8])}")

    def _offer(self, name: str, place: Place, aliases: Sequence[str]) -> None:
        if name:
            self.places[name] = place
            self.names.usual[name] = None
        for alias in filter(None, aliases):
            self.places.setdefault(alias, place)
            self.names.spare[alias] = None

    def _offer_series(self, columns: Sequence[int], key_name: str) -> None:
        keys = named_series.distinct(self._sheet, [self.key])
        if len(keys) * len(columns) > MAX_COLUMNS:
            raise RenoError(f"{self._sheet.path} has more than {MAX_COLUMNS} channels")
        for index in columns:
            column = self._sheet.columns[index].name
            for key in keys:
                short, long = (
                    [key] * (len(columns) == 1 or is_value_name(column)),
                    f"{key}/{column}",
                )
                name, *aliases = [*short, long] if is_value_name(column) else [long, *short]
                self._offer(name, Place(index, key), aliases)
            if column not in self.places:
                some = ", ".join(f"{key}/{column}" for key in keys[:8])
                self.names.refuse(
                    column, f"holds a series for each {key_name!r}: choose from {some}"
                )
