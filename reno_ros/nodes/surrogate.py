"""The `surrogate` node: serves certified operators by service and by topic."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from reno_interfaces.msg import SurrogateAnswer, SurrogateRequest
from reno_interfaces.srv import DescribeSurrogates, Evaluate
from reno_interfaces.srv import ModelFile as ModelFileService
from reno_ros.errors import RenoError, unknown_name
from reno_ros.files import inside
from reno_ros.nodes import fields
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.memory import free_message_buffers, return_free_memory
from reno_ros.nodes.running import run
from reno_ros.nodes.services import model_folder, serve_aside
from reno_ros.nodes.stream_executor import Send, create_deferred_service
from reno_ros.operators.answers import Refusal, Status
from reno_ros.operators.model_file import ModelFile, model_path, shipped_models
from reno_ros.operators.range_check import RangeLimits
from reno_ros.operators.scheduler import EXPIRED, Scheduler, Ticket, last_moment
from reno_ros.operators.surrogate import MAX_BATCH_VALUES, Surrogate
from reno_ros.operators.verification import remeasured
from reno_ros.settings import setting

QUEUE_DEPTH = 100

Reply = Callable[[], None]


@dataclass(frozen=True)
class SurrogateSettings(RangeLimits, NodeSettings):
    """The node's parameters."""

    models: tuple[str, ...] = setting(
        (),
        "ONNX files or shipped names, each served under its stem. Empty serves all shipped ones.",
    )
    model_folder: str = setting(
        "", "The only folder that the load service reads. Empty is $ROS_HOME/reno/NODE."
    )
    threads: int = setting(1, "Threads that onnxruntime may use.", low=1, high=256)
    max_values: int = setting(
        1 << 26, "The most values in one request, or its answer.", low=1, high=MAX_BATCH_VALUES
    )
    max_waiting: int = setting(
        16, "Unfinished batches to hold. Past this, the oldest is refused.", low=1, high=1024
    )
    best_effort: bool = setting(False, "Also hear ~/request from best-effort publishers.")


class SurrogateNode(ManagedNode[SurrogateSettings]):
    """Answers `~/evaluate`, and `~/request` on `~/answer`. `~/describe` lists the models."""

    def __init__(self) -> None:
        super().__init__("surrogate", SurrogateSettings)
        self._models: dict[str, Surrogate] = {}
        self._scheduler = Scheduler(1)
        self._subscription: Any = None
        self._requests = 0
        self._statuses: Counter[int] = Counter()
        self._recent_refusal = ""
        self._turns = self.create_steady_timer(0.0, self._work)
        self._answers = self.create_publisher(SurrogateAnswer, "~/answer", QUEUE_DEPTH)
        create_deferred_service(
            self,
            Evaluate,
            "~/evaluate",
            self._on_evaluate,
            qos_profile=QoSProfile(depth=QUEUE_DEPTH),
        )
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
        if self._subscription is not None:
            self.destroy_subscription(self._subscription)
            self._subscription = None

    def health(self) -> Health:
        values = {"requests": self._requests, "waiting": len(self._scheduler)}
        values |= {status.name.lower(): self._statuses[status] for status in Status}
        warnings = [f"refused: {self._recent_refusal}"] if self._recent_refusal else []
        self._recent_refusal = ""
        return Health(f"serving {', '.join(self._models)}", values, warnings)

    def _serve_from(self, path: Path) -> None:
        """Check and warm a model, then swap it in. Batches under way finish on the old one."""
        file = ModelFile.read(path)
        try:
            remeasured(file)
            surrogate = Surrogate(file, self.settings, self.settings.threads)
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

    def _on_evaluate(self, call: Evaluate.Request, send: Send, received: int) -> None:
        response = Evaluate.Response()
        self._submit(call.request, received, response.answer, lambda: send(response))

    def _on_request(self, request: SurrogateRequest, info: dict[str, Any]) -> None:
        answer = SurrogateAnswer()
        self._submit(
            request, info["received_timestamp"], answer, lambda: self._answers.publish(answer)
        )

    def _submit(
        self, request: SurrogateRequest, received: int, answer: SurrogateAnswer, send: Reply
    ) -> None:
        def reply() -> None:
            answer.header, answer.client, answer.id = request.header, request.client, request.id
            answer.model = request.model
            send()
            self._statuses.update(answer.status)
            self._recent_refusal = next(filter(None, answer.reasons), self._recent_refusal)

        self._requests += 1
        try:
            self.require_active()
            ticket = self._ticket(request, self._lateness(request, received), answer, reply)
        except RenoError as error:
            status = Status.BAD_REQUEST if self.is_active else Status.UNAVAILABLE
            fields.fill_refusal(answer, Refusal(status, str(error)))
            reply()
            return
        self._scheduler.submit(ticket)
        if self._scheduler:
            self._turns.reset()

    def _lateness(self, request: SurrogateRequest, received: int) -> Callable[[], bool]:
        deadline, clock = request.deadline.sec * 10**9 + request.deadline.nanosec, self.get_clock()
        if not deadline:
            return lambda: False
        waited = time.time_ns() - received if received and not clock.ros_time_is_active else 0
        last = last_moment(clock.now().nanoseconds - waited, deadline)
        return lambda: clock.now().nanoseconds > last

    def _ticket(
        self,
        request: SurrogateRequest,
        is_late: Callable[[], bool],
        answer: SurrogateAnswer,
        reply: Reply,
    ) -> Ticket:
        name = request.model or (next(iter(self._models)) if len(self._models) == 1 else "")
        if name not in self._models:
            raise unknown_name("model", name[:256], self._models)
        surrogate = self._models[name]
        geometry = surrogate.signature.geometry
        centring = fields.checked_centring(request.input, geometry)
        job = surrogate.start(
            fields.field_array(request.input),
            request.parameters or None,
            resolution=request.resolution,
            centring=centring,
            max_values=self.settings.max_values,
        )

        def finish(why: Refusal | None) -> None:
            if not why:
                fields.fill_answer(answer, job.answers, centring, geometry)
            if why or is_late():  # A large answer takes a while to pack.
                fields.fill_refusal(answer, why or EXPIRED)
            reply()

        return Ticket(job, is_late, finish)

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
