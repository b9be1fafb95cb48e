"""Identification from a stream: every sample is answered at once, while a worker refits."""

import time as clock
from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.settings import from_keywords
from reno_ros.signals.channels import Channels, Patterns, select, split_patterns
from reno_ros.signals.labels import held_labels, whole_labels
from reno_ros.signals.steps import RowKind, Steps
from reno_ros.switched.certification.statement import revised
from reno_ros.switched.model.compilation import compile_tracker
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.model.tracker import ModeStatus, Tracker
from reno_ros.switched.online.worker import Reply, Worker, new_learner, reply_of
from reno_ros.switched.settings import OnlineSettings

if TYPE_CHECKING:
    from reno_ros.body.layout import BodyLayout
    from reno_ros.body.readings import TipReadings

# The learner gets steps in batches of this many seconds of the stream, or this many steps.
BATCH_SECONDS = 0.2
BATCH_STEPS = 500
# Far above the largest window's refit.
HANG_SECONDS = 120.0
_LABELS_KEPT = 16
_STATUSES = tuple(ModeStatus)


class Answer(NamedTuple):
    """The mode of the step that a sample ends. Mode and contact are −1 if there is no guess.

    `state` is the model's whole state at the sample, for `rollout`. It is empty with no guess.
    """

    mode: int
    contact: int
    status: ModeStatus
    probability: float
    revision: int
    state: Floats

    @property
    def valid(self) -> bool:
        """Whether the sample is fresh and the model describes the robot there."""
        return self.status == ModeStatus.OK


