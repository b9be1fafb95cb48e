"""The `identifier` node: state streams in, `~/mode` and `~/model` out."""

import time
from collections import Counter
from concurrent.futures import wait
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from std_srvs.srv import SetBool, Trigger

from reno_interfaces import msg, srv
from reno_ros.errors import RenoError
from reno_ros.files import inside
from reno_ros.nodes.feed import SILENCE, Feed
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.model_message import LATCHED, model_message
from reno_ros.nodes.running import run
from reno_ros.nodes.services import model_folder, serve
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.settings import setting
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels, split_patterns
from reno_ros.signals.labels import LabelRule
from reno_ros.signals.messages import stamp_of
from reno_ros.switched.certification.widening import LOOSE_TOLERANCE
from reno_ros.switched.model.compilation import compile_tracker
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.model.tracker import ModeStatus
from reno_ros.switched.online.identifier import OnlineIdentifier
from reno_ros.switched.online.worker import Worker
from reno_ros.switched.settings import OnlineSettings

DEFAULT_FILE = "model.json"
# Seconds between looks at the graph while channels are missing, and at the worker.
_POLL_PERIOD = 0.1
# The node waits this long for its worker, so that once active it learns from the first sample on.
_START_SECONDS = 60.0
# The rest of max_age is left for the answer to get out: the process may be descheduled first.
_AGE_SHARE = 0.8


@dataclass(frozen=True)
class IdentifierSettings(NodeSettings, OnlineSettings):
    """The identifier node's parameters."""

    state: tuple[str, ...] = setting(
        (), "The state channels: names or globs. Left empty, they are the stored model's."
    )
    input: tuple[str, ...] = setting((), "The input channels: names or globs.")
    labels: str = setting(
        "",
        "A channel that teaches the contact states while it is published: "
        "whole numbers, or CHANNEL>5.",
    )
    model: str = setting("", "A model file to start from. A relative path is in model_folder.")
    resume: bool = setting(
        False, "Start from model.json in model_folder, where ~/save writes, if it exists."
    )
    model_folder: str = setting(
        "", "The only folder that the save and load services use. Empty is $ROS_HOME/reno/NODE."
    )
    frozen: bool = setting(False, "Start frozen: answer samples, but do not change the model.")
    max_age: float = setting(
        0.1, "In seconds. A sample that has used 80% of this when it is answered is stale.", low=0
    )


