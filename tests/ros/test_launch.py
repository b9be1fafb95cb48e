"""Runs the installed launch files under the real `launch` and `launch_ros`."""

import pytest
from diagnostic_msgs.msg import DiagnosticArray

from reno_interfaces.msg import Contacts, Mode
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics.burgers import initial_conditions

pytest.importorskip("launch_ros", reason="launch_ros is missing: source a ROS 2 installation")


def test_the_simulated_robot_under_a_namespace(graph):
    started = graph.launch("sim.launch.py", "namespace:=robot1")
    answers = graph.collect(Mode, "/robot1/identifier/mode")
    graph.until(lambda: answers and answers[-1].valid and answers[-1].contact, "a valid contact")
    client = SurrogateClient(graph.node, server="/robot1/surrogate")
    assert client(initial_conditions(0, 40), resolution=70, timeout=60).shape == (1, 1, 70)
    client.close()
    assert started.stop() == 0
    assert started.log.count("process has finished cleanly") == 3


def test_a_robots_own_config(graph, tmp_path):
    config = tmp_path / "robot.yaml"
    config.write_text("/**/identifier: {ros__parameters: {state: ['/imu/*'], input: ['']}}")
    graph.launch("reno.launch.py", f"config:={config}", "surrogate:=false")
    graph.diagnostics("/identifier", "no topic holds /imu/*")
    assert "surrogate" not in graph.node.get_node_names()


def test_the_simulated_arm_with_its_own_config(graph):
    started = graph.launch("sim.launch.py", "plant:=arm", "surrogate:=false")
    answers = graph.collect(Contacts, "/identifier/contacts")
    graph.until(lambda: answers and answers[-1].valid and answers[-1].tips[0].contact, "a touch")
    assert started.stop() == 0


def test_the_arm_that_wipes(graph):
    started = graph.launch("arm.launch.py", "namespace:=robot1")
    stages = graph.collect(DiagnosticArray, "/robot1/controller/stage")
    graph.until(lambda: stages and stages[-1].status[0].name == "probing", "the probing")
    assert started.stop() == 0
    assert started.log.count("process has finished cleanly") == 4
