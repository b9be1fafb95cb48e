"""Opens Parquet, MATLAB and numpy files as tables."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.logs.named_arrays import named_arrays
from reno_ros.logs.sheet import MAX_COLUMNS, Column, Sheet
from reno_ros.signals.messages import MAX_ARRAY_LENGTH

_SAMPLED_ROWS = 100


def parquet_sheet(path: Path) -> Sheet:
    """Lists and structs give a column for each of their entries."""
    sheet = Sheet(path, "a Parquet file")
    file = glob.escape(str(path.resolve()))
    with sheet.reading():
        table = sheet.connection.read_parquet(file, hive_partitioning=False)
        names, kinds = table.columns, table.types
        scan = table.project(", ".join(f"#{i + 1} AS c{i}" for i in range(len(names))))
        top = scan.limit(_SAMPLED_ROWS)

        def leaves(name: str, cell: str, kind: Any) -> Iterator[tuple[str, str]]:
            if kind.id == "struct":
                for index, (field, inner) in enumerate(kind.children, start=1):
                    yield from leaves(
                        f"{name}.{field}", f"struct_extract_at({cell}, {index})", inner
                    )
            elif kind.id in ("list", "array"):
                count = top.aggregate(f"coalesce(max(len({cell})), 0)").fetchall()[0][0]
                for index in range(count if count <= MAX_ARRAY_LENGTH else 0):
                    yield from leaves(
                        f"{name}[{index}]", f"{cell}[{index + 1}]", kind.children[0][1]
                    )
            elif kind.id not in ("blob", "map", "union"):
                yield name, cell

        found = [leaf for i, name in enumerate(names) for leaf in leaves(name, f"c{i}", kinds[i])]
        if not 0 < len(found) <= MAX_COLUMNS:
            raise RenoError(f"{path} has {len(found)} columns of numbers or text")
        rows = top.project(
            ", ".join(f"coalesce({cell}::VARCHAR, '')" for _, cell in found)
        ).fetchall()
        pairs = "SELECT key, value FROM parquet_kv_metadata(?) WHERE octet_length(value) < 200"
        for pair in sheet.connection.execute(pairs, [file]).fetchall():
            sheet.remarks.append(b": ".join(pair).decode(errors="replace"))
    for index, (name, cell) in enumerate(found):
        aliases = (name.replace(".", "/"),) * ("struct" in cell)
        sheet.add(Column(name, cell, [row[index].strip() for row in rows], aliases=aliases))
    sheet.scans = [lambda: scan]
    return sheet


def array_sheets(path: Path) -> list[Sheet]:
    """Return a table for each length of array, the largest first. Single values are remarks."""
    remarks, tables = [], dict[int, dict[str, np.ndarray]]()
    arrays = named_arrays(path)
    for name, array in sorted(arrays.items(), key=lambda item: -max(item[1].shape, default=0)):
        if array.size == 1:
            remarks.append(f"{name.rpartition('.')[2]}: {array.item()!s:.200}")
        elif array.size and array.dtype.kind in "biufMmU":
            # Time runs along the longest axis. Inputs are often one row short of the states.
            table = np.moveaxis(array, int(np.argmax(array.shape)), 0)
            rows = len(table) + (len(table) + 1 in tables)
            if table[0].size <= MAX_ARRAY_LENGTH:
                tables.setdefault(rows, {})[name] = table
    if not tables:
        raise RenoError(f"{path} holds no array of numbers")
    order = list(arrays)
    return [
        _array_sheet(
            path, rows, {name: own[name] for name in sorted(own, key=order.index)}, remarks
        )
        for rows, own in tables.items()
    ]


def _array_sheet(path: Path, rows: int, arrays: dict[str, np.ndarray], remarks: list[str]) -> Sheet:
    sheet, columns = Sheet(path, "arrays"), dict[str, np.ndarray]()
    sheet.remarks = remarks
    for name, array in arrays.items():
        for index in np.ndindex(array.shape[1:]):
            values, cell, unit = array[(slice(None), *index)], f"c{len(columns)}", ""
            if values.dtype.kind in "Mm":
                values, unit = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s"), "s"
            is_text = values.dtype.kind == "U"
            values = values.astype(object) if is_text else np.ascontiguousarray(values, float)
            if len(values) < rows:
                values = np.append(values, "" if is_text else np.nan)
            columns[cell] = values
            sample = [str(value).removesuffix(".0") for value in values[:_SAMPLED_ROWS].tolist()]
            sheet.add(Column(name + "".join(f"[{i}]" for i in index), cell, sample, unit))
    with sheet.reading():
        sheet.connection.register("arrays", columns)
    sheet.scans = [lambda: sheet.connection.table("arrays")]
    return sheet
