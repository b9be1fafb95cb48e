"""From messages to samples: the one path that bags and live topics both take."""

import math
from typing import Any

from reno_ros.signals.alignment import Aligner, Sample
from reno_ros.signals.channels import ChannelNames, Channels
from reno_ros.signals.messages import Getter, MessageField, layout_of, message_fields, own_stamp
from reno_ros.signals.renaming import Renaming

# Bounds the memory that a publisher of ever new joint names can take.
MAX_CATALOGUE = 20_000
# A channel that has held no value is looked at again in one message of this many.
_EMPTY_RECHECKED = 16


class Catalogue:
    """The channels seen so far, each with its topic and its reader.

    Those that have come with no finite value are empty: ros2_control sends NaN for what it lacks.
    A `renaming` applies to the fields. Topics are remapped by ROS.
    """

    def __init__(self, renaming: Renaming | None = None) -> None:
        self.channels = ChannelNames()
        self.fields: dict[str, tuple[str, MessageField]] = {}
        self._renamed = renaming or Renaming()
        self._layouts: set[tuple[Any, ...]] = set()
        self._empty: dict[str, list[Getter]] = {}
        self._seen: dict[str, int] = {}

    @property
    def filled(self) -> ChannelNames:
        """The channels that came with a finite value."""
        names = self.channels
        unusable = names.empty | names.refused.keys()
        tiers = ([n for n in tier if n not in unusable] for tier in (names.usual, names.spare))
        return ChannelNames(*tiers)

    def is_new(self, topic: str, message: Any) -> bool:
        """Whether the message may hold channels that earlier ones did not. Cheap."""
        if empty := self._empty.get(topic):
            count = self._seen[topic] = self._seen.get(topic, 0) + 1
            if count % _EMPTY_RECHECKED == 0 and any(_is_value(get(message)) for get in empty):
                return True
        return (topic, layout_of(message)) not in self._layouts and self._has_room

    def observe(self, topic: str, message: Any) -> None:
        """Add the message's channels."""
        if not self._has_room:
            return
        self._layouts.add((topic, layout_of(message)))
        names = self.channels
        for path, field in message_fields(message).items():
            name = topic + self._renamed(path)
            if name not in self.fields:
                self.fields[name] = topic, field
                (names.spare if field.is_spare else names.usual)[name] = None
                names.empty.add(name)
            elif (first := self.fields[name][1].same_as) and field.same_as not in ("", first):
                names.refuse(
                    name,
                    f"holds {topic}{first} in some messages and {topic}{field.same_as} in others: "
                    "choose one of those",
                )
            elif first and not field.same_as:
                # Not every message names its entries, so the index is all that they share.
                self.fields[name] = topic, field
            if _is_value(field.get(message)):
                names.empty.discard(name)
        empty = (self.fields[name] for name in names.empty)
        self._empty[topic] = [field.get for own, field in empty if own == topic]

    @property
    def _has_room(self) -> bool:
        return max(len(self.fields), len(self._layouts)) < MAX_CATALOGUE


class SampleStream:
    """Reads the chosen channels from each message, and aligns them.

    `stamp` replaces the reader of a message's own stamp.
    """

    def __init__(
        self, channels: Channels, catalogue: Catalogue, stamp: Getter | None = None
    ) -> None:
        self.channels, self._names = channels, catalogue.channels
        self.unstamped: set[str] = set()
        self._emptied: set[str] = set()
        self._aligner = Aligner(len(channels.state), len(channels.input))
        self._getters: dict[str, list[tuple[int, Getter]]] = {}
        # Entries of an array, such as transforms, may each have a stamp of their own.
        self._stamps: dict[str, dict[int, Getter]] = {}
        self._stamp = stamp or own_stamp
        for index, name in enumerate(channels.all):
            topic, field = catalogue.fields[name]
            self._getters.setdefault(topic, []).append((index, field.get))
            if field.stamp and not stamp:
                self._stamps.setdefault(topic, {})[index] = field.stamp

    @property
    def topics(self) -> list[str]:
        """The topics that hold the chosen channels."""
        return list(self._getters)

    @property
    def input_topics(self) -> list[str]:
        """The topics that hold inputs alone."""
        states = len(self.channels.state)
        return [topic for topic, getters in self._getters.items() if getters[0][0] >= states]

    def push(self, topic: str, message: Any, received: float) -> Sample | None:
        """Take a message, and return the sample that it completes, if any."""
        getters = self._getters.get(topic, ())
        values = [(i, value) for i, get in getters if (value := get(message)) is not None]
        stamp = self._stamp(message)
        if topic not in self._stamps:
            return self._push(topic, values, stamp, received)
        stamps, parts = self._stamps[topic], dict[float | None, list[tuple[int, float]]]()
        for index, value in values:
            own = stamps[index](message) if index in stamps else None
            parts.setdefault(own or stamp, []).append((index, value))
        samples = [self._push(topic, part, own, received) for own, part in parts.items()]
        return next(filter(None, reversed(samples)), None)

    def notes(self) -> list[str]:
        """Say what has been assumed of the messages so far."""
        notes = [f"{t} has no stamps, so receive times are used" for t in sorted(self.unstamped)]
        if self._emptied:
            notes.append(
                f"some messages leave {', '.join(sorted(self._emptied))} empty, as a second "
                "publisher of the same joints does, and are not used"
            )
        return notes + self._names.notes()

    def silent_since(self, moment: float) -> list[str]:
        """List the channels with no finite value received since then."""
        received = zip(self.channels.all, self._aligner.last_received, strict=True)
        return [name for name, last in received if last < moment]

    def _push(
        self, topic: str, values: list[tuple[int, float]], stamp: float | None, received: float
    ) -> Sample | None:
        if stamp is None and values and values[0][0] < len(self.channels.state):
            self.unstamped.add(topic)
        sample = self._aligner.push(values, stamp, received)
        if sample and math.isnan(sample.state[0]):
            self._emptied.update(self.channels.all[i] for i, value in values if math.isnan(value))
        return sample


def _is_value(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
