"""Opens a table of text: finds its separator and its header, and lets DuckDB read the rest."""

import csv
import glob
import re
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import duckdb

from reno_ros.errors import RenoError
from reno_ros.logs.cells import Cell, cell_kind, decimal_mark, words_sql
from reno_ros.logs.echo import echo_header, looks_like_echo
from reno_ros.logs.header import Header, find_header
from reno_ros.logs.sheet import MAX_COLUMNS, Column, Sheet

# The header is looked for in the first 200 rows, and the rest of these lines show the data.
SAMPLED_LINES = 300
_SEPARATORS = ",;\t| "
_LINES_SCORED = 12
_PLAIN = re.compile(r"([-+]?\d*\.?\d+([eE][-+]?\d+)?|nan|)")


def text_sheet(path: Path, message_type: str = "", needs_header: bool = True) -> Sheet:
    """Open a table, or the headerless echo of a `message_type`."""
    sheet = Sheet(path, "a UTF-8 table")
    scan = partial(
        sheet.connection.read_csv,
        glob.escape(str(path.resolve())),
        header=False,
        auto_detect=False,
        null_padding=True,
        strict_mode=False,
        hive_partitioning=False,
    )
    whole_lines = partial(
        scan, sep="\x1f", quotechar="", escapechar="", columns={"line": "VARCHAR"}
    )
    with sheet.reading():
        top = whole_lines(buffer_size=1 << 21).limit(SAMPLED_LINES).fetchall()
    lines = [line or "" for (line,) in top]
    if not any(line.strip(_SEPARATORS) for line in lines):
        raise RenoError(f"{path} is empty")
    separator = "," if message_type else max(_SEPARATORS, key=partial(_score, lines))
    rows = _split(lines, separator)
    if max(map(len, rows)) > MAX_COLUMNS:
        raise RenoError(f"{path} has more than {MAX_COLUMNS} columns")
    header = Header(echo_header(rows, message_type)) if message_type else find_header(rows)
    header = header or _numbered(path, rows, needs_header)
    body = [row for row in rows[header.rows :] if any(row)]
    _require_width(path, header.names, body)

    width = len(header.names)
    samples = [cells[1:] for cells in zip_longest(header.names, *body, fillvalue="")][:width]
    sheet.remarks = [", ".join(filter(None, row)) for row in header.remarks]
    sheet.decimal = decimal_mark([cell for row in body[:50] for cell in row if cell])
    for index, (name, sample) in enumerate(zip(header.names, samples, strict=True)):
        unit, aliases = header.units.get(index, ""), header.aliases.get(index, ())
        sheet.add(Column(name, f"c{index}", sample, unit, aliases))
    sheet.ends = (
        f"c{max((i for i, name in enumerate(header.names) if name), default=0)} IS NOT NULL"
    )

    if separator == " " and any(
        "  " in line.replace("\t", "  ") or line[:1] == " " for line in lines
    ):
        cells = ", ".join(f"words[{index + 1}] AS c{index}" for index in range(width))
        split = f"{words_sql('line')} AS words"
        sheet.scans = [lambda: whole_lines(skiprows=header.rows).project(split).project(cells)]
        return sheet

    def typed(kinds: Sequence[str], parallel: bool = True) -> duckdb.DuckDBPyRelation:
        columns = {f"c{index}": kind for index, kind in enumerate(kinds)}
        quotes: dict[str, Any] = {"quotechar": '"', "escapechar": '"'}
        return scan(
            sep=separator, skiprows=header.rows, columns=columns, parallel=parallel, **quotes
        )

    is_plain = [any(s) and all(map(_PLAIN.fullmatch, s[:: len(s) // 20 + 1])) for s in samples]
    quick = ["DOUBLE" if plain and sheet.decimal != "," else "VARCHAR" for plain in is_plain]
    # A cell that is no plain number needs the second scan, and a quoted line break the third.
    text = ["VARCHAR"] * width
    sheet.scans = [partial(typed, quick), partial(typed, text), partial(typed, text, False)]
    return sheet


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    if separator == " ":
        # A unit in brackets belongs to the name before it, and a comment mark to none.
        word = r'"[^"]*"|\S+(?: [(\[][^\s\d]\S*[)\]](?!\S))?'
        rows = [re.findall(word, re.sub(r"^\s*(#+|% )", "", line)) for line in lines]
        return [[cell.strip('"') for cell in row] for row in rows]
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines), delimiter=separator))
    except csv.Error:
        return [line.split(separator) for line in lines]
    return [[cell.strip(' \t\n"\u00a0') for cell in row] for row in rows]


def _score(lines: Sequence[str], separator: str) -> float:
    """Return the share of the last rows' cells that this separator makes values of."""
    last = [line for line in lines if line.strip(_SEPARATORS)][-_LINES_SCORED:]
    if separator != "," and not any(separator in line.strip() for line in last):
        return -1.0
    rows = _split(last, separator)
    cells = [cell for row in rows for cell in row[:200] if cell]
    words = [cell for cell in cells if cell_kind(cell) == Cell.TEXT]
    unsplit = sum(bool(re.search(r"\d[;\t|]|[;\t|]-?\d", cell)) for cell in words)
    share = max(len(cells) - len(words) - unsplit, 0) / max(len(cells), 1)
    # A line that is not split at all may look like one number, or one date.
    return share if sum(len(row) > 1 for row in rows) > len(rows) / 2 else share / 100


def _numbered(path: Path, rows: Sequence[Sequence[str]], needs_header: bool) -> Header:
    first = next((row for row in rows if any(row)), [])
    if not needs_header:
        return Header([f"column{index}" for index in range(max(map(len, rows)))])
    if looks_like_echo(first):
        raise RenoError(
            f"{path} has no header. If `ros2 topic echo --csv` wrote it, name its message type: "
            f"{path}@sensor_msgs/msg/JointState. Otherwise give --time column0, or --rate"
        )
    raise RenoError(
        f"{path} has no header with a time column, above rows of numbers. With --time column0, or "
        f"with --rate, its columns are column0, column1 and so on. It starts: {first[:6]!r:.200}"
    )


def _require_width(path: Path, names: Sequence[str], body: Sequence[Sequence[str]]) -> None:
    """`rostopic echo` takes its header from the first message, and later ones may be longer."""
    longer = [row for row in body if any(row[len(names) :])]
    if len(longer) > len(body) / 2 and names[0] != "%time":
        raise RenoError(
            f"{path} has {len(names)} names in its header, but rows of {len(longer[0])} cells: "
            "name every column, and quote any cell that holds the separator"
        )
