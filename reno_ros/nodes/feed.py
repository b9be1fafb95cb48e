"""Live topics as aligned samples of the channels that a user named."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node

from reno_ros.errors import RenoError
from reno_ros.nodes.freshness import Freshness
from reno_ros.nodes.subscriptions import QUEUE_DEPTH, Callback, Subscriptions
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels, select
from reno_ros.signals.renaming import Renaming
from reno_ros.signals.stream import Catalogue, SampleStream

# A state channel is reported as silent after this many seconds.
SILENCE = 1.0
# While no channels can be chosen, a message like an earlier one is looked at this often.
_RETRY_SECONDS = 0.05


class Feed:
    """Calls `on_sample(sample, message, age)` with the message that completed each sample.

    Until `pin`, the chosen channels grow as globs match more, and `on_channels` says so.
    `choose` replaces the globs as the way to pick among the channels of their topics.
    """

    def __init__(
        self,
        node: Node,
        state: Sequence[str],
        input: Sequence[str],
        on_channels: Callable[[Channels], None],
        on_sample: Callable[[Sample, Any, float], None],
        choose: Callable[[Catalogue], Channels] | None = None,
        rename: Sequence[str] = (),
    ) -> None:
        self._node = node
        self._chosen = choose or (lambda found: Channels.choose(state, input, found.channels))
        self._on_channels, self._on_sample = on_channels, on_sample
        self._catalogue = Catalogue(Renaming(rename))
        self._stream: SampleStream | None = None
        self._pinned: Channels | None = None
        self._fault, self._retry = "no message has arrived yet", 0.0
        self._early: deque[tuple[str, Any, float, float, float]] = deque(maxlen=QUEUE_DEPTH)
        self._newest: dict[str, tuple[Any, float]] = {}
        self._is_simulated = bool(node.get_parameter("use_sim_time").value)
        self.subscriptions = Subscriptions(node, state, input, self._callback_for)

    @property
    def is_flowing(self) -> bool:
        """Whether every channel has been found."""
        return self._stream is not None

    def pin(self, channels: Channels) -> None:
        """Read exactly these channels from now on."""
        if channels == self._pinned:
            return
        self._pinned = channels
        if self._stream and self._stream.channels != channels:
            self._stream = None
        self._choose()

    def notes(self) -> list[str]:
        """Say what is being assumed of the messages."""
        return self._stream.notes() if self._stream else []

    def problems(self) -> list[str]:
        """Say what keeps samples from coming."""
        if self._stream is None:
            return self.subscriptions.problems or [self._fault]
        state = self._stream.channels.state
        silent = [
            name for name in self._stream.silent_since(self._now() - SILENCE) if name in state
        ]
        silent += [name for name in self._stream.silent_since(0) if name not in silent]
        missing = [f"no finite value is arriving for {', '.join(silent)}"] if silent else []
        return [*self.subscriptions.problems, *missing, *filter(None, [self._fault])]

    def _now(self) -> float:
        return (
            self._node.get_clock().now().nanoseconds * 1e-9 if self._is_simulated else time.time()
        )

    def _callback_for(self, topic: str) -> Callback:
        freshness = Freshness()

        def receive(message: Any, info: dict[str, Any]) -> None:
            now, ros_now = time.time(), self._now()
            arrived = info["received_timestamp"] * 1e-9 or now
            age = freshness.of(message, info, ros_now)
            received = ros_now if self._is_simulated else arrived
            if self._catalogue.is_new(topic, message) or (
                self._stream is None and now > self._retry
            ):
                self._retry = now + _RETRY_SECONDS
                self._catalogue.observe(topic, message)
                self._choose()
            if self._stream is None:
                self._early.append((topic, message, received, age, now))
            elif sample := self._stream.push(topic, message, received):
                self._on_sample(sample, message, age)
            self._newest[topic] = message, received

        return receive

    def _choose(self) -> None:
        names = self._catalogue.channels
        try:
            if self._pinned:
                select(self._pinned.all, names)
            channels = self._pinned or self._chosen(self._catalogue)
            is_new = self._stream is None or self._stream.channels != channels
            stream = SampleStream(channels, self._catalogue) if is_new else None
            if stream:
                self._on_channels(channels)
        except RenoError as error:
            self._fault = str(error) if names else self._fault
            return
        self._fault = ""
        if stream:
            self._stream = stream
            # An input holds its last value, and may never be sent again.
            for topic in set(stream.input_topics) - {early[0] for early in self._early}:
                if topic in self._newest:
                    stream.push(topic, *self._newest[topic])
            while self._early:
                topic, message, received, age, when = self._early.popleft()
                if sample := self._stream.push(topic, message, received):
                    self._on_sample(sample, message, age + time.time() - when)
