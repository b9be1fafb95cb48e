"""Opens logs of every kind, and reads the chosen channels."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from reno_ros.arrays import Ints
from reno_ros.errors import RenoError, unknown_name
from reno_ros.files import PathLike
from reno_ros.logs.formats import log_file, open_source
from reno_ros.logs.options import LogOptions
from reno_ros.logs.source import (
    ChannelSummary,
    EmptyChannelsError,
    LogSource,
    MoreChannelsError,
    Survey,
)
from reno_ros.signals.alignment import SAME_CLOCK
from reno_ros.signals.channels import ChannelNames, Channels, Patterns, split_patterns
from reno_ros.signals.labels import LabelRule, held_labels
from reno_ros.signals.recording import Recording, TimeBase
from reno_ros.signals.renaming import Renaming

Log = Recording | PathLike

# Logs of one model have rates within this factor of each other.
_SAME_RATE = 3.5


class OpenLog(os.PathLike[str]):
    """One run, in one file or several, with the options to read it by. It serves as its path.

    After a read, `time_base` says where its time came from, and `notes` what was assumed.
    """

    def __init__(self, paths: Sequence[PathLike], options: LogOptions) -> None:
        self.paths, self.options = paths, options
        self._source: LogSource = open_source(paths, options)
        self._own: dict[str, str] = {}
        self.time_base: TimeBase | None = None
        self.notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return os.fspath(log_file(self.paths[0]))

    def __str__(self) -> str:
        return " + ".join(map(str, self.paths))

    def channel_names(self) -> list[str]:
        """List the numeric channels."""
        return list(self.survey().channels)

    def survey(self) -> Survey:
        """Describe each numeric channel."""
        found, renamed = self._source.survey(), self._renaming()
        if self.options.start is not None or self.options.end is not None:
            found = self._cut_survey(found)
        return found._replace(channels={renamed(n): each for n, each in found.channels.items()})

    def filled_names(self) -> list[str]:
        """List the channels that have a finite value near the start."""
        names = self._source.filled_names()
        return list(map(self._renaming(), names))

    def robot_description(self) -> str:
        """Return the URDF that was recorded, or nothing."""
        return self._source.robot_description()

    def names(self, patterns: Sequence[str] = ()) -> ChannelNames:
        """Offer the channels under their new names. Search the whole log for any that lack."""
        wanted = () if self.options.rename else patterns
        names = self._renamed(self._source.names(wanted))
        if not all(map(names.matching, patterns)):
            self._source.look_further(list(map(Renaming(self.options.rename), patterns)))
            names = self._renamed(self._source.names(wanted))
        return names

    def read(self, state: Patterns, input: Patterns = (), labels: str = "") -> Recording:
        """Read the state and input channels, given as names or globs, and any labels."""
        recording = self._recording(state, input)
        if len(recording) == 0:
            raise RenoError(f"{self} has no row with a time and every state channel")
        recording = self._cut(recording)
        columns = zip(
            recording.channels.all, (*recording.states.T, *recording.inputs.T), strict=True
        )
        if empty := [name for name, column in columns if not np.isfinite(column).any()]:
            raise RenoError(
                f"{self} holds no finite value for {', '.join(empty)} at a sample's time"
            )
        self.time_base, self.notes = recording.time_base, recording.notes
        return recording.labelled(self._labels(labels, recording)) if labels else recording

    def _recording(self, state: Patterns, input: Patterns) -> Recording:
        patterns, empty = split_patterns(state) + split_patterns(input), set[str]()
        while True:
            names = self.names(patterns)
            names.empty = empty
            channels = Channels.choose(state, input, names)
            if blamed := [name for name in channels.all if name in empty]:
                raise RenoError(f"{self} holds no finite value for {', '.join(blamed)}")
            own = [
                tuple(self._own[name] for name in each) for each in (channels.state, channels.input)
            ]
            try:
                recording = self._source.read(Channels(*own))
            except EmptyChannelsError as error:
                empty |= {name for name in channels.all if self._own[name] in error.names}
            except MoreChannelsError:
                continue
            else:
                return replace(recording, channels=channels).noted(*names.notes())

    def _renaming(self) -> Renaming:
        if not self.options.rename:
            return Renaming()
        offered = self._source.names()
        renaming = Renaming(self.options.rename, offered)
        try:
            renaming.check([*offered, *offered.spare])
        except RenoError:
            self._source.look_further(())
            offered = self._source.names()
            (renaming := Renaming(self.options.rename, offered)).check([*offered, *offered.spare])
        return renaming

    def _renamed(self, offered: ChannelNames) -> ChannelNames:
        renamed = self._renaming() if self.options.rename else str
        self._own = {renamed(name): name for name in (*offered.spare, *offered.usual)}
        names = ChannelNames(map(renamed, offered.usual), map(renamed, offered.spare))
        names.refused = {renamed(name): cause for name, cause in offered.refused.items()}
        return names

    def _cut(self, recording: Recording) -> Recording:
        if self.options.start is None and self.options.end is None:
            return recording
        low, high, notes = self._window(recording.times.min(), recording.times.max())
        keep = (recording.times >= low) & (recording.times <= high)
        if not keep.any():
            raise RenoError(f"{self} has a gap from start to end")
        return recording[keep].noted(*notes)

    def _window(self, first: float, last: float) -> tuple[float, float, list[str]]:
        """Return the times that `start` and `end` mean in a log of this span, and any note."""
        start, end, notes = self.options.start, self.options.end, []
        low, high = -np.inf if start is None else start, np.inf if end is None else end
        # Nobody types a date in seconds, so bounds far before the log count from its first row.
        if (low if end is None else high) < first / 2 and last - first < first:
            low, high = first + low, first + high
            notes.append(f"start and end count from the first row, at {first:.15g} s")
        slack = 4 * np.spacing(max(abs(first), abs(last)))
        if low - slack > last or high + slack < first:
            raise RenoError(
                f"{self} has no row between start and end: "
                f"it runs from {first:.15g} to {last:.15g} s"
            )
        return low - slack, high + slack, notes

    def _cut_survey(self, whole: Survey) -> Survey:
        self._source.names()
        parts = self._source.series([n for n, each in whole.channels.items() if each.missing < 1])
        firsts, lasts = zip(*(part.span for part in parts), strict=True)
        (low, high, notes), channels = self._window(min(firsts), max(lasts)), dict(whole.channels)
        for part in parts:
            keep = (part.times >= low) & (part.times <= high)
            for name, column in part.columns.items():
                channels[name] = ChannelSummary.of(column[keep], channels[name].rate)
        return Survey(channels, whole.time_bases, whole.notes + notes)

    def _labels(self, text: str, recording: Recording) -> Ints:
        rule = LabelRule.parse(text)
        source = self._recording([rule.channel], ())
        rule.check(source.channels)
        values, clocks = source.states[:, 0], (source.times, recording.times)
        receipts = [r.times if r.received is None else r.received for r in (source, recording)]
        if len(values):
            leads = [np.median(own - at) for own, at in zip(clocks, receipts, strict=True)]
            stamps, times = receipts if abs(leads[0] - leads[1]) > SAME_CLOCK else clocks
            if ((labels := held_labels(stamps, rule(values), times)) >= 0).any():
                return labels.astype(np.int64)
        raise RenoError(f"{source.channels.state[0]} has no label at the time of any row")


def open_log(path: PathLike | Sequence[PathLike], **options: Any) -> OpenLog:
    """Open a table, a bag, or the files of one run, which are joined by time.

    The options are `time`, `time_unit`, `rate`, `date_order`, `start`, `end`, `rename`, `series`
    and `msgs`. The result can be given wherever a log's path can.
    """
    chosen = LogOptions.take(options)
    for name in options:
        raise unknown_name("option", name, [option.name for option in fields(LogOptions)])
    paths = list(path) if isinstance(path, list | tuple) else [path]
    if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
        raise RenoError("give the path of a log, or a list of those of one run")
    return _opened(paths[0], chosen) if len(paths) == 1 else OpenLog(paths, chosen)  # type: ignore[arg-type]


def read_log(
    path: PathLike | Sequence[PathLike],
    state: Patterns,
    input: Patterns = (),
    labels: str = "",
    **options: Any,
) -> Recording:
    """Read a log's state and input channels, given as names or globs. See `open_log`."""
    return open_log(path, **options).read(state, input, labels)


