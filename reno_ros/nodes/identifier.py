"""The `identifier` node: state streams in, `~/mode` and `~/model` out."""

import time
from collections import Counter
from concurrent.futures import wait
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Time
from std_srvs.srv import SetBool, Trigger

from reno_interfaces import msg, srv
from reno_ros.deadlines import spare_seconds
from reno_ros.errors import RenoError
from reno_ros.files import inside
from reno_ros.nodes.feed import SILENCE, Feed
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.model_message import doubles, model_message
from reno_ros.nodes.robot_finder import JOINTS, RobotFinder
from reno_ros.nodes.running import run
from reno_ros.nodes.services import model_folder, serve
from reno_ros.nodes.subscriptions import LATCHED, QUEUE_DEPTH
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

if TYPE_CHECKING:
    from reno_ros.nodes.contact_publisher import ContactPublisher

DEFAULT_FILE = "model.json"
# Seconds between looks at the graph while channels are missing, and at the worker.
_POLL_PERIOD = 0.1
# The node waits this long for its worker, so that once active it learns from the first sample on.
_START_SECONDS = 60.0
# With a URDF the matrices follow the pose, as often as takes this share of the time.
_POSE_SHARE = 0.03


@dataclass(frozen=True)
class IdentifierSettings(NodeSettings, OnlineSettings):
    """The identifier node's parameters."""

    state: tuple[str, ...] = setting(
        (),
        "The state channels: names or globs. Left empty, they are the stored model's, "
        "or else the URDF's joints.",
    )
    input: tuple[str, ...] = setting((), "The input channels: names or globs.")
    rename: tuple[str, ...] = setting(
        (),
        "Rules OLD=NEW that rename words in the channels, after the topic, "
        "so that one leg's model runs on another.",
    )
    urdf: str = setting(
        "", "A URDF file to use. With no state and no model, the topic robot_description serves."
    )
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
        0.1,
        "In seconds. An older sample is stale. A fifth, or 20 ms if less, is kept for delivery.",
        low=0,
    )


