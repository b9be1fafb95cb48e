"""Answers a robot's images or occupancy grids with a surrogate, as messages of the same type."""

import math
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from reno_interfaces.msg import FrameStatus
from reno_ros.errors import RenoError
from reno_ros.nodes.frame_codec import FrameCodec, FrameSettings, MissingPixels
from reno_ros.nodes.frame_topics import FrameTopics, SilentTopic
from reno_ros.nodes.managed import Health, ManagedNode
from reno_ros.nodes.rasters import Raster, fill_raster
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.operators.answers import Refusal, Status
from reno_ros.operators.fields import Singles
from reno_ros.operators.surrogate import Surrogate

REFRESH_SECONDS = 0.25
_STATUSES = {MissingPixels: Status.NOT_FINITE, SilentTopic: Status.EXPIRED}


class FrameServer:
    """Publishes each of a model's outputs, and then `~/frame_status`, for the newest frame."""

    def __init__(self, node: ManagedNode[Any], settings: FrameSettings, model: Surrogate) -> None:
        self._node, self._settings = node, settings
        self._served = model, FrameCodec(settings, model.signature)
        self._output_topics = settings.output_topics or [
            "~/output/" + re.sub(r"[^A-Za-z0-9]+|^(?=\d)|^$", "_", channel.name)
            for channel in model.signature.outputs
        ]
        _require_distinct(node, [*self._output_topics, *dict.fromkeys(settings.input_topics)])
        self._constants: dict[str, float] = {}
        for name in settings.parameter_topics:
            with suppress(ValueError):
                self._constants[name] = float(name)
        numbers = [name for name in settings.parameter_topics if name not in self._constants]
        self._topics = FrameTopics(node, settings.input_topics, numbers, self._answer)
        self._outputs: list[tuple[Any, Raster]] = []
        self._statuses = node.create_publisher(FrameStatus, "~/frame_status", LATCHED)
        self._timer = node.create_steady_timer(REFRESH_SECONDS, self._refresh)
        self._counts = Counter(frames=0, refused_frames=0, skipped_frames=0, filled_pixels=0)
        self._problems: list[str] = []
        self._refusal, self._last_number = "", 0

    def replace(self, model: Surrogate) -> None:
        """Answer the next frames with another model. Raise unless it has the same channels."""
        codec, old = FrameCodec(self._settings, model.signature), self._served[1].signature
        for role in "inputs", "outputs", "parameters":
            if len(getattr(old, role)) != len(getattr(model.signature, role)):
                raise RenoError(f"the model that answers the topics has other {role}")
        self._served = model, codec

    def report(self, health: Health) -> None:
        """Add to the node's diagnostics."""
        codec = self._served[1]
        health.values |= self._counts
        for index, (scale, offset) in codec.rules.items():
            channel = codec.signature.inputs[index]
            rule = f"{scale:g} × count + {offset:g} {channel.unit}"
            health.values[f"input {channel.name}"] = rule.rstrip()
        health.warnings += self._problems
        if self._refusal:
            health.warnings.append(f"a frame is refused: {self._refusal}")
        self._refusal = ""

    def close(self) -> None:
        """Leave the topics."""
        self._node.destroy_timer(self._timer)
        self._topics.close()
        self._offer(None)
        self._node.destroy_publisher(self._statuses)

    def _refresh(self) -> None:
        if not self._node.is_active:
            self._topics.close()  # So that a latched frame comes again on activation.
            return
        self._problems = self._topics.refresh()
        kind = self._topics.leader.kind
        if kind and not (self._outputs and isinstance(self._outputs[0][1], kind)):
            self._offer(kind)

    def _offer(self, kind: type | None) -> None:
        for publisher, _ in self._outputs:
            self._node.destroy_publisher(publisher)
        self._outputs = [
            (self._node.create_publisher(kind, topic, LATCHED), kind())
            for topic in self._output_topics
            if kind
        ]

    def _answer(self) -> None:
        if not self._node.is_active:
            return
        (model, codec), topics = self._served, self._topics
        messages = [topic.message for topic in topics.fields]
        shape: tuple[int, ...] = (0, 0)
        filled, error = 0, math.nan
        try:
            parts = [codec.pixels(messages[0])]
            shape = codec.output_shape(messages[0], parts[0])
            inputs, filled = codec.inputs(messages, [*parts, *map(codec.pixels, messages[1:])])
            topics.require_fresh(self._settings.max_age)
            answers = model.evaluate(inputs[None], self._parameters(), resolution=shape)
            fields, why = answers.fields[0], answers.refusals.get(0)
            error = float(answers.error[0])
        except RenoError as fault:
            why = Refusal(_STATUSES.get(type(fault), Status.BAD_REQUEST), str(fault))
            fields = np.full((len(self._outputs), *shape), np.nan, np.float32)
        if fields.size:
            self._publish(codec.turned(fields), messages[0], codec)
        self._account(codec, why, filled, error)

    def _parameters(self) -> list[float] | None:
        constants, numbers = self._constants, self._topics.numbers
        names = self._settings.parameter_topics
        return [constants[n] if n in constants else numbers[n].value for n in names] or None

    def _publish(self, fields: Singles, frame: Raster, codec: FrameCodec) -> None:
        each = zip(self._outputs, fields, *codec.output_scaling(frame), strict=True)
        for (publisher, message), plane, scale, offset in each:
            counts = plane if (scale, offset) == (1, 0) else (plane - offset) / scale
            fill_raster(message, counts, frame)
            publisher.publish(message)

    def _account(self, codec: FrameCodec, why: Refusal | None, filled: int, error: float) -> None:
        frame, number = self._topics.leader.message, self._topics.leader.number
        skipped = max(number - self._last_number - 1, 0) if self._last_number else 0
        self._last_number, self._refusal = number, why.reason if why else self._refusal
        self._counts.update(
            frames=1, refused_frames=bool(why), skipped_frames=skipped, filled_pixels=filled
        )
        if not (self._topics.leader.is_latched or self._statuses.get_subscription_count()):
            return
        scales, offsets = codec.output_scaling(frame)
        status = FrameStatus(
            header=frame.header,
            valid=not why,
            status=int(why.status) if why else 0,
            reason=why.reason if why else "",
            error=error,
            filled=filled,
            skipped=skipped,
            names=[channel.name for channel in codec.signature.outputs],
            units=[channel.unit for channel in codec.signature.outputs],
            scales=scales,
            offsets=offsets,
        )
        self._statuses.publish(status)


def _require_distinct(node: ManagedNode[Any], names: list[str]) -> None:
    seen = set()
    for name in names:
        try:
            topic = node.resolve_topic_name(name)
        except RuntimeError:
            raise RenoError(f"{name!r} is not a topic's name") from None
        if topic in seen:
            raise RenoError(f"{topic} would carry two things: set output_topics")
        seen.add(topic)
