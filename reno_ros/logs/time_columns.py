"""The columns of a table that may be clocks, and which channels each may time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from reno_ros.errors import RenoError
from reno_ros.logs.cells import Cell, date_readings
from reno_ros.logs.options import SECONDS_IN, LogOptions
from reno_ros.logs.sheet import Column, Sheet
from reno_ros.logs.time_names import CLEAR, HINT, LOOSE, OWN, PLAIN, TimeName, time_name, unit_of
from reno_ros.signals.channels import select, words_of

# Of the columns with a doubtful name, this many are read to see whether they run.
_MOST_DOUBTFUL = 4
_LAST = 1000
# A column T that starts in this range is as likely to hold degrees or kelvins.
_TEMPERATURES = (5, 400)


@dataclass(frozen=True)
class TimeColumn:
    """`parts` is the SQL of its number: one for each of a date's `orders`, then any `fraction`'s.

    `places` are its columns' indices. `owner` has the words of the channels that it belongs to.
    """

    name: str
    parts: tuple[str, ...]
    places: tuple[int, ...]
    rank: int
    order: int
    unit: str
    owner: tuple[str, ...]
    is_stamp: bool
    example: str
    orders: tuple[str, ...] = ()
    fraction: str = ""

    @property
    def is_date(self) -> bool:
        """Whether its cells are dates, or times of day."""
        return bool(self.orders)

    @property
    def is_own(self) -> bool:
        """Whether it is the stamp of the sample itself."""
        return self.rank == OWN

    @property
    def standing(self) -> tuple[int, int]:
        """Lower is better. As in a bag, a message's stamp comes before those of its parts."""
        return self.rank, len(self.owner) * self.is_own

    @property
    def kind(self) -> tuple[str, ...]:
        """Is the same for the time columns of several series, which share a unit."""
        return () if self.owner and not self.is_stamp and not self.is_own else (self.name,)


class TimeColumns:
    """`taken` has the indices of the columns that are surely clocks, and so no channels."""

    def __init__(self, sheet: Sheet, options: LogOptions) -> None:
        self._sheet = sheet
        found = [] if options.rate and not options.time else _candidates(sheet, options.time)
        clocks = {place for column in found for place in column.places}
        self._words = {
            index: _own_words(column.name)
            for index, column in enumerate(sheet.columns)
            if index not in clocks and column.kind != Cell.TEXT
        }
        stems = {words[:count] for words in self._words.values() for count in range(len(words) + 1)}
        self._owned = [column for column in found if column.owner and column.owner in stems]
        shared = [replace(c, owner=()) for c in found if c not in self._owned]
        doubtful = [c for c in shared if c.rank > CLEAR and _rises(sheet.columns[c.places[0]])]
        self._shared = [c for c in shared if c.rank <= CLEAR] + doubtful[:_MOST_DOUBTFUL]
        self._owned = [
            column
            for column in self._owned
            if column.is_stamp or _rises(sheet.columns[column.places[0]])
        ]
        sure = [column for column in self._shared if column.rank <= CLEAR] + self._owned
        sure = sure or sorted(self._shared, key=lambda column: column.rank)[:1]
        self.taken = {place for column in sure for place in column.places}
        self._series = self._repeated(found)

    def of(self, place: int) -> tuple[TimeColumn, ...]:
        """Return the time columns that may be the clock of the column at this index."""
        words = self._words.get(place, ())
        owned = [column for column in self._owned if words[: len(column.owner)] == column.owner]
        shared = [column for column in self._shared if place not in column.places]
        if exact := [c for c in owned if c.owner == words and not c.is_stamp]:
            return (replace(exact[0], rank=PLAIN),)
        if self._series and not any(column.is_stamp for column in owned):
            before = [column for column in self._series if column.places[0] < place]
            after = [column for column in self._series if column.places[0] > place]
            is_trailing = not any(index > self._series[-1].places[0] for index in self._words)
            return ((after[0] if is_trailing and after else (before or after[:1])[-1]),)
        if not any(column.rank <= CLEAR for column in shared) and self._owned:
            before = [column for column in self._owned if column.places[0] < place]
            nearest = owned or before[-1:] or self._owned[:1]
            return tuple(c if c.is_stamp else replace(c, rank=PLAIN) for c in nearest)
        # A clock that stands between two runs of channels may be that of the later ones.
        before = [column for column in shared if column.places[0] < place]
        last = max(before, key=lambda column: column.places, default=None)
        if last and last.rank == LOOSE and min(self._words, default=0) < last.places[0]:
            shared[shared.index(last)] = replace(last, rank=PLAIN, order=_LAST)
        return (*(replace(column, rank=OWN) for column in owned), *shared)

    def _repeated(self, found: Sequence[TimeColumn]) -> list[TimeColumn]:
        """Return time columns of one name, but for a number, that have channels between them."""
        alike: dict[tuple[str, ...], list[TimeColumn]] = {}
        for column in found:
            if column.rank < HINT or "".join(column.owner).isdigit():
                words = tuple(word for word in words_of(column.name) if not word.isdigit())
                alike.setdefault(words, []).append(column)
        for words, columns in alike.items():
            ranges = [range(a.places[0], b.places[0]) for a, b in pairwise(columns)]
            is_between = ranges and all(any(i in self._words for i in own) for own in ranges)
            if is_between and all(_rises(self._sheet.columns[c.places[0]]) for c in columns):
                self.taken.update(place for column in columns for place in column.places)
                return [replace(column, rank=PLAIN, owner=words) for column in columns]
        return []


