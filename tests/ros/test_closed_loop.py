"""The controller, the bridge and the simulated robot over DDS and a pseudo-terminal.

The time-outs here are long, for a busy machine. `tests/control` judges them to the period.
"""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from benchmarks.control.rig import SHIPPED
from benchmarks.control.tracking import identified
from reno_ros.control.reference import Reference
from reno_ros.link.terminal import PseudoTerminal
from reno_ros.nodes.model_client import ModelClient
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.nodes.trajectory_message import trajectory_message
from reno_ros.signals.messages import stamp_of

SAFE_EFFORT = SHIPPED["controller"]["safe_effort"]
PATIENT = {"state_timeout": 1.0, "model_timeout": 2.0, "deadline": 0.5, "max_missed": 1000}


def start(graph, executable, **changes):
    return graph.start(executable, wait_for=None, **SHIPPED[executable] | changes)


def insist(graph, kind, name, **fields):
    graph.until(lambda: graph.spin(0.1) or graph.call(kind, name, **fields).success, name)


def newest(graph, message_type, topic, qos=1):
    """Return a function that gives the topic's last message. A shallow queue never lags."""
    messages = graph.collect(message_type, topic, qos)
    return lambda: graph.until(lambda: messages, f"a message on {topic}")[-1]


def test_each_fault_leads_to_the_safe_behaviour_until_enabled_again(graph, tmp_path):
    identified(0).save(tmp_path / "model.json")
    port, stored = str(tmp_path / "tty"), {"model": str(tmp_path / "model.json"), "frozen": True}
    start(graph, "sim_robot", drive="serial", port=port, lockstep=0.5)
    start(graph, "serial_bridge", port=port, stamps="device", command_timeout=0.2)
    identifier = start(graph, "identifier", max_age=1.0, **stored)
    start(graph, "controller", smoothing=3.0, **PATIENT)
    state, client = newest(graph, JointState, "joint_states"), ModelClient(graph.node, max_age=1.0)
    statuses = graph.collect(DiagnosticArray, "controller/status", LATCHED)
    commands = graph.collect(JointState, "joint_commands", 1)

    def enable():
        insist(graph, SetBool, "controller/enable", data=True)
        graph.until(lambda: statuses[-1].status[0].name == "tracking", "tracking")
        commands.clear()
        graph.until(lambda: commands and list(commands[-1].effort) != SAFE_EFFORT, "the MPC")

    def falls_back(cause):
        graph.until(lambda: statuses[-1].status[0].name == "safe", "the fallback")
        (status,) = statuses[-1].status
        assert cause in status.message and status.level == DiagnosticStatus.ERROR
        assert not graph.call(SetBool, "controller/enable", data=True).success

    def stays_safe_and_recovers():
        graph.until(lambda: client.now().valid, "valid answers")
        graph.spin(0.3)
        assert statuses[-1].status[0].name == "safe"
        enable()

    graph.until(lambda: client.now().valid and statuses, "a model")
    graph.spin(0.3)
    assert not commands and client.now().model.dt == pytest.approx(0.005)
    references = graph.publisher(JointTrajectory, "controller/reference")
    enable()
    references.publish(
        trajectory_message(Reference(["knuckle"], [stamp_of(state()) + 0.5], [[0.12]]))
    )
    graph.until(lambda: abs(state().position[0] - 0.12) < 0.002, "the knuckle to arrive")

    for fault in ("unplug", "freeze"):
        assert graph.call(SetBool, f"sim_robot/{fault}", data=True).success
        falls_back("the state is stale")
        graph.until(lambda: list(commands[-1].effort) == SAFE_EFFORT, "the safe effort")
        assert graph.call(SetBool, f"sim_robot/{fault}", data=False).success
        stays_safe_and_recovers()
    counts = graph.diagnostics("/serial_bridge")[1]
    assert int(counts["connections"]) >= 2 and int(counts["lost frames"]) > 0

    graph.processes.remove(identifier)
    identifier.stop(signal.SIGKILL)
    falls_back("the identifier has given no valid answer")
    assert "has answered no sample" in client.now().doubt
    start(graph, "identifier", max_age=1.0, **stored)
    stays_safe_and_recovers()

    assert graph.call(Trigger, "identifier/reset").success
    graph.until(lambda: statuses[-1].status[0].message == "there is no model", "the fallback")


