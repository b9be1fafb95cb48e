import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from reno_interfaces.msg import Mode
from reno_ros.physics.urdf import UrdfSimulation, own_urdf

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def by_stamp(messages):
    return {Time.from_msg(message.header.stamp).nanoseconds: message for message in messages}


def test_a_quadruped_gives_its_description_its_imu_and_a_bit_for_each_foot(graph, tmp_path):
    urdf, tips = own_urdf("quadruped"), ["FR_foot", "RR_foot", "FL_foot", "RL_foot"]
    (tmp_path / "dog.urdf").write_text(urdf)
    graph.start("sim_robot", urdf=str(tmp_path / "dog.urdf"), tips=tips)
    descriptions = graph.collect(String, "/robot_description", LATCHED)
    topics = {"/joint_states": JointState, "/imu": Imu, "/sim_robot/true_mode": Mode}
    heard = [graph.collect(kind, topic) for topic, kind in topics.items()]
    graph.until(lambda: descriptions and min(map(len, heard)) > 1200, "a trot")
    assert descriptions[0].data == urdf
    states, imus, truths = map(by_stamp, heard)
    stamps = sorted(states.keys() & imus.keys() & truths.keys())
    assert len(stamps) > 600 and np.median(np.diff(stamps)) == 2_000_000
    assert np.mean([imus[t].linear_acceleration.z for t in stamps]) == pytest.approx(9.81, abs=0.5)
    assert imus[stamps[0]].header.frame_id == "base_link"

    # The same seed gives the same run offline, where the tips keep the order that was given.
    run = UrdfSimulation(urdf, tips).record(8)
    rows = {tuple(state): row for row, state in enumerate(run.recording.states.tolist())}
    found = [rows.get((*states[t].position, *states[t].velocity)) for t in stamps]
    pairs = [(truths[t].contact, row) for t, row in zip(stamps, found, strict=True) if row]
    assert {0b1001, 0b0110} <= {contact for contact, _ in pairs}
    assert all(contact == run.contacts[row] @ [2, 8, 1, 4] for contact, row in pairs)


def test_an_arm_holds_its_pose_until_it_is_commanded(graph):
    graph.start("sim_robot", plant="arm", drive="topics")
    states = graph.collect(JointState, "/joint_states")
    commands = graph.publisher(JointState, "/joint_commands", 1)
    graph.until(lambda: len(states) > 200, "states")
    held = states[-1]
    assert np.abs(np.subtract(held.position, states[0].position)).max() < 0.03
    command = JointState(name=held.name, effort=[20.0, *held.effort[1:]])

    def has_turned():
        commands.publish(command)
        return states[-1].position[0] > held.position[0] + 0.2

    graph.until(has_turned, "the first joint to turn")
    assert states[-1].effort[0] == 20.0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"plant": "arm", "drive": "serial"}, "has no serial port"),
        ({"urdf": "absent.urdf"}, "urdf must be the path of a URDF file"),
        ({"pickup": 1.0}, "pickup needs the plant arm or quadruped"),
    ],
)
def test_what_is_not_supported_is_refused(graph, parameters, message):
    node = graph.start("sim_robot", wait_for=None, **parameters)
    graph.until(lambda: message in node.log, "the refusal")
