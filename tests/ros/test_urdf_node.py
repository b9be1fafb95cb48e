"""The identifier with an empty config, on the simulated arm and quadruped."""

import json
import subprocess
import sys

import numpy as np
from geometry_msgs.msg import WrenchStamped
from robots import ARM, run_of
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from reno_interfaces.msg import Contacts, Mode, SwitchedModel
from reno_interfaces.srv import ModelFile
from reno_ros import identify
from reno_ros.nodes.model_client import ModelClient
from reno_ros.nodes.subscriptions import LATCHED


def stamp(message):
    return message.header.stamp.sec, message.header.stamp.nanosec


def agreement(answers, truths):
    truth = {stamp(each): each.contact for each in truths}
    return [
        each.contact == truth[stamp(each)]
        for each in answers
        if each.valid and stamp(each) in truth
    ]


def watch(*words):
    command = [sys.executable, "-m", "reno_ros", "watch", *words]
    return subprocess.run(command, capture_output=True, text=True)


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def test_an_arm_needs_no_config_and_resumes_in_a_namespace(graph, tmp_path):
    identifier = graph.start("identifier", "/cell", model_folder=str(tmp_path))
    graph.diagnostics("/cell/identifier", "no robot_description has come")
    assert "no robot_description has come" in watch("identifier").stdout
    graph.start("sim_robot", "/cell", plant="arm")
    models = graph.collect(SwitchedModel, "/cell/identifier/model", LATCHED)
    graph.until(lambda: models and models[-1].surfaces, "a surface")
    client = ModelClient(graph.node, "/cell/identifier")
    contacts = graph.collect(Contacts, "/cell/identifier/contacts")
    wrenches = graph.collect(WrenchStamped, "/cell/identifier/tool0/wrench")
    pictures = graph.collect(MarkerArray, "/cell/identifier/markers")

    def pressing():
        return [each for each in contacts[-50:] if each.valid and each.tips[0].surface_mode == 2]

    pressed = graph.until(lambda: len(pressing()) == 50 and pressing(), "a touch of it")[-1]
    graph.spin(0.3)
    (tip,), (wrench,) = pressed.tips, [each for each in wrenches if stamp(each) == stamp(pressed)]
    assert (pressed.header.frame_id, wrench.header.frame_id, tip.link) == (
        "base_link",
        "tool0",
        "tool0",
    )
    force = wrench.wrench.force
    assert tip.contact == 1 and tip.force @ models[-1].surfaces[0].normal > 5
    # The tool points at the table, so in its own frame it is pushed back.
    assert np.isclose(np.linalg.norm([force.x, force.y, force.z]), np.linalg.norm(tip.force))
    assert force.z < -3
    same = [each for each in models if each.revision == models[-1].revision] + models[-3:]
    assert len({bytes(each.modes[0].b) for each in same}) > 1
    assert client.now().model.tips == ("tool0",)
    client.close()

    drawn = [{marker.ns: marker for marker in picture.markers} for picture in pictures]
    drawn = [each for each in drawn if {"forces", "surfaces"} <= set(each)][-1]
    disc, normal = drawn["surfaces"].pose, models[-1].surfaces[0].normal
    axis = Rotation.from_quat([*xyz(disc.orientation), disc.orientation.w]).apply([0, 0, 1])
    assert axis @ normal > 0.999 and xyz(drawn["forces"].points[1]) @ normal > 0
    assert abs((xyz(drawn["contacts"].pose.position) - xyz(disc.position)) @ normal) < 0.02
    (view,) = json.loads(watch("--json").stdout)["identifiers"]
    assert view["node"] == "/cell/identifier" and view["surfaces"] and view["rate"] > 100
    assert [state["contact"] for state in view["contact_states"]] == [0, 1]

    assert graph.call(ModelFile, "/cell/identifier/save").success
    identifier.stop()
    graph.start("identifier", "/cell", model_folder=str(tmp_path), resume=True, frozen=True)
    contacts.clear()
    graph.until(lambda: len(pressing()) == 50, "a touch of the stored surface")


def test_one_node_serves_four_feet_with_the_imu(graph):
    graph.start("sim_robot", plant="quadruped")
    graph.start("identifier", priority=1)  # On a busy machine, all its answers would be stale.
    models = graph.collect(SwitchedModel, "/identifier/model", LATCHED)
    graph.until(lambda: models and models[-1].revision > 8, "a calibrated model")
    answers = graph.collect(Mode, "/identifier/mode")
    truths = graph.collect(Mode, "/sim_robot/true_mode")
    graph.until(lambda: len(answers) > 1500 and len({a.contact for a in answers}) > 3, "a trot")
    assert np.mean(agreement(answers, truths)) > 0.9
    assert len(models[-1].tips) == 4 and "/imu/angular_velocity/x" in models[-1].input_names


def test_a_description_that_does_not_fit_is_named(graph):
    graph.start("identifier")
    descriptions = graph.publisher(String, "/robot_description", LATCHED)
    descriptions.publish(String(data='<robot xmlns:xacro="x/xacro"><xacro:arm/></robot>'))
    graph.diagnostics("/identifier", "is a xacro file")
    descriptions.publish(String(data=ARM))
    states = graph.publisher(JointState, "/joint_states")
    graph.node.create_timer(0.1, lambda: states.publish(JointState(name=["knee"], position=[0.0])))
    graph.diagnostics("/identifier", "it lacks knee")


def test_a_bag_brings_its_own_description(tmp_path):
    from rclpy.serialization import serialize_message
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_typestore

    recording, store = run_of().recording[:4000], get_typestore(Stores.ROS2_JAZZY)
    names = [name.split("/")[2] for name in recording.channels.input]
    with Writer(tmp_path / "bag", version=8) as writer:
        topics = {
            "/robot_description": "std_msgs/msg/String",
            "/joint_states": "sensor_msgs/msg/JointState",
        }
        description, states = (
            writer.add_connection(*topic, typestore=store) for topic in topics.items()
        )
        writer.write(description, 1, serialize_message(String(data=ARM)))
        for row, (state, effort) in enumerate(zip(recording.states, recording.inputs, strict=True)):
            # ros2_control sends NaN for an interface that the hardware lacks.
            message = JointState(
                name=names, position=state[:6], velocity=[np.nan] * 6, effort=effort
            )
            moment = 10**9 + 2_000_000 * row
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(moment, 10**9)
            writer.write(states, moment, serialize_message(message))
    model = identify(tmp_path / "bag")
    assert model.tips == ("tool0",) and len(model.surfaces) == 1 and len(model.channels.state) == 6
