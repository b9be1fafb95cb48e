"""The demo's side of the graph: it starts the nodes, watches their answers and asks for flows."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from reno_interfaces import msg
from reno_ros.errors import RenoError
from reno_ros.nodes.domain import use_private_domain
from reno_ros.nodes.model_message import LATCHED
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics import burgers
from reno_ros.reports.demo import DemoRun, Query
from reno_ros.switched.model import SwitchedModel

GRIDS = (33, 64, 200)
ANSWER_POINTS = 256
QUERY_PERIOD = 1.0
# Covers numba's first compilation on a slow machine.
START_SECONDS = 120.0
_REFRESH_PERIOD = 0.2

Table = list[tuple[str, str]]


class Watcher(Node):
    """Collects each sample, its true contact and its answer, by stamp."""

    def __init__(self) -> None:
        super().__init__("demo")
        self.states: dict[int, JointState] = {}
        self.truths: dict[int, int] = {}
        self.answers: dict[int, tuple[msg.Mode, float]] = {}
        self.model = msg.SwitchedModel()
        self.queries: list[Query] = []
        self.surrogate = SurrogateClient(self, "burgers")
        self.create_subscription(JointState, "joint_states", self._on_state, QUEUE_DEPTH)
        self.create_subscription(msg.Mode, "sim_robot/true_mode", self._on_truth, QUEUE_DEPTH)
        self.create_subscription(msg.Mode, "identifier/mode", self._on_answer, QUEUE_DEPTH)
        self.create_subscription(msg.SwitchedModel, "identifier/model", self._on_model, LATCHED)

    def ask(self, seed: int) -> None:
        """Ask for one new flow from every grid."""
        initial = burgers.initial_conditions(seed, ANSWER_POINTS)[0, 0]
        query = Query(initial, burgers.solve(initial))
        for points in GRIDS:
            sampled, start = burgers.initial_conditions(seed, points), time.perf_counter()
            query.answers[points] = self.surrogate(sampled, resolution=ANSWER_POINTS)[0, 0].astype(
                float
            )
            query.seconds.append(time.perf_counter() - start)
        self.queries.append(query)

    def table(self) -> Table:
        """Describe this moment."""
        rows, model = [("Samples answered", str(len(self.answers)))], self.model
        if model.modes:
            answer = next(reversed(self.answers.values()))[0] if self.answers else msg.Mode()
            states = len({mode.contact for mode in model.modes if mode.active})
            rows += [
                ("Model", f"revision {model.revision}, {states} contact state(s), {model.verdict}"),
                ("Contact state", f"{answer.contact}" + ("" if answer.valid else " (not valid)")),
                ("The simulator says", str(next(reversed(self.truths.values()), ""))),
            ]
        else:
            rows.append(("Model", "none yet"))
        if self.queries:
            query = self.queries[-1]
            rows += [
                (f"Surrogate from {points} points", f"{1e3 * seconds:.1f} ms")
                for points, seconds in zip(GRIDS, query.seconds, strict=True)
            ]
            rows.append(("Difference between grids", f"{query.disagreement:.1e}"))
        return rows

    def result(self) -> DemoRun:
        """Line up what was collected."""
        stamps = sorted(self.answers.keys() & self.states.keys() & self.truths.keys())
        answers, latencies = zip(*(self.answers[stamp] for stamp in stamps), strict=True)
        return DemoRun(
            (np.array(stamps) - stamps[0]) * 1e-9,
            np.array([self.states[stamp].position for stamp in stamps]),
            self.states[stamps[0]].name,
            np.array([self.truths[stamp] for stamp in stamps]),
            np.array([answer.contact for answer in answers]),
            np.array([answer.valid for answer in answers]),
            np.array(latencies),
            SwitchedModel.from_json(self.model.json),
            self.queries,
        )

    def _on_state(self, state: JointState) -> None:
        self.states[_stamp(state)] = state

    def _on_truth(self, truth: msg.Mode) -> None:
        self.truths[_stamp(truth)] = truth.contact

    def _on_answer(self, answer: msg.Mode, info: dict[str, Any]) -> None:
        self.answers[_stamp(answer)] = answer, (info["received_timestamp"] - _stamp(answer)) * 1e-9

    def _on_model(self, model: msg.SwitchedModel) -> None:
        self.model = model


def run_demo(folder: Path, seconds: float, seed: int, show: Callable[[Table], None]) -> DemoRun:
    """Run the nodes for `seconds` after the first model, on localhost and in a spare domain."""
    use_private_domain()
    channels = "state:=['joint_states/*/position', 'joint_states/*/velocity']"
    parameters = {
        "identifier": [channels, "input:=['joint_states/*/effort']"],
        "surrogate": ["models:=[burgers]"],
        "sim_robot": [f"seed:={seed}"],
    }
    with ExitStack() as stack:
        nodes = {
            name: stack.enter_context(_node_process(name, given, folder / f"{name}.log"))
            for name, given in parameters.items()
        }
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.try_shutdown)
        watcher, executor = Watcher(), SingleThreadedExecutor()
        executor.add_node(watcher)

        def watch(duration: float) -> None:
            end = time.monotonic() + duration
            while (left := end - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
            show(watcher.table())
            for name, process in nodes.items():
                if process.poll() is not None:
                    raise RenoError(f"the {name} node stopped: see {folder / name}.log")

        give_up = time.monotonic() + START_SECONDS
        while not watcher.model.modes:
            if time.monotonic() > give_up:
                raise RenoError(f"no model came in {START_SECONDS:g} s: see the logs in {folder}")
            watch(_REFRESH_PERIOD)
        watcher.surrogate.describe(START_SECONDS)
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds:
            if elapsed >= QUERY_PERIOD * len(watcher.queries):
                watcher.ask(seed + len(watcher.queries))
            watch(_REFRESH_PERIOD)
        return watcher.result()


@contextmanager
def _node_process(name: str, parameters: list[str], log: Path) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", f"reno_ros.nodes.{name}", "--ros-args"]
    command += [word for parameter in parameters for word in ("-p", parameter)]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