def open_runs(
    logs: Log | Sequence[Log], options: LogOptions, state: Patterns = (), input: Patterns = ()
) -> list[Log]:
    """Open one log or several. Files that each lack some of the channels are one run."""
    given = [logs] if isinstance(logs, Recording | str | os.PathLike) else list(logs)
    if not given or not all(isinstance(log, Recording | str | os.PathLike) for log in given):
        raise RenoError("give one or more logs: paths, or arrays wrapped by Recording.from_arrays")
    files = [_opened(log, options) for log in given if not isinstance(log, Recording)]
    if len(files) < len(given):
        if options != LogOptions():
            raise RenoError("the options for reading a log apply to files, not to a Recording")
        return [log if isinstance(log, Recording) else files.pop(0) for log in given]
    patterns = split_patterns(state) + split_patterns(input)
    if len(files) == 1 or any(len(file.paths) > 1 for file in files):
        return [*files]
    first, *others = (_offered(file, patterns) for file in files)
    if patterns and all(first == other and all(first) for other in others):
        return [*files]
    if not patterns and all(first[0] & other[0] for other in others):
        return [*files]
    return [OpenLog([file.paths[0] for file in files], files[0].options)]


def read_logs(
    logs: Sequence[Log], state: Patterns, input: Patterns, labels: str = ""
) -> list[Recording]:
    """Read runs that must all have the same channels, and about the same rate."""
    if labels and any(isinstance(log, Recording) for log in logs):
        raise RenoError("labels names a file's channel: for arrays, use Recording.labelled")
    recordings = [
        log if isinstance(log, Recording) else read_log(log, state, input, labels) for log in logs
    ]
    rates = [each.time_base.rate if each.time_base else np.nan for each in recordings]
    for number, (recording, rate) in enumerate(zip(recordings, rates, strict=True), start=1):
        if recording.channels != recordings[0].channels:
            raise RenoError(
                f"log {number} has the channels {', '.join(recording.channels.all)}, "
                f"but the first has {', '.join(recordings[0].channels.all)}"
            )
        if max(rate / rates[0], rates[0] / rate) > _SAME_RATE:
            raise RenoError(
                f"log {number} runs at {rate:.4g} Hz, but the first at {rates[0]:.4g} Hz: "
                "check --time-unit, or identify each on its own"
            )
    return recordings


def urdf_for(log: Log, urdf: PathLike) -> PathLike:
    """Return the URDF that was given, or else the log's own."""
    if found := urdf or (not isinstance(log, Recording) and open_log(log).robot_description()):
        return found
    raise RenoError(
        f"no state channel is given, and {log} has no robot_description: give the state, or a urdf"
    )


def _opened(log: PathLike, options: LogOptions) -> OpenLog:
    if not isinstance(log, OpenLog):
        return OpenLog([log], options)
    return log if options == LogOptions() else OpenLog(log.paths, options)


def _offered(log: OpenLog, patterns: Sequence[str]) -> list[set[str]]:
    """Return the channels that each pattern matches in one file, or else all that it has."""
    try:
        names = log.names(patterns)
        return [set(names.matching(pattern)) for pattern in patterns] or [set(names)]
    except RenoError:
        return [set()]
