"""The `surrogate` node: serves certified operators by service and by topic."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from reno_interfaces.msg import SurrogateAnswer, SurrogateRequest
from reno_interfaces.srv import DescribeSurrogates, Evaluate, EvaluatePoints, Gradients, Rollout
from reno_interfaces.srv import ModelFile as ModelFileService
from reno_ros.errors import RenoError, unknown_name
from reno_ros.files import inside
from reno_ros.nodes import fields
from reno_ros.nodes.frame_codec import FrameSettings
from reno_ros.nodes.frame_server import FrameServer
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.memory import free_message_buffers, return_free_memory
from reno_ros.nodes.running import run
from reno_ros.nodes.services import model_folder, serve_aside
from reno_ros.nodes.stream_executor import Send, create_deferred_service
from reno_ros.nodes.surrogate_calls import Call, Pack
from reno_ros.operators.answers import Refusal, Status
from reno_ros.operators.job import Job
from reno_ros.operators.model_file import ModelFile, model_path, shipped_models
from reno_ros.operators.range_check import RangeLimits
from reno_ros.operators.scheduler import EXPIRED, Scheduler, Ticket, last_moment
from reno_ros.operators.surrogate import MAX_BATCH_VALUES, Surrogate
from reno_ros.operators.verification import remeasured
from reno_ros.settings import setting

QUEUE_DEPTH = 100
# The time that a byte of a partial answer may take to be packed, sent and unpacked.
_SENDING_NANOSECONDS = 5
# It also leaves early by this share of its time, up to so many nanoseconds. On a busy machine all
# of it would otherwise be lost.
_PARTIAL_SHARE, _MOST_RESERVE = 0.15, 3e8

Begin = Callable[[Call, Any, Any], tuple[Job[Any], Pack]]
_SERVICES: list[tuple[Any, Begin]] = [
    (Evaluate, Call.evaluate),
    (EvaluatePoints, Call.evaluate_points),
    (Rollout, Call.rollout),
    (Gradients, Call.gradients),
]


@dataclass(frozen=True)
class SurrogateSettings(FrameSettings, RangeLimits, NodeSettings):
    """The node's parameters."""

    models: tuple[str, ...] = setting(
        (),
        "ONNX files or shipped names, each served under its stem. Empty serves all shipped ones.",
    )
    model_folder: str = setting(
        "", "The only folder that the load service reads. Empty is $ROS_HOME/reno/NODE."
    )
    threads: int = setting(1, "Threads that share a batch's samples.", low=1, high=256)
    max_values: int = setting(
        1 << 26, "The most values in one request, or its answer.", low=1, high=MAX_BATCH_VALUES
    )
    max_waiting: int = setting(
        16, "Unfinished batches to hold. Past this, the oldest is refused.", low=1, high=1024
    )
    best_effort: bool = setting(False, "Also hear ~/request from best-effort publishers.")