class IdentifierNode(ManagedNode[IdentifierSettings]):
    """Answers every sample at once, while a worker process keeps the model current."""

    def __init__(self) -> None:
        super().__init__("identifier", IdentifierSettings)
        self._identifier: OnlineIdentifier | None = None
        self._feed: Feed | None = None
        self._label_feed: Feed | None = None
        self._spare_worker: Worker | None = None
        self._timer: Any = None
        self._revision = self._shed = 0
        self._answer, self._answered_at = msg.Mode(), 0.0
        self._modes = self.create_publisher(msg.Mode, "~/mode", QUEUE_DEPTH)
        self._models = self.create_publisher(msg.SwitchedModel, "~/model", LATCHED)
        serve(self, srv.ModelFile, "save", self._save)
        serve(self, srv.ModelFile, "load", self._load)
        serve(self, Trigger, "reset", self._reset)
        serve(self, SetBool, "freeze", self._freeze)
        serve(self, srv.NameContact, "name_contact", self._name_contact)

    def configure(self) -> None:
        settings = self.settings
        self._folder = model_folder(self, settings.model_folder)
        path = self._folder / Path(settings.model).expanduser()
        if settings.resume and (self._folder / DEFAULT_FILE).exists():
            path = self._folder / DEFAULT_FILE
        stored = SwitchedModel.load(path) if path != self._folder else None
        self._patterns = tuple(
            split_patterns(",".join(p)) for p in (settings.state, settings.input)
        )
        if stored and not settings.state:
            self._patterns = stored.channels.state, stored.channels.input
        if not self._patterns[0]:
            raise RenoError("state is empty: name its channels, such as '/joint_states/*/position'")
        if settings.frozen and not stored:
            raise RenoError("frozen is set, but there is no model to start from: set model too")
        self._rule = LabelRule.parse(settings.labels) if settings.labels else None
        settings.check_labels(bool(self._rule))
        self._spare_worker = Worker()
        compile_tracker()
        wait([self._spare_worker.ready], _START_SECONDS)
        self._is_frozen = settings.frozen
        self._statuses, self._recent = Counter[ModeStatus](), Counter[ModeStatus]()
        self._feed = Feed(self, self._patterns[0], self._patterns[1], self._use, self._on_sample)
        self._sample_time, self._label_fault = 0.0, ""
        if self._rule:
            self._label_feed = Feed(self, [self._rule.channel], (), LabelRule.check, self._on_label)
        if stored:
            self._start_from(stored)
        self._timer = self.create_steady_timer(_POLL_PERIOD, self._poll)

    def activate(self) -> None:
        self._poll()

    def cleanup(self) -> None:
        if self._timer:
            self.destroy_timer(self._timer)
        for feed in filter(None, (self._feed, self._label_feed)):
            feed.subscriptions.close()
        if self._identifier:
            self._identifier.close()
            self._identifier.reset()
            self._publish_model(self._identifier)
        if self._spare_worker:
            self._spare_worker.close()
        self._timer = self._feed = self._label_feed = self._identifier = self._spare_worker = None

    def health(self) -> Health:
        assert self._feed is not None
        self._feed.subscriptions.refresh()
        recent, self._recent = self._recent, Counter()
        self._statuses += recent
        health = Health("no model yet", warnings=self._feed.problems())
        health.values = {f"answers {s.name.lower()}": self._statuses[s] for s in ModeStatus}
        for status, words in _WARNINGS.items():
            if 10 * recent[status] > recent.total():
                health.warnings.append(f"over a tenth of the samples {words}")
        health.notes = self._feed.notes()
        if self._label_feed and not self._label_feed.is_flowing:
            health.notes += [f"no labels yet: {cause}" for cause in self._label_feed.problems()]
        health.warnings += filter(None, [self._label_fault])
        if recent[ModeStatus.BAD_SAMPLE]:
            shared = self._feed.subscriptions.shared_topics()
            health.warnings += [f"samples are empty or all zero, and {topic}" for topic in shared]
        if identifier := self._identifier:
            if identifier.counts["steps shed"] > self._shed:
                health.warnings.append("refits cannot keep up, so the oldest steps are not learned")
            self._shed = identifier.counts["steps shed"]
            health.values |= {"revision": identifier.revision, "frozen": identifier.frozen}
            health.values |= identifier.counts
            health.warnings += filter(None, [identifier.fault])
            if model := identifier.model:
                health.summary = model.summary().splitlines()[0]
                stated = model.certificate
                health.values |= {"verdict": stated.verdict, "input delay": model.delay}
                health.values |= {
                    "contact evidence": model.evidence.strength,
                    "tolerance widening": stated.widening,
                }
                health.notes += filter(None, [model.contact_doubt])
                if stated.verdict != "yes":
                    health.warnings.append(f'the verdict is "{stated.verdict}"')
                if stated.widening > LOOSE_TOLERANCE:
                    health.warnings.append(f"the tolerance has widened {stated.widening:.2g} times")
        return health

    def _use(self, channels: Channels) -> None:
        """Have an identifier of these channels."""
        old = self._identifier
        if old and old.channels == channels:
            return
        chosen = {field.name: asdict(self.settings)[field.name] for field in fields(OnlineSettings)}
        self._identifier = OnlineIdentifier(
            channels.state, channels.input, background=self._spare_worker or True, **chosen
        )
        self._spare_worker = None
        self._identifier.revision, self._identifier.frozen = self._revision, self._is_frozen
        if old:
            old.close()
        self.get_logger().info(f"state {list(channels.state)}, input {list(channels.input)}")

    def _start_from(self, model: SwitchedModel) -> None:
        own = model.channels
        try:
            named = Channels.choose(self._patterns[0], self._patterns[1], own.all)
            if (set(named.state), set(named.input)) != (set(own.state), set(own.input)):
                raise RenoError(f"it has the state {list(own.state)} and input {list(own.input)}")
        except RenoError as error:
            raise RenoError(f"the model does not match state and input: {error}") from error
        self._use(own)
        assert self._identifier is not None
        self._identifier.load(model)
        self._publish_model(self._identifier)

    def _on_sample(self, sample: Sample, message: Any, age: float) -> None:
        identifier, reply = self._identifier, self._answer
        if not self.is_active or identifier is None:
            return
        start = time.monotonic()
        answer, self._sample_time = identifier.update(*sample), sample.time
        age += time.monotonic() - start  # An update may have restarted the worker.
        is_stale = age > _AGE_SHARE * self.settings.max_age
        status = ModeStatus.STALE if answer.valid and is_stale else answer.status
        if stamp_of(message) is None:
            reply.header.stamp = Time(sec=int(sample.time), nanosec=int(sample.time % 1 * 1e9))
        else:
            reply.header = message.header
        reply.mode, reply.contact = max(answer.mode, 0), max(answer.contact, 0)
        reply.valid, reply.status = status == ModeStatus.OK, int(status)
        reply.probability, reply.revision = answer.probability, answer.revision
        self._modes.publish(reply)
        self._answered_at = time.monotonic()
        self._recent[status] += 1
        if identifier.revision != self._revision:
            self._publish_model(identifier)

    def _on_label(self, sample: Sample, message: Any, age: float) -> None:
        if not (self.is_active and self._identifier and self._rule):
            return
        # With no stamp, it is of the newest sample: the two clocks need not agree.
        moment = self._sample_time if stamp_of(message) is None else sample.time
        try:
            self._identifier.teach(moment, self._rule(np.array(sample.state))[0])
        except RenoError as error:
            self._label_fault = str(error)

    def _poll(self) -> None:
        for feed in filter(None, (self._feed, self._label_feed)):
            if not feed.is_flowing:
                feed.subscriptions.refresh()
        if self.is_active and (identifier := self._identifier):
            identifier.poll()
            if identifier.revision != self._revision:
                self._publish_model(identifier)

    def _publish_model(self, identifier: OnlineIdentifier) -> None:
        model, self._revision = identifier.model, identifier.revision
        message = model_message(model) if model else msg.SwitchedModel(verdict="unknown")
        message.header.stamp = self._answer.header.stamp
        message.revision, message.frozen = identifier.revision, self._is_frozen
        self._models.publish(message)
        if model and self._feed:
            self._feed.pin(model.channels)

    def _with_model(self) -> tuple[OnlineIdentifier, SwitchedModel]:
        if not (self._identifier and self._identifier.model):
            raise RenoError("there is no model yet")
        return self._identifier, self._identifier.model

    def _save(self, request: srv.ModelFile.Request) -> str:
        path = inside(self._folder, request.path or DEFAULT_FILE)
        self._with_model()[1].save(path)
        return str(path)

    def _load(self, request: srv.ModelFile.Request) -> str:
        path = inside(self._folder, request.path or DEFAULT_FILE)
        self._start_from(SwitchedModel.load(path))
        return str(path)

    def _reset(self, request: Trigger.Request) -> str:
        self._is_frozen = False
        if self._identifier:
            self._identifier.frozen = False
            self._identifier.reset()
            self._publish_model(self._identifier)
        return "the model and its samples are forgotten, and learning has begun again"

    def _freeze(self, request: SetBool.Request) -> str:
        self._is_frozen = request.data
        if self._identifier:
            self._identifier.frozen = request.data
            self._publish_model(self._identifier)
        return "the model is frozen" if request.data else "the model is learning"

    def _name_contact(self, request: srv.NameContact.Request) -> str:
        identifier, contact = self._with_model()[0], request.contact
        if contact == -1:
            if not self._answer.valid or time.monotonic() - self._answered_at > SILENCE:
                raise RenoError(
                    "the contact state is not known now: there is no fresh, valid answer"
                )
            contact = self._answer.contact
        identifier.name_contact(contact, request.name)
        self._publish_model(identifier)
        return f"contact state {contact} is now {request.name!r}"


_WARNINGS = {
    ModeStatus.UNEXPLAINED: "are not explained by the model",
    ModeStatus.STALE: "are stale or out of order",
    ModeStatus.BAD_SAMPLE: "lack a finite value, or are all zero",
}


def main() -> None:
    """Run the node."""
    run(IdentifierNode)


if __name__ == "__main__":
    main()