class OnlineIdentifier:
    """Learns a switched model from samples as they come. Close it, or use it in a `with` block.

    `state` and `input` name the channels. The settings are `modes`, `tolerance`, `outlier_budget`,
    `horizon` and `window`. Without `background`, refits run inside `update`: that is repeatable,
    and right for replaying a log faster than real time, but not for a control loop. It may also be
    a `Worker` that was started ahead of time.

    With `urdf`, or a model that has one, the channels of its joints and of any IMU are used, and
    `tips` has each sample's contacts and forces. There are then the settings `tips`, `effort` and
    `base`.
    """

    def __init__(
        self,
        state: Patterns,
        input: Patterns = (),
        model: SwitchedModel | None = None,
        background: bool | Worker = True,
        urdf: PathLike = "",
        **settings: Any,
    ) -> None:
        self.channels = Channels(split_patterns(state), split_patterns(input))
        self.settings = from_keywords(OnlineSettings, settings)
        self.layout: BodyLayout | None = model.body.layout if model and model.body else None
        self.tips: TipReadings | None = None
        if urdf:
            from reno_ros.body.description import RobotDescription
            from reno_ros.body.layout import find_layout

            chosen = (
                self.settings.tips,
                self.settings.base,
                self.channels.state,
                self.channels.input,
            )
            self.layout = find_layout(RobotDescription(urdf), self.channels.all, *chosen)
        self._used = self.layout.channels if self.layout else self.channels
        if self.layout:
            from reno_ros.switched.body_warm_up import compile_body

            self.settings.check_with_urdf(len(self.layout.robot.tips), False)
            compile_body()
        else:
            self.settings.check_against(self.channels)
        self._columns = [
            np.array([given.index(name) for name in select(used, given)], int)
            for used, given in (
                (self._used.state, self.channels.state),
                (self._used.input, self.channels.input),
            )
        ]
        self.revision = 0
        self.fault = ""
        self.counts = Counter[str]()
        self._is_frozen = False
        self._model: SwitchedModel | None = None
        self._tracker = Tracker(self._used, has_body=bool(self.layout))
        self._pending: deque[Steps] = deque()
        self._labels: deque[tuple[float, int]] = deque(maxlen=self.settings.window_steps())
        self._batch_start = 0.0
        self._reply: Future[Reply] | None = None
        self._asked_at, self._is_reply_wanted = 0.0, False

        self._check_channels(model)
        self._worker = (
            background if isinstance(background, Worker) else Worker() if background else None
        )
        compile_tracker()
        self.load(model)

    @property
    def model(self) -> SwitchedModel | None:
        """The model that answers now."""
        return self._model

    @property
    def present_model(self) -> SwitchedModel | None:
        """`model`, with a URDF linearised at the newest state."""
        model, step = self._model, self._tracker.last_step
        if model is None or model.body is None or step is None:
            return model
        pairs = model.sampling.pairs(step)[0]
        return model.at(pairs.ends[-1, : pairs.states])

    @property
    def frozen(self) -> bool:
        """While true, samples are answered but the model does not change."""
        return self._is_frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        self._is_frozen = value
        self._pending.clear()

    def update(self, time: float, state: ArrayLike, applied: ArrayLike = ()) -> Answer:
        """Answer a sample. `applied` is the input that acted over the step that ends in it."""
        states, inputs = len(self.channels.state), len(self.channels.input)
        times, measured = _row("time", time, 1)[0], _row("state", state, states)
        acted = _row("applied", applied, inputs)
        if self._used is not self.channels:
            measured, acted = measured[:, self._columns[0]], acted[:, self._columns[1]]
        (modes, contacts, statuses, chances), kinds, steps = self._tracker.push(
            times, measured, acted
        )
        mode, status = modes.item(), _STATUSES[statuses.item()]
        answer = Answer(
            mode, contacts.item(), status, chances.item(), self.revision, self._tracker.state
        )
        kind = kinds.item()  # A numpy integer is slow to compare with an enum.
        if kind == RowKind.ZEROED:
            self.counts["rows of zeros"] += 1
        if self.layout and (len(steps) or mode < 0):
            self.tips = self._tracker.readings if mode >= 0 else None
        # A robot at rest shows no dynamics, but its efforts show its weight and any touch.
        if (kind == RowKind.STEP or (self.layout and len(steps))) and not self._is_frozen:
            if not self._pending:
                self._batch_start = time
            self._pending.append(steps)
            if len(self._pending) > self.settings.window_steps():
                self._pending.popleft()
                self.counts["steps shed"] += 1
            if time - self._batch_start >= BATCH_SECONDS or len(self._pending) >= BATCH_STEPS:
                self.poll()
        return answer

    def teach(self, time: float, label: float) -> None:
        """Say which contact state the robot is in from `time` on. Call it before that `update`.

        A label holds until the next is overdue. A negative one says that the state is not known.
        """
        self.settings.check_labels(True)
        if self.layout:
            self.settings.check_with_urdf(0, True)
        moment, state = (
            _row("time", time, 1).item(),
            whole_labels(_row("label", label, 1)[0]).item(),
        )
        if self._labels and moment < self._labels[-1][0]:
            self._labels.clear()  # Time has jumped back.
        self._labels.append((moment, state))

    def poll(self) -> None:
        """Take the worker's reply, and send it what is waiting. `update` does this by itself."""
        if self._reply and not self._collect(self._reply):
            return
        if self._pending:
            steps = self._labelled(Steps.join(self._pending))
            self._pending.clear()
            named = list(self.model.contact_names) if self.model else []
            if self._worker:
                self._reply, self._is_reply_wanted = self._worker.learn(steps, named), True
                self._asked_at = clock.monotonic()
            else:
                self._adopt(reply_of(self._learner, steps, named))

    def load(self, model: SwitchedModel | None) -> None:
        """Forget all samples, and go on from this model, or from nothing."""
        self._check_channels(model)
        self._pending.clear()
        self._labels.clear()
        if model or self.revision:
            self.revision += 1
        if model:
            model = revised(model, self.revision, None)
        self._model = model
        self._tracker.use(model)
        self._restart_learner()

    def reset(self) -> None:
        """Forget the model and all samples."""
        self.load(None)

    def name_contact(self, contact: int, name: str) -> None:
        """Name a contact state. The name follows it through refits, and is saved with the model."""
        if self.model is None:
            raise RenoError("there is no model yet")
        self._publish(self.model.named(contact, name), self.model)

    def close(self) -> None:
        """End the worker process."""
        if self._worker:
            self._worker.close()
        self._reply, self.frozen = None, True

    def __enter__(self) -> "OnlineIdentifier":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _labelled(self, steps: Steps) -> Steps:
        if not self._labels:
            return steps
        stamps, labels = np.array(self._labels).T
        # A few old ones stay, to show their period.
        for _ in range(np.searchsorted(stamps, steps.times[-1]) - _LABELS_KEPT):
            self._labels.popleft()
        steps = steps.labelled(held_labels(stamps, labels.astype(np.int64), steps.times))
        self.counts["steps labelled"] += int((steps.labels >= 0).sum())
        return steps

    def _check_channels(self, model: SwitchedModel | None) -> None:
        if model and model.channels != self._used:
            raise RenoError(
                f"the model is of the channels {', '.join(model.channels.all)}, "
                f"not {', '.join(self._used.all)}"
            )
        tips = self.layout.robot.tips if self.layout else ()
        if model and model.tips != tips:
            raise RenoError(f"the model has the tips {list(model.tips)}, not {list(tips)}")

    def _restart_learner(self) -> None:
        self._is_reply_wanted = False
        layout = None
        if self.layout:
            from reno_ros.body.file import layout_content

            layout = layout_content(self.layout)
        if self._worker:
            self._worker.restart(self._used, self.settings, self.model, layout)
        else:
            self._learner = new_learner(self._used, self.settings, self.model, layout)

    def _collect(self, reply: "Future[Reply]") -> bool:
        """Deal with the reply if it is there, and return whether the worker is free."""
        assert self._worker is not None
        # A first compilation takes minutes on a slow board.
        patience = HANG_SECONDS * (1 if self._worker.ready.done() else 5)
        if not reply.done() and clock.monotonic() - self._asked_at < patience:
            return False
        if not reply.done() or reply.exception():
            self.fault = f"the refit worker {'died' if reply.done() else 'hung'}, and was restarted"
            self.counts["worker restarts"] += 1
            self._worker.close()
            self._worker = Worker()
            self._restart_learner()
        elif self._is_reply_wanted:
            # A reply that crossed a freeze waits for the thaw, since the learner has moved on.
            if self._is_frozen:
                return False
            self._adopt(reply.result())
        self._reply = None
        return True

    def _adopt(self, reply: Reply) -> None:
        self.fault = reply.fault
        for name, count in reply.counts.items():
            self.counts[name] = count
        if reply.model:
            names = self.model.contact_names if self.model else {}
            self._publish(replace(reply.model, contact_names=names), self.model)

    def _publish(self, model: SwitchedModel, last: SwitchedModel | None) -> None:
        self.revision += 1
        self._model = revised(model, self.revision, last)
        self._tracker.use(self._model, is_successor=True)


def _row(name: str, values: ArrayLike, width: int) -> np.ndarray:
    try:
        return np.array(values, dtype=float).reshape(1, width)
    except (TypeError, ValueError):
        raise RenoError(f"{name} must be {width} number(s), not {values!r:.200}") from None
