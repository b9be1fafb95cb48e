"""Opens a log of either kind."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.signals.channels import Patterns
from reno_ros.signals.labels import LabelRule, held_labels
from reno_ros.signals.recording import Recording

_BAG_SUFFIXES = (".bag", ".db3", ".mcap")

Log = Recording | PathLike


class LogFile(Protocol):
    """A CSV file or a bag."""

    def channel_names(self) -> list[str]:
        """List the numeric channels."""

    def filled_names(self) -> list[str]:
        """List the channels that have a finite value near the start."""

    def robot_description(self) -> str:
        """Return the URDF that was recorded, or nothing."""

    def read(self, state: Patterns, input: Patterns) -> Recording:
        """Read the chosen channels."""


def log_file(path: PathLike) -> Path:
    """Return the log's path without any `@TYPE`."""
    return Path(path) if Path(path).exists() else Path(os.fspath(path).rpartition("@")[0] or path)


def open_log(path: PathLike) -> LogFile:
    """Open a CSV file, a ROS 1 bag, or a ROS 2 bag's folder, `.db3` or `.mcap` file.

    The output of `ros2 topic echo --csv` needs its message type: `FILE@sensor_msgs/msg/Imu`.
    """
    location, message_type = log_file(path), ""
    if location != Path(path):
        message_type = os.fspath(path).rpartition("@")[2]
    if not location.exists():
        raise RenoError(f"{path} does not exist")
    if location.name == "metadata.yaml":
        location = location.parent
    # Each reader's library takes a noticeable time to import.
    if location.is_dir() or location.suffix.lower() in _BAG_SUFFIXES:
        from reno_ros.logs.bag import Bag

        return Bag(location)
    from reno_ros.logs.table import Table

    return Table(location, message_type)


def read_log(path: PathLike, state: Patterns, input: Patterns = (), labels: str = "") -> Recording:
    """Read the state and input channels of a log, given as names or globs, and any labels."""
    return read_open_log(open_log(path), path, state, input, labels)


def read_open_log(
    log: LogFile, path: PathLike, state: Patterns, input: Patterns, labels: str = ""
) -> Recording:
    """See `read_log`."""
    recording = log.read(state, input)
    if len(recording) == 0:
        raise RenoError(f"{path} has no row with a time and every state channel")
    usable = [np.isfinite(column).any() for column in (*recording.states.T, *recording.inputs.T)]
    empty = [name for name, ok in zip(recording.channels.all, usable, strict=True) if not ok]
    if empty:
        raise RenoError(f"{path} holds no finite value for {', '.join(empty)}")
    return recording.labelled(_labels_at(log, labels, recording)) if labels else recording


def _labels_at(log: LogFile, text: str, recording: Recording) -> Ints:
    rule = LabelRule.parse(text)
    source = log.read([rule.channel], ())
    rule.check(source.channels)
    values = source.states[:, 0]
    labels = held_labels(source.times, rule(values), recording.times) if len(values) else values
    if not (labels >= 0).any():
        raise RenoError(f"{source.channels.state[0]} has no label at the time of any row")
    return labels.astype(np.int64)


def urdf_for(log: Log, urdf: PathLike) -> PathLike:
    """Return the URDF that was given, or else the log's own."""
    if found := urdf or (not isinstance(log, Recording) and open_log(log).robot_description()):
        return found
    raise RenoError(
        f"no state channel is given, and {log} has no robot_description: give the state, or a urdf"
    )


def listed(logs: Log | Sequence[Log]) -> list[Log]:
    """Return one log or several as a list."""
    given = [logs] if isinstance(logs, Recording | str | os.PathLike) else list(logs)
    if not given or not all(isinstance(log, Recording | str | os.PathLike) for log in given):
        raise RenoError("give one or more logs: paths, or arrays wrapped by Recording.from_arrays")
    return given


def read_logs(
    logs: Log | Sequence[Log], state: Patterns, input: Patterns, labels: str = ""
) -> list[Recording]:
    """Read logs that must all have the same channels."""
    given = listed(logs)
    if labels and any(isinstance(log, Recording) for log in given):
        raise RenoError("labels names a file's channel: for arrays, use Recording.labelled")
    recordings = [
        log if isinstance(log, Recording) else read_log(log, state, input, labels) for log in given
    ]
    for number, recording in enumerate(recordings, start=1):
        if recording.channels != recordings[0].channels:
            raise RenoError(
                f"log {number} has the channels {', '.join(recording.channels.all)}, "
                f"but the first has {', '.join(recordings[0].channels.all)}"
            )
    return recordings
