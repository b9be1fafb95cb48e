import shutil

import pytest
from ros_graph import NodeProcess
from sensor_msgs.msg import JointState

from reno_ros.signals.messages import stamp_of

pytest.importorskip("launch_ros", reason="launch_ros is missing: source a ROS 2 installation")


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is missing")
def test_with_no_port_a_simulated_robot_is_behind_the_bridge(graph):
    words = ["ros2", "launch", "--noninteractive", "reno_ros", "hil.launch.py", "namespace:=rig"]
    started = NodeProcess(words, "launch", graph.folder / "launch.log")
    graph.processes.append(started)
    states = graph.collect(JointState, "/rig/joint_states", 1)
    graph.diagnostics("/rig/controller", "idle: it has not been enabled")
    graph.diagnostics("/rig/identifier")
    assert int(graph.diagnostics("/rig/serial_bridge", "connected")[1]["states"]) > 0
    assert states[-1].name == ["knuckle", "tip"]
    assert 0 <= graph.node.get_clock().now().nanoseconds * 1e-9 - stamp_of(states[-1]) < 60
    assert started.stop() == 0
    assert started.log.count("process has finished cleanly") == 4
