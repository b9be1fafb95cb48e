"""Finds the rows that name a table's columns and give their units, under any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from reno_ros.logs.cells import Cell, cell_kind
from reno_ros.logs.time_names import CLEAR, time_name, unit_of

Row = Sequence[str]

# The last rows of the sample show which columns hold values. Data begins with this many rows.
_ROWS_JUDGED, _DATA_ROWS = 20, 4
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%°]|([mkcuμµ]?(m|s|g|N|Nm|V|A|W|Hz|Pa|rad|deg|°C?|rpm|counts?|ticks?)"
    r"([/*·. ]|\^?[-23²³]|$))+"
)
# Motion capture describes each column in rows with these labels, which are no part of its name.
_DESCRIPTIONS = {"type", "id", "parent"}


@dataclass(frozen=True)
class Header:
    """The columns' names, and by index their `units` and `aliases`. It takes up `rows` rows.

    `remarks` are the rows among those that are not the names.
    """

    names: Sequence[str]
    rows: int = 0
    units: dict[int, str] = field(default_factory=dict)
    aliases: dict[int, tuple[str, ...]] = field(default_factory=dict)
    remarks: Sequence[Row] = ()


def find_header(rows: Sequence[Row]) -> Header | None:
    """Return the header of a table's first rows, or None if they have none."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    valued = _value_columns([rows[index] for index in filled[-_ROWS_JUDGED:]])
    above = _rows_above_data(rows, filled, valued)
    if not above:
        return None
    # The names are in the last row that has a clock, or else in the last that is no row of units.
    full = [i for i in above if 2 * sum(bool(_cell(rows[i], c)) for c in valued) > len(valued)]
    full = full or above[-1:]
    widest = max(len(rows[index]) for index in full[-4:] if index >= full[-1] - 4)
    timed = [i for i in full[-4:] if _names_time(rows[i]) and len(rows[i]) >= widest - 1]
    # "seconds" names a clock too, unless it stands under one.
    timed = [i for i in timed if not any(_has_unit_of(rows[i], rows[j]) for j in timed if j < i)]
    named = timed or [index for index in full if not _is_units(rows[index])] or full
    main = top = named[-1]
    while top - 1 in above:
        top -= 1
    names = [re.sub(r"^[#%]\s+|^#(?=\w)", "", rows[main][0]), *rows[main][1:]]
    others = [rows[index] for index in reversed(above) if index >= top and index != main]
    units = next((row for row in others if _is_units(row) or _has_unit_of(row, names)), ())
    levels = [list(row) for row in reversed(others) if row is not units and len(row) <= len(names)]
    # pandas writes the name of an index on a row of its own.
    for row in reversed(levels):
        for column, cell in enumerate(row):
            if not names[column] and time_name(cell):
                names[column], row[column] = cell, ""
    names, aliases = _qualified(names, levels)
    remarks = [rows[index] for index in above if index != main]
    return Header(names, above[-1] + 1, dict(enumerate(units)), aliases, remarks)


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _value_columns(rows: Sequence[Row]) -> list[int]:
    """Return the columns that hold values in the rows under the last one of words."""
    found = Counter[int]()
    for row in reversed(rows):
        kinds = list(map(cell_kind, row))
        words = sum(kinds[column] == Cell.TEXT for column in found if column < len(kinds))
        if len(found) > 1 and 2 * words > len(found):
            break
        found.update(i for i, kind in enumerate(kinds) if kind not in (Cell.TEXT, Cell.EMPTY))
    return sorted(found)


def _rows_above_data(
    rows: Sequence[Row], filled: Sequence[int], valued: Sequence[int]
) -> list[int]:
    """Return the filled rows up to the last one of words that has several of values under it."""
    wordy, clock = [], -1
    for place, index in enumerate(filled):
        row = rows[index]
        cells = [cell for cell in [_cell(row, column) for column in valued] or row if cell]
        words = [c for c in cells if cell_kind(c) == Cell.TEXT and re.search(r"[^\W\d]|%", c)]
        # Under a clock's name, a row with a time is data, whatever else it holds.
        is_timed = clock in valued and cell_kind(_cell(row, clock)) in (Cell.NUMBER, Cell.DATE)
        if _names_time(words) or (2 * len(words) >= len(cells) > 0 and not is_timed):
            wordy.append(place)
            if len(cells) > len(valued) / 2:
                clock = next((i for i, cell in enumerate(row) if _names_time([cell])), clock)
        elif wordy and place - wordy[-1] >= _DATA_ROWS and cells:
            # A long title may have lines of numbers, but none as wide as the data.
            width = max(len(row), len(rows[filled[wordy[-1]]]))
            if 2 * width > max(valued, default=0):
                break
    # What follows the data of a short table is a footer.
    end = len(filled)
    while valued and len(wordy) > 1 and wordy[-1] == end - 1:
        end = wordy.pop()
    return list(filled[: wordy[-1] + 1]) if wordy else []


def _names_time(row: Row) -> bool:
    return any((found := time_name(cell)) and found.rank <= CLEAR for cell in row)


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell[:40]) or unit_of(cell)) for cell in cells) > len(cells)


def _has_unit_of(row: Row, names: Row) -> bool:
    """Whether the row has a unit of time under the name of a clock."""
    return any(unit_of(cell) and time_name(name) for cell, name in zip(row, names, strict=False))


def _qualified(names: Row, levels: Sequence[Row]) -> tuple[list[str], dict[int, tuple[str, ...]]]:
    """Put the other rows' words before the names. They stay aliases unless the names repeat."""
    is_clock = [bool(time_name(name)) for name in names]
    levels = [row for row in levels if any(row[1:])]
    plain = [row for row in levels if not _DESCRIPTIONS & {cell.casefold() for cell in row[:2]}]

    def repeats(own: Sequence[str]) -> bool:
        kept = [name for name, clock in zip(own, is_clock, strict=True) if name and not clock]
        return len(set(kept)) < len(kept)

    def joined(rows: Sequence[Row]) -> list[str]:
        last, whole = [""] * len(rows), []
        for column, name in enumerate(names):
            # A merged cell names the columns after it too.
            last = [_cell(row, column) or word for row, word in zip(rows, last, strict=True)]
            whole.append(
                name if is_clock[column] or not name else "/".join([*filter(None, last), name])
            )
        return whole

    long = next((own for own in map(joined, (plain, levels)) if not repeats(own)), list(names))
    if repeats(names):
        return long, {}
    return list(names), {i: (name,) for i, name in enumerate(long) if name != names[i]}
