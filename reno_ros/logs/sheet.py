"""A table's cells in DuckDB, whatever file they come from."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import duckdb
import numpy as np

from reno_ros.errors import RenoError
from reno_ros.logs.cells import Cell, cell_kind, list_entries, list_sql
from reno_ros.signals.messages import MAX_ARRAY_LENGTH

MAX_COLUMNS = 20_000
# The kind of a column is that of most of its first cells.
_CELLS_JUDGED = 9
# Decimal commas, typographic minus signs, full-width digits and no-break spaces.
_WRITTEN = ",\u2212\uff0d\uff0e" + "".join(chr(0xFF10 + digit) for digit in range(10)) + "\u00a0"
_PLAIN = ".--.0123456789"


class _Database:
    """Shared by the open tables, since each database has its own threads."""

    def __init__(self) -> None:
        self.root = duckdb.connect(config={"autoinstall_known_extensions": False})


_DATABASES: WeakValueDictionary[int, _Database] = WeakValueDictionary()


@dataclass(frozen=True)
class Column:
    """`sql` gives its cell, and holds no text of the file's but through `literal`.

    `sample` has its first cells as text. `unit` is from a row of units, or the file's format.
    """

    name: str
    sql: str
    sample: Sequence[str] = field(default=(), compare=False)
    unit: str = ""
    aliases: tuple[str, ...] = ()
    kind: Cell = field(init=False, compare=False)

    def __post_init__(self) -> None:
        kinds: list[Cell] = []
        for cell in filter(None, self.sample):
            if (kind := cell_kind(cell)) != Cell.EMPTY:
                kinds.append(kind)
            if len(kinds) == _CELLS_JUDGED:
                break
        object.__setattr__(self, "kind", max(kinds, key=kinds.count, default=Cell.EMPTY))


class Sheet:
    """Its reader fills in the `columns`, and `scans`: ways to read the file, the quickest first.

    `remarks` are the lines above the header, or the file's other contents. `ends` is the SQL of
    whether a row reaches the last column. `decimal` is the decimal mark, if only one is in use.
    """

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self._kind = path, kind
        self._database = _DATABASES.get(0) or _DATABASES.setdefault(0, _Database())
        self.connection = self._database.root.cursor()
        self.connection.execute("SET enable_progress_bar = false")
        self.columns: list[Column] = []
        self.scans: list[Callable[[], duckdb.DuckDBPyRelation]] = []
        self.remarks: list[str] = []
        self.ends, self.decimal = "", ""

    def add(self, column: Column) -> None:
        """Add a column, or one for each entry if its cells are lists."""
        if len(self.columns) >= MAX_COLUMNS:
            raise RenoError(f"{self.path} has more than {MAX_COLUMNS} columns")
        if column.kind != Cell.LIST:
            self.columns.append(column)
            return
        lists, mark = list_entries(column.sample)
        # numpy prints a long array with its middle left out.
        if (count := max(map(len, lists))) <= MAX_ARRAY_LENGTH and not any(
            "..." in e for e in lists
        ):
            entries = list_sql(column.sql, mark)
            for i in range(count):
                sample = [each[i] if i < len(each) else "" for each in lists]
                name, cell = f"{column.name}[{i}]", f"trim({entries}[{i + 1}])"
                aliases = (column.name,) * (count == 1)
                self.add(replace(column, name=name, sql=cell, sample=sample, aliases=aliases))

    def number(self, column: Column) -> str:
        """Return the SQL of a column's number. What may be a thousands mark is not guessed at."""
        cell, text = f"try_cast({column.sql} AS DOUBLE)", f"{column.sql}::VARCHAR"
        truth = f"try_cast({text} AS BOOLEAN)::DOUBLE"
        other = f"try_cast(translate({text}, '{_WRITTEN}', '{_PLAIN}') AS DOUBLE)"
        read = f"coalesce({other}, {truth})"
        if self.decimal:
            mark = "," if self.decimal == "." else "."
            grouped = rf"regexp_full_match({text}, '\s*[-−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*')"
            read = f"CASE WHEN NOT {grouped} THEN {read} END"
        read = read if self.decimal == "," else f"coalesce({cell}, {read})"
        return f"CASE WHEN typeof({column.sql}) = 'VARCHAR' THEN {read} ELSE {cell} END"

    def is_plain(self, index: int) -> bool:
        """Whether the scan in use has read a column as numbers, so that none is unreadable."""
        scan = self.run(lambda scan: scan.project(self.columns[index].sql))
        return bool(scan.types[0] != "VARCHAR")

    def arrays(self, cells: Sequence[str], where: str = "", rows: int = 0) -> list[np.ndarray]:
        """Fetch an array for each SQL expression, of all rows or of the first `rows`."""
        named = ", ".join(f"{cell} AS r{index}" for index, cell in enumerate(cells))

        def fetch(scan: duckdb.DuckDBPyRelation) -> list[np.ndarray]:
            scan = scan.limit(rows) if rows else scan
            found = (scan.filter(where) if where else scan).project(named).fetchnumpy()
            return list(map(np.asarray, found.values()))

        return self.run(fetch)

    def run(self, query: Callable[[duckdb.DuckDBPyRelation], Any]) -> Any:
        """Return a query's result, from the quickest scan that the file allows."""
        while len(self.scans) > 1:
            try:
                return query(self.scans[0]())
            except duckdb.Error:
                self.scans.pop(0)
        with self.reading():
            return query(self.scans[0]())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn DuckDB's errors into ours."""
        try:
            yield
        except (duckdb.Error, UnicodeDecodeError, RuntimeError) as error:  # Those, for bad bytes.
            lines = [line for line in str(error).splitlines() if not line.startswith("Original")]
            cause = re.sub(r"[^\x20-\U0010ffff]", " ", " ".join(lines[:2]))
            raise RenoError(f"cannot read {self.path} as {self._kind}: {cause:.300}") from error


def literal(text: str) -> str:
    """Return the SQL of a piece of text."""
    return "decode(from_hex('" + text.encode().hex() + "'))"