class IdentifierNode(ManagedNode[IdentifierSettings]):
    """Answers every sample at once, while a worker process keeps the model current."""

    def __init__(self) -> None:
        super().__init__("identifier", IdentifierSettings)
        self._identifier: OnlineIdentifier | None = None
        self._feed: Feed | None = None
        self._label_feed: Feed | None = None
        self._finder: RobotFinder | None = None
        self._contacts: ContactPublisher | None = None
        self._json, self._pose_due = "", 0.0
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
        has_body = bool(stored.body if stored else settings.urdf or not self._patterns[0])
        if settings.frozen and not stored:
            raise RenoError("frozen is set, but there is no model to start from: set model too")
        self._rule = LabelRule.parse(settings.labels) if settings.labels else None
        settings.check_labels(bool(self._rule))
        self._spare_worker = Worker()
        compile_tracker()
        if has_body:
            from reno_ros.switched.body_warm_up import compile_body

            settings.check_with_urdf(len(settings.tolerance), bool(self._rule))
            compile_body()
        wait([self._spare_worker.ready], _START_SECONDS)
        self._is_frozen = settings.frozen
        self._statuses, self._recent = Counter[ModeStatus](), Counter[ModeStatus]()
        state, input = self._patterns
        if has_body and not stored:
            self._finder = RobotFinder(self, settings.urdf, state, input, settings)
        elif has_body and state[0].startswith("/joint_states/") and not settings.state:
            # They were found in the node's namespace, and are again.
            state, input = (tuple(name.lstrip("/") for name in own) for own in self._patterns)
        choose = self._finder.choose if self._finder else None
        self._feed = Feed(
            self, state or [JOINTS], input, self._use, self._on_sample, choose, settings.rename
        )
        self._sample_time, self._label_fault = 0.0, ""
        if self._rule:
            self._label_feed = Feed(
                self,
                [self._rule.channel],
                (),
                LabelRule.check,
                self._on_label,
                None,
                settings.rename,
            )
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
        for part in (self._spare_worker, self._finder, self._contacts):
            if part:
                part.close()
        self._finder = self._contacts = None
        self._timer = self._feed = self._label_feed = self._identifier = self._spare_worker = None

    def health(self) -> Health:
        assert self._feed is not None
        self._feed.subscriptions.refresh()
        recent, self._recent = self._recent, Counter()
        self._statuses += recent
        health = Health("no model yet", warnings=self._feed.problems())
        if self._finder:
            health.warnings = list(dict.fromkeys(self._finder.waiting_for + health.warnings))
        health.values = {f"answers {s.name.lower()}": self._statuses[s] for s in ModeStatus}
        for status, words in _WARNINGS.items():
            if 10 * recent[status] > recent.total():
                health.warnings.append(f"over a tenth of the samples {words}")
        health.notes = self._feed.notes()
        health.notes += self._finder.layout.notes if self._finder and self._finder.layout else ()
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

    def _use(self, channels: Channels, model: SwitchedModel | None = None) -> None:
        """Have an identifier of these channels, that can take this model."""
        old, layout = self._identifier, self._finder.layout if self._finder else None
        if model:
            layout = model.body.layout if model.body else None
        tips = layout.robot.tips if layout else ()
        if old and old.channels == channels and not (model and tips != _tips_of(old)):
            return
        chosen = {field.name: asdict(self.settings)[field.name] for field in fields(OnlineSettings)}
        if layout:
            chosen |= {
                "urdf": layout.robot.description.text(),
                "tips": tips,
                "base": layout.robot.base,
            }
        self._identifier = OnlineIdentifier(
            channels.state, channels.input, background=self._spare_worker or True, **chosen
        )
        if self._contacts:
            self._contacts.close()
        self._contacts = None
        if layout:
            from reno_ros.nodes.contact_publisher import ContactPublisher

            self._contacts = ContactPublisher(self, layout.robot)
            self.get_logger().info(f"the tips are {', '.join(tips)}")
        self._spare_worker = None
        self._identifier.revision, self._identifier.frozen = self._revision, self._is_frozen
        if old:
            old.close()
        self.get_logger().info(f"state {list(channels.state)}, input {list(channels.input)}")

    def _start_from(self, model: SwitchedModel) -> None:
        own = model.channels
        try:
            if self._finder and not model.body:
                raise RenoError("it was identified without a URDF")
            if not self._finder:
                named = Channels.choose(self._patterns[0], self._patterns[1], own.all)
                # A URDF adds the IMU by itself.
                inputs = set(own.input if model.body else named.input)
                if (set(named.state), inputs) != (set(own.state), set(own.input)):
                    raise RenoError(
                        f"it has the state {list(own.state)} and input {list(own.input)}"
                    )
        except RenoError as error:
            raise RenoError(f"the model does not match state and input: {error}") from error
        self._use(own, model)
        is_unnamed = self._finder or self.settings.state
        if is_unnamed and self._feed and model.body and model.body.layout.has_imu:
            self._feed.subscriptions.want([own.input[-1].lstrip("/")])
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
        is_stale = age > self.settings.max_age - spare_seconds(self.settings.max_age)
        status = ModeStatus.STALE if answer.valid and is_stale else answer.status
        if stamp_of(message) is None:
            reply.header.stamp = Time(sec=int(sample.time), nanosec=int(sample.time % 1 * 1e9))
        else:
            reply.header = message.header
        reply.mode, reply.contact = max(answer.mode, 0), max(answer.contact, 0)
        reply.valid, reply.status = status == ModeStatus.OK, int(status)
        reply.probability, reply.revision = answer.probability, answer.revision
        reply.state = doubles(answer.state)
        self._modes.publish(reply)
        if self._contacts:
            self._contacts.publish(reply, identifier.tips, identifier.model)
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
        if self._finder and self._feed:
            self._feed.subscriptions.want(self._finder.imu_patterns)
        for feed in filter(None, (self._feed, self._label_feed)):
            if not feed.is_flowing:
                feed.subscriptions.refresh()
        if self.is_active and (identifier := self._identifier):
            identifier.poll()
            has_moved = self._contacts and identifier.model and self._pose_due < self._answered_at
            if identifier.revision != self._revision or has_moved:
                self._publish_model(identifier)

    def _publish_model(self, identifier: OnlineIdentifier) -> None:
        start, json = time.monotonic(), self._json * (identifier.revision == self._revision)
        model, self._revision = identifier.present_model, identifier.revision
        message = model_message(model, json) if model else msg.SwitchedModel(verdict="unknown")
        message.header.stamp = self._answer.header.stamp
        message.revision, message.frozen = identifier.revision, self._is_frozen
        self._models.publish(message)
        self._json = message.json
        self._pose_due = start + max(_POLL_PERIOD / 2, (time.monotonic() - start) / _POSE_SHARE)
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


def _tips_of(identifier: OnlineIdentifier) -> tuple[str, ...]:
    return identifier.layout.robot.tips if identifier.layout else ()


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
