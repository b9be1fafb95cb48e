"""From messages to samples: the one path that bags and live topics both take."""

import math
from typing import Any

from reno_ros.signals.alignment import Aligner, Sample
from reno_ros.signals.channels import Channels
from reno_ros.signals.messages import Getter, field_getters, is_joint_state, stamp_of

# Bounds the memory that a publisher of ever new joint names can take.
MAX_CATALOGUE = 20_000


class Catalogue:
    """The channels seen so far, each with its topic and its reader.

    `filled` has those that came with a finite value: ros2_control sends NaN for what it lacks.
    """

    def __init__(self) -> None:
        self.channels: dict[str, tuple[str, Getter]] = {}
        self.filled: set[str] = set()
        self._layouts: set[tuple[Any, ...]] = set()

    def is_new(self, topic: str, message: Any) -> bool:
        """Whether the message may hold channels that earlier ones did not. Cheap."""
        return self._layout(topic, message) not in self._layouts

    def observe(self, topic: str, message: Any) -> None:
        """Add the message's channels."""
        if max(len(self.channels), len(self._layouts)) < MAX_CATALOGUE:
            self._layouts.add(self._layout(topic, message))
            for field, getter in field_getters(message).items():
                self.channels.setdefault(topic + field, (topic, getter))
                if (value := getter(message)) is not None and math.isfinite(value):
                    self.filled.add(topic + field)

    @staticmethod
    def _layout(topic: str, message: Any) -> tuple[Any, ...]:
        if not is_joint_state(message):
            return (topic,)
        lengths = len(message.position), len(message.velocity), len(message.effort)
        return topic, frozenset(message.name), lengths


class SampleStream:
    """Reads the chosen channels from each message, and aligns them."""

    def __init__(self, channels: Channels, catalogue: Catalogue) -> None:
        self.channels = channels
        self._unstamped: set[str] = set()
        self._emptied: set[str] = set()
        self._aligner = Aligner(len(channels.state), len(channels.input))
        self._getters: dict[str, list[tuple[int, Getter]]] = {}
        for index, name in enumerate(channels.all):
            topic, getter = catalogue.channels[name]
            self._getters.setdefault(topic, []).append((index, getter))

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
        stamp = stamp_of(message)
        if stamp is None and values and values[0][0] < len(self.channels.state):
            self._unstamped.add(topic)
        sample = self._aligner.push(values, stamp, received)
        if sample and math.isnan(sample.state[0]):
            self._emptied.update(self.channels.all[i] for i, value in values if math.isnan(value))
        return sample

    def notes(self) -> list[str]:
        """Say what has been assumed of the messages so far."""
        notes = [f"{t} has no stamps, so receive times are used" for t in sorted(self._unstamped)]
        if self._emptied:
            notes.append(
                f"some messages leave {', '.join(sorted(self._emptied))} empty, as a second "
                "publisher of the same joints does, and are not used"
            )
        return notes

    def silent_since(self, moment: float) -> list[str]:
        """List the channels with no finite value received since then."""
        received = zip(self.channels.all, self._aligner.last_received, strict=True)
        return [name for name, last in received if last < moment]