class SurrogateNode(ManagedNode[SurrogateSettings]):
    """Answers its services, `~/request` on `~/answer`, and the frames of `input_topics`."""

    def __init__(self) -> None:
        super().__init__("surrogate", SurrogateSettings)
        self._models: dict[str, Surrogate] = {}
        self._scheduler = Scheduler(1)
        self._subscription: Any = None
        self._frames: FrameServer | None = None
        self._requests = 0
        self._statuses: Counter[int] = Counter()
        self._recent_refusal = ""
        self._turns = self.create_steady_timer(0.0, self._work)
        self._answers = self.create_publisher(SurrogateAnswer, "~/answer", QUEUE_DEPTH)
        for kind, begin in _SERVICES:
            take, qos = partial(self._on_call, kind, begin), QoSProfile(depth=QUEUE_DEPTH)
            create_deferred_service(self, kind, f"~/{begin.__name__}", take, qos_profile=qos)
        self.create_service(DescribeSurrogates, "~/describe", self._on_describe)
        serve_aside(self, ModelFileService, "load", self._load)

    def configure(self) -> None:
        settings, self._models = self.settings, {}
        for path in [model_path(model) for model in settings.models] or shipped_models().values():
            if path.stem in self._models:
                raise RenoError(f"two models are named {path.stem!r}")
            self._serve_from(path)
        if not self._models:
            raise RenoError("no model is installed: set the parameter `models`")
        if settings.input_topics:
            self._frames = FrameServer(self, settings, next(iter(self._models.values())))
        self._scheduler = Scheduler(settings.max_waiting)
        reliability = (
            ReliabilityPolicy.BEST_EFFORT if settings.best_effort else ReliabilityPolicy.RELIABLE
        )
        self._subscription = self.create_subscription(
            SurrogateRequest,
            "~/request",
            self._on_request,
            QoSProfile(depth=QUEUE_DEPTH, reliability=reliability),
        )

    def cleanup(self) -> None:
        self._work()
        self._models = {}
        if self._frames:
            self._frames.close()
            self._frames = None
        if self._subscription is not None:
            self.destroy_subscription(self._subscription)
            self._subscription = None

    def health(self) -> Health:
        values = {"requests": self._requests, "waiting": len(self._scheduler)}
        values |= {status.name.lower(): self._statuses[status] for status in Status}
        warnings = [f"refused: {self._recent_refusal}"] if self._recent_refusal else []
        self._recent_refusal = ""
        health = Health(f"serving {', '.join(self._models)}", values, warnings)
        if self._frames:
            self._frames.report(health)
        return health

    def _serve_from(self, path: Path) -> None:
        """Check and warm a model, then swap it in. Batches under way finish on the old one."""
        file = ModelFile.read(path)
        try:
            remeasured(file)
            surrogate = Surrogate(file, self.settings, self.settings.threads)
            if self._frames and path.stem == next(iter(self._models)):
                self._frames.replace(surrogate)
        except RenoError as error:
            raise RenoError(f"{path}: {error}") from None
        # A new dict, since the executor's thread may be reading the old one.
        self._models = {**self._models, path.stem: surrogate}

    def _load(self, request: ModelFileService.Request) -> str:
        path = inside(model_folder(self, self.settings.model_folder), request.path)
        self._serve_from(path)
        return_free_memory()
        return str(path)

    def _on_describe(self, request: Any, response: Any) -> Any:
        response.models = [fields.info_message(*each) for each in self._models.items()]
        return response

    def _on_call(self, kind: Any, begin: Begin, call: Any, send: Send, received: int) -> None:
        self._submit(call, received, kind.Response, begin, send)

    def _on_request(self, request: SurrogateRequest, info: dict[str, Any]) -> None:
        self._submit(
            SimpleNamespace(request=request),
            info["received_timestamp"],
            Evaluate.Response,
            Call.evaluate,
            lambda response: self._answers.publish(response.answer),
        )

    def _submit(self, call: Any, received: int, kind: type, begin: Begin, send: Send) -> None:
        request, response = call.request, kind()

        def reply(why: Refusal | None) -> None:
            sent = kind() if why else response
            answer = sent.answer
            if why:
                fields.fill_refusal(answer, why)
            answer.header, answer.client, answer.id = request.header, request.client, request.id
            answer.model = request.model
            send(sent)
            self._statuses.update(answer.status)
            self._recent_refusal = next(filter(None, answer.reasons), self._recent_refusal)

        self._requests += 1
        try:
            self.require_active()
            left, spare = self._time_left(request, received)
            started = Call(
                self._model(request.model), request, response.answer, self.settings.max_values
            )
            job, pack = begin(started, call, response)
        except RenoError as error:
            reply(Refusal(Status.BAD_REQUEST if self.is_active else Status.UNAVAILABLE, str(error)))
            return

        reserve = min(_PARTIAL_SHARE * left(), _MOST_RESERVE)

        def is_late() -> bool:
            is_worth_sending = request.partial and job.done
            return left() < (
                reserve + _SENDING_NANOSECONDS * job.done_bytes if is_worth_sending else 0
            )

        def finish(why: Refusal | None) -> None:
            if why is EXPIRED and request.partial and job.done:
                why = None
            if not why:
                pack(job.done)
            # A large answer takes a while to pack. A partial one may use the spare time for that.
            reply(why or (EXPIRED if left() + spare * request.partial < 0 else None))

        self._scheduler.submit(Ticket(job, is_late, finish))
        if self._scheduler:
            self._turns.reset()

    def _time_left(
        self, request: SurrogateRequest, received: int
    ) -> tuple[Callable[[], float], int]:
        """Return a clock of the nanoseconds until an answer is due, and those to spare after."""
        deadline, clock = request.deadline.sec * 10**9 + request.deadline.nanosec, self.get_clock()
        if not deadline:
            return lambda: math.inf, 0
        waited = time.time_ns() - received if received and not clock.ros_time_is_active else 0
        last = last_moment(clock.now().nanoseconds - waited, deadline)
        return lambda: last - clock.now().nanoseconds, deadline - last

    def _model(self, name: str) -> Surrogate:
        models = self._models
        name = name or (next(iter(models)) if len(models) == 1 else "")
        if name not in models:
            raise unknown_name("model", name[:256], models)
        return models[name]

    def _work(self) -> None:
        """Give one waiting batch a turn. The executor's other callbacks run between turns."""
        if self.is_active:
            self._scheduler.work()
        else:
            self._scheduler.clear(Refusal(Status.UNAVAILABLE, "the node was deactivated"))
        if not self._scheduler:
            self._turns.cancel()


def main() -> None:
    """Run the node."""
    free_message_buffers()
    run(SurrogateNode)


if __name__ == "__main__":
    main()
