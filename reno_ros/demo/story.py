"""The demo's story: a finger explores, a planner chooses a press, and the MPC tracks it."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from reno_interfaces import msg, srv
from reno_ros.control.planner import PressPlanner
from reno_ros.demo import baseline
from reno_ros.demo.finger_rig import FingerRig, micros, shipped_config
from reno_ros.demo.presses import PRESS_SECONDS
from reno_ros.demo.results import QUERIES, Answered, DemoRun, Plan, Pressing
from reno_ros.nodes.launcher import PATIENCE, NodeLauncher
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics.padded_finger import BALL_RADIUS, PAD
from reno_ros.signals.recording import Recording
from reno_ros.switched.model.switched_model import SwitchedModel

WANTED_FORCE = 2.0
# The simulator waits for the controller, so that a busy machine slows the story but does not
# change it. The time-outs are then in seconds that the machine may stall for.
LOCKSTEP: dict[str, dict[str, Any]] = {
    "sim_robot": {"lockstep": 1.0},
    "serial_bridge": {"stamps": "device", "command_timeout": 1.0},
    "identifier": {"max_age": 5.0},
    "controller": {"state_timeout": 5.0, "model_timeout": 10.0, "deadline": 1.0},
}

Table = list[tuple[str, str]]


class Story:
    """Starts the nodes, and collects each sample's true contact and its answer, by stamp."""

    def __init__(self, launcher: NodeLauncher, port: str, seed: int) -> None:
        self._launcher, self._rig, node = launcher, FingerRig(launcher), launcher.node
        self._truths: dict[int, int] = {}
        self._answers: dict[int, tuple[msg.Mode, float]] = {}
        self._chapter, self._plan = "Starting the nodes", ""
        node.create_subscription(msg.Mode, "sim_robot/true_mode", self._on_truth, QUEUE_DEPTH)
        node.create_subscription(msg.Mode, "identifier/mode", self._on_answer, QUEUE_DEPTH)
        nodes: dict[str, dict[str, Any]] = {
            "identifier": {"model_folder": str(launcher.folder)},
            "controller": {},
            "surrogate": {"models": ["pad"]},
            "sim_robot": {"seed": seed, "drive": "topics"},
        }
        if port:
            nodes["serial_bridge"] = {"port": port}
            nodes["sim_robot"] |= {"drive": "serial", "port": port}
        for name, own in nodes.items():
            launcher.start(name, **own, **LOCKSTEP.get(name, {}))

    def tell(self, count: int) -> DemoRun:
        """Run it all, with `count` presses on each model."""
        launcher, rig = self._launcher, self._rig
        launcher.until(lambda: self._answers, "the identifier")
        self._chapter = "Exploring, with no model"
        model = rig.explore()
        explored = list(rig.states)
        self._chapter = "Planning a press"
        plan = self._planned()
        self._plan = f"{1e3 * plan.press.depth:.3f} mm for {WANTED_FORCE:g} N"
        self._chapter = "Pressing, on the switched model"
        switched = self._pressed(plan, count)
        answered = self._answered()
        self._chapter = "Pressing, on the best single linear model"
        self._use_one_linear_model(model, explored)
        linear = self._pressed(plan, count)
        return DemoRun(answered, model, plan, switched, linear)

    def table(self) -> Table:
        """Describe this moment."""
        rig, model = self._rig, self._rig.model
        rows = [("Now", self._chapter), ("Samples answered", str(len(self._answers)))]
        rows.append(("Controller", rig.statuses[-1].name))
        if model.modes and self._answers:
            answer = next(reversed(self._answers.values()))[0]
            found = f"revision {model.revision}, {rig.contact_states} contact state(s)"
            rows += [
                ("Model", f"{found}, {model.verdict}"),
                ("Contact state", f"{answer.contact}" + ("" if answer.valid else " (not valid)")),
                ("The simulator says", str(next(reversed(self._truths.values()), ""))),
            ]
        else:
            rows.append(("Model", "none yet"))
        return rows + [("Planned press", self._plan)] * bool(self._plan)

    def _planned(self) -> Plan:
        """Choose the depth through the surrogate node, and ask for that press on every grid."""
        client = SurrogateClient(self._launcher.node, "pad")
        client.describe(PATIENCE)
        press = PressPlanner(PAD, client).depth_for(PAD.ball(BALL_RADIUS), WANTED_FORCE)
        plan = Plan(press, WANTED_FORCE, {}, [])
        for given, points in QUERIES:
            inputs, start = PAD.inputs(plan.penetration_on(given)), time.perf_counter()
            plan.fields[points] = client(inputs, resolution=points)[0]
            plan.seconds.append(time.perf_counter() - start)
        client.close()
        return plan

    def _pressed(self, plan: Plan, count: int) -> Pressing:
        rig = self._rig
        known = len(rig.statuses)
        reference = rig.start_presses(plan.press.depth, count)
        stamps = rig.finish(reference)
        fallbacks = [status.message for status in rig.statuses[known:] if status.name == "safe"]
        seconds = rig.states[stamps[-1]][1] - rig.states[stamps[0]][1]
        angles = rig.table(stamps)[:, :2]
        return Pressing(reference, np.array(stamps) * 1e-6, angles, seconds, fallbacks)

    def _answered(self) -> Answered:
        states = self._rig.states
        stamps = sorted(self._answers.keys() & states.keys() & self._truths.keys())
        answers, arrivals = zip(*(self._answers[stamp] for stamp in stamps), strict=True)
        return Answered(
            np.array(stamps) * 1e-6,
            self._rig.table(stamps)[:, :2],
            np.array([self._truths[stamp] for stamp in stamps]),
            np.array([answer.contact for answer in answers]),
            np.array([answer.valid for answer in answers]),
            np.array(arrivals) - [states[stamp][1] for stamp in stamps],
        )

    def _use_one_linear_model(self, model: SwitchedModel, stamps: list[int]) -> None:
        launcher, rig = self._launcher, self._rig
        states, inputs = np.split(rig.table(stamps), [4], axis=1)
        names = model.channels.state, model.channels.input
        recording = Recording.from_arrays(np.array(stamps) * 1e-6, states, inputs, *names)
        launcher.reconfigure("controller", **baseline.TUNING)
        baseline.single_linear(recording).save(launcher.folder / "single-linear.json")
        launcher.insist(srv.ModelFile, "identifier/load", path="single-linear.json")
        launcher.until(lambda: len(rig.model.modes) == 1, "the linear model")
        launcher.spin(0.2)

    def _on_truth(self, truth: msg.Mode) -> None:
        self._truths[micros(truth)] = truth.contact

    def _on_answer(self, answer: msg.Mode, info: dict[str, Any]) -> None:
        self._answers[micros(answer)] = answer, info["received_timestamp"] * 1e-9


def run_demo(
    folder: Path, seconds: float, seed: int, serial: bool, show: Callable[[Table], None]
) -> DemoRun:
    """Run the story on localhost and in a spare domain, pressing for `seconds` in all."""
    with tempfile.TemporaryDirectory() as ports, NodeLauncher(folder, shipped_config()) as launcher:
        story = Story(launcher, f"{ports}/finger" if serial else "", seed)
        launcher.refresh = lambda: show(story.table())
        return story.tell(max(1, round(seconds / 2 / PRESS_SECONDS)))
