"""Reads ROS 1 and ROS 2 bags, with no ROS installed."""

import weakref
from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.logs.bag_storage import BagStorage
from reno_ros.logs.definitions import Definitions
from reno_ros.logs.options import SECONDS_IN, LogOptions
from reno_ros.logs.series import Series
from reno_ros.logs.source import ChannelSummary, EmptyChannelsError, Survey
from reno_ros.signals.blocks import spread_blocks
from reno_ros.signals.channels import ChannelNames, Channels, select, topics_of
from reno_ros.signals.messages import Getter, layout_of, own_stamp
from reno_ros.signals.period import row_period
from reno_ros.signals.recording import Recording, TimeBase
from reno_ros.signals.stream import Catalogue, SampleStream

# A topic's first messages show its channels. Those that name their joints or frames get more,
# since a second arm or a gripper may publish far less often.
SURVEYED_MESSAGES = 3
SURVEYED_NAMED = 2000
# Of a longer topic, this many messages are described.
_MOST_DESCRIBED = 10_000
_RECEIVE = "receive"


class Bag:
    """A bag file, or a ROS 2 bag's folder."""

    def __init__(self, path: Path, options: LogOptions) -> None:
        self._path, self._options, stack = path, options, ExitStack()
        if options.rate or options.series:
            raise RenoError(f"{path} is a bag, and rate and series are for tables")
        weakref.finalize(self, stack.close)
        with self._reading():
            self._storage = BagStorage(path, stack)
        self._definitions = Definitions(self._storage.is_ros1, options.msgs)
        self._topics = list(dict.fromkeys(source.topic for source in self._storage.connections))
        self._catalogue, self._surveyed = Catalogue(), set[str]()
        self._faults: dict[str, str] = {}

    def names(self, patterns: Sequence[str] = ()) -> ChannelNames:
        """Offer the channels of the first messages on the topics that the patterns may mean."""
        for topic in self._topics_of(patterns):
            if topic not in self._surveyed:
                self._surveyed.add(topic)
                self._observe(topic, SURVEYED_NAMED)
        # Only reading shows whether a channel stays empty.
        found, offered = self._catalogue.channels, ChannelNames()
        offered.usual, offered.spare, offered.refused = found.usual, found.spare, found.refused
        return offered

    def look_further(self, patterns: Sequence[str]) -> None:
        """Look at every message of these topics, and raise if one of them cannot be decoded."""
        for topic in (topics := self._topics_of(patterns)):
            self._observe(topic, None)
        names = self.names(patterns)
        faults = [self._faults[topic] for topic in topics if topic in self._faults]
        if faults and not all(map(names.matching, patterns)):
            is_meant = len(topics) < len(self._topics) or not names
            lead = "" if is_meant else "some channels are not found, and may be on "
            raise RenoError(f"{self._path}: {lead}{'; '.join(faults[:4])}")

    def filled_names(self) -> list[str]:
        """List the channels that have a finite value in their first messages."""
        self.names()
        return sorted(self._catalogue.filled)

    def robot_description(self) -> str:
        """Return the first text on a topic of that name, or nothing."""
        topics = sorted(
            {
                source.topic
                for source in self._storage.connections
                if source.topic.endswith("robot_description") and source.msgtype.endswith("/String")
            }
        )
        if len(topics) > 1:
            raise RenoError(f"{self._path} has the URDFs {', '.join(topics)}: give one as urdf")
        return next((str(message.data) for _, message, _ in self._messages(topics)), "")

    def read(self, channels: Channels) -> Recording:
        """Replay the chosen channels' messages through the aligner that live topics use."""
        stream = SampleStream(channels, self._catalogue, self._given_stamp())
        samples = ((stream.push(*message), message[2]) for message in self._messages(stream.topics))
        recording = Recording.from_samples(channels, samples)
        if empty := stream.silent_since(-1.0):
            raise EmptyChannelsError(empty)
        base = self._time_base(stream.topics[0], stream.topics[0] not in stream.unstamped)
        period = row_period(recording.times, list(recording.states.T))
        base = base._replace(rate=1 / period if period > 0 else np.nan)
        notes = [note for note in stream.notes() if not (self._options.time and "stamps" in note)]
        return replace(recording, time_base=base).noted(*notes, *self._left_out())

    def series(self, names: Sequence[str]) -> list[Series]:
        """Read each channel on its own stamps."""
        parts = self._series(names, None)
        if empty := [n for p in parts for n, c in p.columns.items() if not np.isfinite(c).any()]:
            raise EmptyChannelsError(empty)
        return parts

    def survey(self) -> Survey:
        """Describe the channels of every topic that can be decoded."""
        found, bases, notes = {}, {}, []
        for topic in self._topics:
            count = sum(c.msgcount for c in self._storage.connections if c.topic == topic)
            wanted = spread_blocks(count, _MOST_DESCRIBED) if count > _MOST_DESCRIBED else None
            self._observe(topic, None, wanted)
            names = [
                name
                for name, (own, field) in self._catalogue.fields.items()
                if own == topic and not field.same_as and not name.endswith("_deg") * field.is_spare
            ]
            if topic in self._faults or not names:
                continue
            if wanted is not None:
                notes.append(f"{topic} is described from {wanted.sum()} of its {count} messages")
            for part in self._series(names, wanted):
                bases[part.time_base.column] = part.time_base
                for name, column in part.columns.items():
                    found[name] = ChannelSummary.of(column, part.time_base.rate)
        if not found:
            causes = "".join(f"; {fault}" for fault in list(self._faults.values())[:4])
            raise RenoError(f"{self._path} has no numeric channel{causes}")
        return Survey(dict(sorted(found.items())), [*bases.values()], notes + self._left_out())

    def _series(self, names: Sequence[str], wanted: Any) -> list[Series]:
        fields, given = {name: self._catalogue.fields[name] for name in names}, self._given_stamp()
        cells = {name: (array("d"), array("d")) for name in names}
        readers: dict[str, list[tuple[Any, ...]]] = {}
        for name, (topic, field) in fields.items():
            readers.setdefault(topic, []).append(
                (field.get, not given and field.stamp, *cells[name])
            )
        unstamped = set()
        for topic, message, received in self._messages(readers, wanted):
            common = (given or own_stamp)(message)
            for get, stamp, times, values in readers[topic]:
                if (value := get(message)) is not None:
                    if (time := (stamp and stamp(message)) or common) is None:
                        unstamped.add(topic)
                    times.append(received if time is None else time)
                    values.append(value)
        parts: dict[tuple[str, bytes], Series] = {}
        for name, (times, values) in cells.items():
            key = (topic := fields[name][0]), times.tobytes()
            if key not in parts:
                period = row_period(np.asarray(times), [np.asarray(values)])
                base = self._time_base(topic, topic not in unstamped)
                base = base._replace(rate=1 / period if period > 0 else np.nan)
                parts[key] = Series({}, np.asarray(times), base)
            parts[key].columns[name] = np.asarray(values)
        return list(parts.values())

    def _given_stamp(self) -> Getter | None:
        """Return the reader of the time that the options name. Other topics have none."""
        time, unit = self._options.time, self._options.time_unit
        if time.startswith(_RECEIVE) or not time:
            return (lambda message: None) if time else None
        (name, *others) = select([time], self.names([time]))
        if others or not unit:
            raise RenoError(
                f"time must be '{_RECEIVE}', or one channel of the bag with a time_unit"
            )
        topic, field = self._catalogue.fields[name]
        kind = type(next(self._messages([topic]))[1])
        return lambda m: (field.get(m) or 0) * SECONDS_IN[unit] if type(m) is kind else None

    def _time_base(self, topic: str, is_stamped: bool) -> TimeBase:
        if is_stamped and self._options.time:
            return TimeBase(self._options.time, self._options.time_unit)
        return TimeBase(f"the {'stamps' if is_stamped else 'receive times'} of {topic}", "ns")

    def _topics_of(self, patterns: Sequence[str]) -> list[str]:
        wanted = [topics_of(pattern, self._topics) for pattern in patterns]
        return list(dict.fromkeys(chain(*wanted))) if wanted and all(wanted) else self._topics

    def _observe(self, topic: str, most: int | None, wanted: Any = None) -> None:
        """Catalogue a topic's channels, or note why it has none."""
        try:
            for count, (_, message, _) in enumerate(islice(self._messages([topic], wanted), most)):
                if count < SURVEYED_MESSAGES or self._catalogue.is_new(topic, message):
                    self._catalogue.observe(topic, message)
                layout = layout_of(message) if most and count == SURVEYED_MESSAGES else None
                if layout is not None and not any(isinstance(part, frozenset) for part in layout):
                    break
        except _TopicError as error:
            self._faults[topic] = error.fault

    def _left_out(self) -> list[str]:
        return [f"left out {fault}" for fault in self._faults.values()]

    def _messages(
        self, topics: Collection[str], wanted: Any = None
    ) -> Iterator[tuple[str, Any, float]]:
        """Yield the topic, the message and its receive time, of all or of the `wanted` ones."""
        sources = [source for source in self._storage.connections if source.topic in topics]
        decoders = {}
        with self._reading():
            for index, (source, received, raw) in enumerate(self._storage.messages(sources)):
                if wanted is None or (index < len(wanted) and wanted[index]):
                    try:
                        if (key := (id(source.owner), source.id)) not in decoders:
                            decoders[key] = self._definitions.decoder(source)
                        message = decoders[key](raw)
                    except Exception as error:  # A definition that is wrong fails in many ways.
                        raise _TopicError(self._path, source, error) from error
                    yield source.topic, message, received * 1e-9

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except RenoError:
            raise
        except Exception as error:  # A damaged bag fails in sqlite, struct, zstd and more.
            raise RenoError(
                f"cannot read the bag {self._path}: {str(error).rstrip('.'):.300}. If its "
                "recording was cut off, `mcap recover`, `ros2 bag reindex` or `rosbag reindex` "
                "may repair it."
            ) from error


class _TopicError(RenoError):
    def __init__(self, path: Path, source: Any, error: Exception) -> None:
        cause = f"{error!s:.200}".splitlines()[0].rstrip(".") if str(error) else repr(error)
        if not isinstance(error, RenoError):
            cause = f"it does not match its definition, {source.msgtype}: {cause}"
        self.fault = f"{source.topic}, which cannot be decoded: {cause}"
        super().__init__(f"{path} has {self.fault}")
