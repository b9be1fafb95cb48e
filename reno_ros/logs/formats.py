"""Picks the reader of each file. Each reader's library takes a noticeable time to import."""

import os
from collections.abc import Sequence
from pathlib import Path

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.logs.options import LogOptions
from reno_ros.logs.source import LogSource

_BAGS = (".bag", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_ARRAYS = (".mat", ".npz", ".npy")
_PARQUET = (".parquet", ".pq")
_TEXT = (".csv", ".tsv", ".csv.gz")
_MOST_JOINED = 200


def log_file(path: PathLike) -> Path:
    """Return the log's path without any `@TYPE`."""
    return Path(path) if Path(path).exists() else Path(os.fspath(path).rpartition("@")[0] or path)


def open_source(paths: Sequence[PathLike], options: LogOptions) -> LogSource:
    """Open the files of one run. A folder is a bag, or else holds the run's tables."""
    files = [file for path in paths for file in _tables_in(log_file(path)) or [path]]
    if len(files) > _MOST_JOINED:
        raise RenoError(
            f"{len(files)} files would be joined as one run; the limit is {_MOST_JOINED}"
        )
    labels = [log_file(file).name.partition(".")[0] for file in files]
    if len(set(labels)) < len(labels):
        labels = [f"{log_file(file).resolve().parent.name}/{log_file(file).name}" for file in files]
    parts = [
        (label, s) for label, file in zip(labels, files, strict=True) for s in _open(file, options)
    ]
    if len(parts) == 1:
        return parts[0][1]
    from reno_ros.logs.joined import Joined

    return Joined(parts)


def _tables_in(folder: Path) -> list[PathLike]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    if any(f.name.lower().endswith(_BAGS) or (f / "metadata.yaml").exists() for f in files):
        return []
    return [file for file in files if file.name.lower().endswith(_TEXT + _ARRAYS + _PARQUET)]


def _open(path: PathLike, options: LogOptions) -> list[LogSource]:
    """The output of `ros2 topic echo --csv` needs its message type: `FILE@sensor_msgs/msg/Imu`."""
    file = log_file(path)
    message_type = "" if file == Path(path) else os.fspath(path).rpartition("@")[2]
    if not file.exists():
        raise RenoError(f"{path} does not exist")
    file = file.parent if file.name == "metadata.yaml" else file
    if file.is_dir() or file.name.lower().endswith(_BAGS):
        from reno_ros.logs.bag import Bag

        return [Bag(file, options)]
    from reno_ros.logs.binary_sheets import array_sheets, parquet_sheet
    from reno_ros.logs.table import Table
    from reno_ros.logs.text_sheet import text_sheet

    if file.suffix.lower() in _PARQUET:
        return [Table(parquet_sheet(file), options)]
    if file.suffix.lower() not in _ARRAYS:
        return [Table(text_sheet(file, message_type, not (options.time or options.rate)), options)]
    tables: list[LogSource] = []
    errors = []
    # One rate fits only one length. Shorter arrays with no clock are parameters, such as gains.
    for sheet in array_sheets(file)[: 1 if options.rate else _MOST_JOINED]:
        try:
            if (table := Table(sheet, options)).has_clock or not tables:
                tables.append(table)
        except RenoError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    return tables
