"""The shipped ros2_control configs through the real nodes, on a simulated 3-link arm.

ros2_control is C++, so a node with its controllers' parameters and topics stands in its place.
"""

import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.control.ordinary import ARM, ENCODER, bench_of, explored
from reno_ros.control.reference import Reference
from reno_ros.control.supervisor import Phase
from reno_ros.nodes.commands import TYPES, stamp_at
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.nodes.trajectory_message import trajectory_message
from reno_ros.signals.channels import Channels

CONFIGS = Path(__file__).parents[2] / "config"
PATIENT = {"state_timeout": 20.0, "model_timeout": 20.0, "deadline": 5.0}
JOINTS, EPOCH, PERIOD = ["j0", "j1", "j2"], 1000.0, 1 / ENCODER.rate


class WiredArm:
    """It waits for the command to each state, and applies it in its own order of joints."""

    def __init__(self, graph, name, target=None, **changes):
        sections = yaml.safe_load((CONFIGS / f"ros2_control_{name}.yaml").read_text())
        self.config = {key[4:]: own["ros__parameters"] for key, own in sections.items()}
        self.graph, own = graph, self.config["controller"]
        is_trajectory = own["command_type"] == "JointTrajectory"
        topic = "arm_controller/" + ("joint_trajectory" if is_trajectory else "commands")
        self.node = rclpy.create_node("arm_controller")
        for key, value in (self.config["arm_controller"] | (target or {})).items():
            self.node.declare_parameter(key, Parameter(key, value=value).value)
        self.node.create_subscription(TYPES[own["command_type"]], topic, self._on_command, 100)
        graph.executor.add_node(self.node)
        remap = ["-r", f"joint_commands:={topic}"]
        self.process = graph.start(
            "controller", wait_for=None, remap=remap, **own | PATIENT | changes
        )
        self.commands, self.is_driven = [], False
        self._states = graph.node.create_publisher(JointState, "joint_states", 100)
        self._references = graph.node.create_publisher(JointTrajectory, "controller/reference", 1)
        self.statuses = graph.collect(DiagnosticArray, "controller/status", LATCHED)
        self.settings = {key: value for key, value in own.items() if key != "command_type"}
        self.bench = bench_of(ARM, ENCODER, **self.settings)
        self.bench.answer = self._exchange

    def ask(self, kind, name, **fields):
        """Return the answer to a call, once the state flows and the target has been heard."""
        for _ in range(500):
            self.bench.run(PERIOD * self.is_driven or 2 * PERIOD)
            self.graph.spin(0.05)
            answer = self.graph.call(kind, f"controller/{name}", **fields)
            if not any(word in answer.message for word in ("state", "not yet", "not active")):
                self.is_driven |= answer.success
                return answer
        raise AssertionError(answer.message)

    def follow(self, times, positions):
        reference = Reference(JOINTS, EPOCH + self.bench.time + np.array(times), positions)
        self._references.publish(trajectory_message(reference))
        self.graph.spin(0.1)

    def _on_command(self, message):
        values = message.data if hasattr(message, "data") else message.points[0].positions
        self.commands.append((time.monotonic(), np.array(values)))

    def _exchange(self, sample):
        state = JointState(name=JOINTS, position=sample.state[:3], velocity=sample.state[3:])
        state.header.stamp, known = stamp_at(EPOCH + sample.time), len(self.commands)
        self._states.publish(state)
        # A sample that is thrown out gets no answer.
        end = time.monotonic() + 1.0 * self.is_driven
        while len(self.commands) == known and time.monotonic() < end:
            self.graph.executor.spin_once(0.01)
        if self.commands:
            self.bench.command, self.bench.supervisor.phase = self.commands[-1][1], Phase.SAFE


@pytest.fixture
def wired(graph):
    arms = []
    yield lambda *given, **changes: arms.append(WiredArm(graph, *given, **changes)) or arms[-1]
    for arm in arms:
        graph.executor.remove_node(arm.node)
        arm.node.destroy_node()


@pytest.mark.parametrize("name", ["effort", "trajectory"])
def test_it_tracks_and_leaves_the_safe_command_when_killed(graph, wired, tmp_path, name):
    arm = wired(name)
    model = explored(bench_of(ARM, ENCODER, **arm.settings), ARM._replace(swings=ARM.swings / 2))
    field = arm.settings["command_interface"]
    inputs = tuple(f"/controller/commands/{joint}/{field}" for joint in JOINTS)
    replace(model, channels=Channels(model.channels.state, inputs)).save(tmp_path / "model.json")
    stored = {"model": str(tmp_path / "model.json"), "frozen": True, "max_age": 20.0}
    graph.start("identifier", wait_for=None, **arm.config["identifier"], **stored)
    graph.diagnostics("/identifier")
    graph.until(lambda: arm.ask(SetBool, "enable", data=True).success, "a model")
    arm.follow([0.6], [[0.2, -0.2, 0.1]])
    run = arm.bench.run(1.2)
    assert arm.statuses[-1].status[0].name == "tracking"
    assert run.positions[-1] == pytest.approx([0.2, -0.2, 0.1], abs=0.005)

    arm.follow([1.0], [[-0.2, 0.2, 0.1]])
    here, known = arm.bench.run(0.5).states[-1, :3], len(arm.commands)
    graph.processes.remove(arm.process)
    arm.process.stop(signal.SIGKILL)
    own = arm.config["controller"]
    safe = own.get("safe_effort", here)
    graph.until(lambda: np.allclose(arm.commands[-1][1], safe), "the safe command")
    changes = np.diff([command for _, command in arm.commands[known - 1 :]], axis=0)
    assert (np.abs(changes) <= 1.001 * PERIOD * np.array(own["slew"])).all()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"joints": ["j1", "j0", "j2"]}, "has the joints j1, j0, j2, but joints is j0, j1, j2"),
        ({"interface_name": "effort"}, "takes effort commands"),
    ],
)
def test_a_target_with_another_order_or_interface_gets_no_command(wired, target, cause):
    arm = wired("position", target)
    answer = arm.ask(Trigger, "excite")
    assert not answer.success and cause in answer.message and not arm.commands


def test_a_hang_and_a_shutdown_each_ramp_a_velocity_to_zero(graph, wired):
    arm = wired("velocity", state_timeout=2.0)
    echoes = graph.collect(JointState, "controller/commands")
    assert arm.ask(Trigger, "excite").success
    for number in (signal.SIGSTOP, signal.SIGINT):
        arm.follow([1.0], [[0.9 - 1.5 * (number == signal.SIGINT)] * 3])
        arm.bench.run(0.3)
        known = len(arm.commands)
        assert np.abs(arm.commands[-1][1]).max() > 0.4
        assert echoes[-1].name == JOINTS and len(echoes[-1].velocity) == 3
        arm.process.process.send_signal(number)
        graph.until(lambda: not arm.commands[-1][1].any(), "no speed")
        changes = np.diff([command for _, command in arm.commands[known - 1 :]], axis=0)
        assert np.abs(changes).max() <= 1.001 * PERIOD * 60
        if number == signal.SIGSTOP:
            arm.process.process.send_signal(signal.SIGCONT)
            assert arm.ask(Trigger, "excite").success
