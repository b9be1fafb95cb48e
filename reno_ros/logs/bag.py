"""Reads ROS 1 and ROS 2 bags, with no ROS installed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from reno_ros.errors import RenoError
from reno_ros.signals.channels import Channels, Patterns, split_patterns, topics_of
from reno_ros.signals.messages import is_joint_state
from reno_ros.signals.recording import Recording
from reno_ros.signals.stream import Catalogue, SampleStream

# A topic's first messages show its channels. Joint states get more, since
# a second arm or a gripper may publish its joints far less often.
SURVEYED_MESSAGES = 3
SURVEYED_JOINT_STATES = 2000


class Bag:
    """A bag file, or a ROS 2 bag's folder."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def channel_names(self) -> list[str]:
        """List the numeric channels of every topic whose type is known."""
        with self._opened() as reader:
            return sorted(_survey(reader, reader.topics).channels)

    def filled_names(self) -> list[str]:
        """List the channels that have a finite value in their first messages."""
        with self._opened() as reader:
            return sorted(_survey(reader, reader.topics).filled)

    def robot_description(self) -> str:
        """Return the first text on a topic of that name, or nothing."""
        with self._opened() as reader:
            sources = [
                source
                for source in reader.connections
                if source.topic.endswith("robot_description") and source.msgtype.endswith("/String")
            ]
            if len(topics := sorted({source.topic for source in sources})) > 1:
                raise RenoError(f"{self._path} has the URDFs {', '.join(topics)}: give one as urdf")
            messages = reader.messages(sources) if sources else ()
            texts = (reader.deserialize(raw, source.msgtype) for source, _, raw in messages)
            return str(getattr(next(texts, None), "data", ""))

    def read(self, state: Patterns, input: Patterns) -> Recording:
        """Replay the chosen channels' messages through the aligner that live topics use."""
        with self._opened() as reader:
            topics = reader.topics
            wanted = [topics_of(p, topics) for p in split_patterns(state) + split_patterns(input)]
            catalogue = _survey(reader, set().union(*wanted) if all(wanted) else topics)
            stream = SampleStream(Channels.choose(state, input, catalogue.channels), catalogue)
            connections = [c for c in reader.connections if c.topic in stream.topics]
            samples = (
                stream.push(source.topic, reader.deserialize(raw, source.msgtype), received * 1e-9)
                for source, received, raw in reader.messages(connections)
            )
            recording = Recording.from_samples(stream.channels, samples)
        return replace(recording, notes=tuple(stream.notes()))

    @contextmanager
    def _opened(self) -> Iterator[AnyReader]:
        try:
            # Bags hold their types' definitions since Iron, so one without is Humble's or older.
            reader = AnyReader(self._files(), default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            if not reader.is2:
                reader.readers = [_Ros1Reader(path) for path in reader.paths]
            with reader:
                yield reader
        except RenoError:
            raise
        except Exception as error:  # A damaged bag fails in sqlite, struct, zstd and more.
            raise RenoError(
                f"cannot read the bag {self._path}: {str(error).rstrip('.')}. If its recording was "
                "cut off, `mcap recover`, `ros2 bag reindex` or `rosbag reindex` may repair it."
            ) from error

    def _files(self) -> list[Path]:
        if not self._path.is_dir() or (self._path / "metadata.yaml").exists():
            return [self._path]
        files = sorted([*self._path.glob("*.db3"), *self._path.glob("*.mcap")])
        files = files or sorted(
            [*self._path.glob("*.bag"), *(f.parent for f in self._path.glob("*/metadata.yaml"))]
        )
        if not files:
            raise RenoError(f"{self._path} is not a bag: it has no .db3 or .mcap file")
        if len(files) > 1 and files[0].suffix not in (".db3", ".mcap"):
            names = ", ".join(file.name for file in files[:8])
            raise RenoError(f"{self._path} holds {len(files)} bags: name one of {names}")
        return files


class _Ros1Reader(rosbag1.Reader):
    """Also reads bags from before 2011, when the header was `roslib/Header`."""

    def open(self) -> None:
        super().open()
        for index, source in enumerate(self.connections):
            text = source.msgdef.data.replace("roslib/Header", "std_msgs/Header")
            self.connections[index] = source._replace(msgdef=source.msgdef._replace(data=text))


def _survey(reader: AnyReader, topics: Collection[str]) -> Catalogue:
    catalogue = Catalogue()
    for source in reader.connections:
        if source.topic not in topics or source.msgtype not in reader.typestore.types:
            continue
        for count, (_, _, raw) in enumerate(
            islice(reader.messages([source]), SURVEYED_JOINT_STATES)
        ):
            message = reader.deserialize(raw, source.msgtype)
            if count < SURVEYED_MESSAGES or catalogue.is_new(source.topic, message):
                catalogue.observe(source.topic, message)
            if count >= SURVEYED_MESSAGES and not is_joint_state(message):
                break
    return catalogue
