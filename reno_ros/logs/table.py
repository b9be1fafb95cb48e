"""Reads CSV and TSV files. DuckDB finds the dialect."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.errors import RenoError
from reno_ros.logs.echo import echo_header, joint_columns, looks_like_echo
from reno_ros.logs.time_column import TimeColumn
from reno_ros.signals.alignment import Aligner, Sample
from reno_ros.signals.channels import Channels, Patterns
from reno_ros.signals.recording import Recording

# The header is looked for in this many rows, under any title.
HEADER_ROWS = 200
SURVEYED_ROWS = 4000
# Where this share of the rows is whole, an empty cell is a fault. Where fewer are,
# the table is an export of topics at different rates, and each row is one message.
WHOLE_SHARE = 0.9

_NUMBER = "coalesce(try_cast({0} AS DOUBLE), try_cast(translate({0}, ',−', '.-') AS DOUBLE))"
_DATE = (
    "epoch(coalesce(try_cast({0} AS TIMESTAMPTZ),"
    " try_strptime({0}, ['%Y/%m/%d/%H:%M:%S.%f', '%d.%m.%Y %H:%M:%S.%f', '%d.%m.%Y %H:%M:%S'])))"
)
_TIME = f"coalesce({_NUMBER}, {_DATE}, epoch(try_cast({{0}} AS TIME)))"


class Table:
    """A text table whose header names a time column, or a headerless echo of `message_type`."""

    def __init__(self, path: Path, message_type: str = "") -> None:
        self._path = path
        # Kept, since before DuckDB 1.5 a relation does not hold its connection open.
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        with self._reading():
            self._cells = self._database.read_csv(
                glob.escape(str(path.resolve())),
                header=False,
                all_varchar=True,
                null_padding=True,
                strict_mode=False,
                hive_partitioning=False,
            )
            top = self._cells.limit(HEADER_ROWS).fetchall()
        rows = [[(cell or "").strip() for cell in row] for row in top]
        if message_type:
            rows = [echo_header(rows, message_type), *rows]
        self._header_row, self._time = self._find_header(rows)
        self._header = rows[self._header_row]
        self._joints = joint_columns(self._header, rows[self._header_row + 1 :])
        self._header_row -= bool(message_type)

    def channel_names(self) -> list[str]:
        """List the columns that hold a number, apart from the time."""
        return self._counted(f"count({_NUMBER})", self._body())

    def filled_names(self) -> list[str]:
        """List the columns with a digit in the first rows. `read` names any that is no number."""
        first = self._body().limit(SURVEYED_ROWS)
        if names := self._counted("count_if(regexp_matches({0}, '[0-9]'))", first):
            return names
        raise RenoError(f"{self._path} has no number under its header")

    def robot_description(self) -> str:
        """A table has none."""
        return ""

    def read(self, state: Patterns, input: Patterns) -> Recording:
        """Read the chosen columns."""
        cells = self._channel_cells()
        channels = Channels.choose(state, input, cells)
        for name in channels.all:
            if self._header.count(name) > 1:
                raise RenoError(f"{self._path} has more than one column named {name!r}")
        times, values, notes = self._numbers({name: cells[name] for name in channels.all})
        whole = ~np.isnan(values).any(axis=1)
        if not whole.size or whole.mean() >= WHOLE_SHARE or np.isnan(values).all(axis=0).any():
            states, inputs = np.split(values, [len(channels.state)], axis=1)
            return Recording(channels, times, states, inputs, tuple(notes))
        return Recording.from_samples(channels, _align(channels, times, values), notes)

    def _counted(self, count: str, rows: duckdb.DuckDBPyRelation) -> list[str]:
        cells = self._channel_cells()
        counts = ", ".join(count.format(cell) for cell in cells.values())
        with self._reading():
            found = rows.aggregate(counts).fetchall()[0]
        return [name for name, number in zip(cells, found, strict=True) if number]

    def _find_header(self, rows: list[list[str]]) -> tuple[int, TimeColumn]:
        """Take the fullest row that names a time: a title such as "Date, 3 May" is shorter."""
        found = [(i, time) for i, row in enumerate(rows) if (time := TimeColumn.find(row))]
        if not any(any(row) for row in rows):
            raise RenoError(f"{self._path} is empty")
        if not found:
            first = next(row for row in rows if any(row))
            if looks_like_echo(first):
                raise RenoError(
                    f"{self._path} has no header. If `ros2 topic echo --csv` wrote it, name its "
                    f"message type: {self._path}@sensor_msgs/msg/JointState"
                )
            raise RenoError(
                f"{self._path} has no header with a time column (time, t, stamp, timestamp, "
                f"time_ms, …) among cells split by , ; | or tab. It starts: {first[:6]!r:.200}"
            )
        return max(found, key=lambda candidate: sum(map(bool, rows[candidate[0]])))

    def _channel_cells(self) -> dict[str, str]:
        """Map each channel's name to the SQL of its cell."""
        taken, columns = (self._time.index, self._time.nanoseconds), self._cells.columns
        cells = {name: columns[i] for i, name in enumerate(self._header) if name and i not in taken}
        for name, (joint, places) in self._joints.items():
            wanted = duckdb.ConstantExpression(joint)
            cases = (f"WHEN trim({columns[at]}) = {wanted} THEN {columns[i]}" for at, i in places)
            cells[name] = f"(CASE {' '.join(cases)} END)"
        if not cells:
            raise RenoError(f"{self._path} has no column besides the time")
        return cells

    def _numbers(self, cells: dict[str, str]) -> tuple[Floats, Floats, list[str]]:
        """Return the times, the (rows, columns) values, and notes on the rows left out."""
        times, values, ends = self._fetch(list(cells.values()))
        keep, empty = np.isfinite(times), np.isnan(values)
        undated = np.flatnonzero(~keep)
        undated = undated[~empty[undated].all(axis=1)]
        if len(undated) > keep.sum():
            index, wanted = self._time.index, "a time (seconds, or year-month-day)"
            self._refuse_unreadable(_TIME, self._header[index], self._sql("{0}", index), wanted)
        for (name, cell), column in zip(cells.items(), empty.T, strict=True):
            if (column & keep).any():
                self._refuse_unreadable(_NUMBER, name, cell, "a number")
        notes = [f"{len(undated)} rows with no time were dropped"] if len(undated) else []
        dated = np.flatnonzero(keep)
        # The last cell that such a line has may have lost digits.
        if len(dated) > 1 and not ends[dated[-1]] and np.all(ends[dated[:-1]]):
            keep[dated[-1]] = False
            notes.append("the last line is cut short, and was dropped")
        return (times, values, notes) if keep.all() else (times[keep], values[keep], notes)

    def _fetch(self, cells: list[str]) -> tuple[Floats, Floats, Bools]:
        """Return each row's time and values, and whether it reaches the header's last column."""
        last_named = max(i for i, name in enumerate(self._header) if name)
        numbers = [self._sql(_TIME, self._time.index), *map(_NUMBER.format, cells)]
        if self._time.nanoseconds is not None:
            numbers.append(self._sql(_NUMBER, self._time.nanoseconds))
        query = ", ".join(f"coalesce({s}::DOUBLE, 'nan') AS c{i}" for i, s in enumerate(numbers))
        with self._reading():
            fetched = self._cells.project(self._sql("{0} IS NOT NULL, ", last_named) + query)
            # Cut here, since an offset in the query makes DuckDB keep a second copy.
            ends, stamps, *columns = (
                np.asarray(each)[self._header_row + 1 :] for each in fetched.fetchnumpy().values()
            )
        times, values = self._time.seconds(stamps), np.empty((len(cells), len(stamps)))
        for channel in values:
            channel[:] = columns.pop(0)  # Each is freed once it is copied.
        return times + 1e-9 * columns[0] if columns else times, values.T, ends

    def _refuse_unreadable(self, reading: str, name: str, cell: str, wanted: str) -> None:
        """Raise on a cell with digits that cannot be read. One like "NA" is merely empty."""
        unread = f"{reading.format(cell)} IS NULL AND regexp_matches({cell}, '[0-9]')"
        if reading != _TIME:
            unread += f" AND {self._sql(_TIME, self._time.index)} IS NOT NULL"
        with self._reading():
            found = self._body().filter(unread).project(cell).limit(1).fetchall()
        if found:
            raise RenoError(
                f"{self._path}: {found[0][0]!r:.60} in the column {name!r} is not {wanted}"
            )

    def _body(self) -> duckdb.DuckDBPyRelation:
        return self._cells.limit(2**61, offset=self._header_row + 1)

    def _sql(self, template: str, index: int) -> str:
        # These are DuckDB's own column names, so no header enters a query.
        return template.format(self._cells.columns[index])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            lines = [line for line in str(error).splitlines() if not line.startswith("Original")]
            cause = " ".join(lines[:2])
            raise RenoError(f"cannot read {self._path} as a UTF-8 table: {cause:.300}") from error


def _align(channels: Channels, times: Floats, values: Floats) -> Iterator[Sample | None]:
    aligner = Aligner(len(channels.state), len(channels.input))
    for time, row in zip(times.tolist(), values, strict=True):
        present = [(i, value) for i, value in enumerate(row.tolist()) if value == value]
        yield aligner.push(present, time, time)