def test_a_controller_with_no_limits_cannot_be_enabled(graph):
    graph.start("controller", wait_for=None, joints=["knuckle"], slew=[1.0])
    graph.diagnostics("/controller", "must be set")
    refusal = graph.call(SetBool, "controller/enable", data=True)
    assert not refusal.success
    assert "input_min, input_max, safe_behaviour, safe_effort" in refusal.message


def test_exciting_through_a_forward_controllers_topic(graph):
    start(graph, "sim_robot")
    start(
        graph,
        "controller",
        command_type="Float64MultiArray",
        input=[""],
        limited=["*/position"],
        state_min=[-9.0],
        state_max=[9.0],
        excitation_seconds=600.0,
        **PATIENT,
    )
    commands = graph.collect(Float64MultiArray, "joint_commands")
    insist(graph, Trigger, "controller/excite")
    assert "no model" in graph.call(SetBool, "controller/enable", data=True).message
    bad = trajectory_message(Reference(["elbow"], [1.0], [[0.0]]))
    graph.publisher(JointTrajectory, "controller/reference").publish(bad)
    graph.diagnostics("/controller", "unknown joint 'elbow'")
    assert np.std([command.data for command in commands], axis=0).min() > 0.003
    leave = Transition(id=Transition.TRANSITION_DEACTIVATE)
    assert graph.call(ChangeState, "controller/change_state", transition=leave).success
    graph.until(lambda: list(commands[-1].data) == SAFE_EFFORT, "the safe effort, last of all")


def test_the_robot_on_topics_obeys_then_damps_and_injects_faults(graph):
    start(
        graph,
        "sim_robot",
        drive="topics",
        safe_stiffness=0.0,
        command_timeout=0.5,
        dropouts=0.5,
        delay=0.2,
    )
    states = graph.collect(JointState, "joint_states")
    publisher = graph.publisher(JointState, "joint_commands")
    publisher.publish(JointState(name=["tip"], effort=[0.001]))

    def obeyed():
        publisher.publish(JointState(name=["tip", "knuckle"], effort=[0.001, -0.002]))
        return states and list(states[-1].effort) == [-0.002, 0.001]

    graph.until(obeyed, "the command")
    graph.until(lambda: states[-1].effort[1] != 0.001 and len(states) > 100, "the watchdog")
    assert states[-1].effort[1] == pytest.approx(-0.003 * states[-1].velocity[1])
    assert graph.node.get_clock().now().nanoseconds * 1e-9 - stamp_of(states[-1]) > 0.19
    assert np.mean(np.diff([stamp_of(state) for state in states]) > 0.0075) > 0.3


def test_an_arduinos_lines(graph, tmp_path):
    device = PseudoTerminal(tmp_path / "tty")
    layout = {"joints": ["a", "b"], "fields": ["position"], "motors": ["b"]}
    start(
        graph,
        "serial_bridge",
        port=str(tmp_path / "tty"),
        protocol="csv",
        command_timeout=30.0,
        **layout,
    )
    states = graph.collect(JointState, "joint_states")
    graph.until(lambda: (device.write(b"Ready\r\n1.5,-2\r\n"), states)[1], "a state")
    assert (states[0].name, list(states[0].position)) == (["a", "b"], [1.5, -2.0])
    assert not states[0].velocity
    publisher = graph.publisher(JointState, "joint_commands")
    publisher.publish(JointState(name=["b"], effort=[float("nan")]))
    graph.diagnostics("/serial_bridge", "it needs a finite effort")

    def answered():
        device.write(b"1,2\n")
        publisher.publish(JointState(name=["b"], effort=[0.25]))
        return device.read()

    assert graph.until(answered, "the command").startswith(b"0.250000\n")
    device.close()