def _candidates(sheet: Sheet, wanted: str) -> list[TimeColumn]:
    is_rostopic = any(column.name.lower().startswith("field") for column in sheet.columns)
    found = []
    for place, column in enumerate(sheet.columns):
        name = time_name(column.name)
        if column.kind == Cell.DATE and (name is None or name.rank == HINT):
            name = TimeName(LOOSE, 0, "", (), False)
        if column.name == "T" and _is_temperature(column, sheet.columns):
            continue
        if name and (column.kind != Cell.TEXT or name.rank <= CLEAR):
            is_nanoseconds = is_rostopic and (name.is_stamp or column.name.lower() == "%time")
            unit = name.unit or unit_of(column.unit) or ("ns" if is_nanoseconds else "")
            found.append(_time_column(sheet, place, name._replace(unit=unit)))
    found = _with_fractions(found)
    if not wanted:
        return found
    names = [column.name for column in sheet.columns]
    chosen = select([wanted], names)
    if len(chosen) > 1:
        raise RenoError(f"time must be one column, not {', '.join(chosen[:8])}")
    places = [place for place, name in enumerate(names) if name == chosen[0]]
    known = {column.places[0]: column for column in found}
    plain = (TimeName(PLAIN, 0, unit_of(sheet.columns[i].unit), (), False) for i in places)
    columns = (
        known.get(i) or _time_column(sheet, i, name) for i, name in zip(places, plain, strict=True)
    )
    return [replace(column, rank=PLAIN, owner=()) for column in columns]


def _time_column(sheet: Sheet, place: int, name: TimeName) -> TimeColumn:
    column = sheet.columns[place]
    example = next(filter(None, column.sample), "")
    found = TimeColumn(column.name, (sheet.number(column),), (place,), *name, example)
    if column.kind != Cell.DATE:
        return found
    sheet.connection.execute("SET TimeZone = 'UTC'")
    readings = date_readings(f"{column.sql}::VARCHAR", column.sample)
    return replace(found, parts=tuple(readings.values()), orders=tuple(readings))


def _with_fractions(columns: Sequence[TimeColumn]) -> list[TimeColumn]:
    """Pair whole seconds with the column after them, if that has a finer unit."""
    paired: list[TimeColumn] = []
    for column in columns:
        last = paired[-1] if paired else column
        is_finer = (
            SECONDS_IN.get(column.unit, 1) < 1 and last.unit in ("s", "") and not last.fraction
        )
        if is_finer and last is not column and column.owner in (last.owner, ()):
            parts, places = last.parts + column.parts, last.places + column.places
            paired[-1] = replace(last, parts=parts, places=places, fraction=column.unit)
            # Only its values show whether it is a fraction, or a clock of its own.
            if last.unit == "s" and (column.is_stamp or column.unit == "ns"):
                continue
        paired.append(column)
    return paired


def _is_temperature(column: Column, columns: Sequence[Column]) -> bool:
    is_in_capitals = all(other.name == other.name.upper() for other in columns)
    first = _numbers(column)[:1]
    return not is_in_capitals and any(_TEMPERATURES[0] < n < _TEMPERATURES[1] for n in first)


def _own_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if word != "field")


def _rises(column: Column) -> bool:
    """Whether the first cells mostly go up, or are too few to tell."""
    values = _numbers(column)
    ups, downs = (sum(sign * (b - a) > 0 for a, b in pairwise(values)) for sign in (1, -1))
    return len(values) < 2 or ups > 2 * downs


def _numbers(column: Column) -> list[float]:
    values = []
    for cell in column.sample if column.kind == Cell.NUMBER else ():
        with suppress(ValueError):
            values.append(float(cell.replace(",", ".")))
    return values
