"""Writes a table as CSV."""

from collections.abc import Sequence

import duckdb
import numpy as np

from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: PathLike, columns: Sequence[tuple[str, np.ndarray]]) -> None:
    """Write named columns at full precision. NaN and masked values become empty cells."""
    names = ["'" + name if name.startswith(_FORMULA_STARTS) else name for name, _ in columns]
    arrays, cells = {}, []
    for index, (name, (_, values)) in enumerate(zip(names, columns, strict=True)):
        arrays[f"c{index}"] = np.ma.filled(values.astype(float), np.nan).copy()
        kind = "DOUBLE" if values.dtype.kind == "f" else "BIGINT"
        quoted = name.replace('"', '""')
        cells.append(f"nullif(c{index}, 'nan'::DOUBLE)::{kind} AS \"{quoted}\"")
    with duckdb.connect() as database, replacing(path) as scratch:
        database.execute("SET enable_progress_bar = false")
        database.register("columns", arrays)
        try:
            database.table("columns").project(", ".join(cells)).write_csv(str(scratch), header=True)
        except duckdb.IOException as error:
            raise RenoError(f"cannot write {path}: {error}") from error
