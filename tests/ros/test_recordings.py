"""The main job on outside recordings, replayed over DDS."""

import time
from dataclasses import replace

import pytest
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from replay import Replay
from rosbags.highlevel import AnyReader

from benchmarks.contact.datasets import go1_leg
from benchmarks.contact.scores import as_one_stream, truth_of
from reno_ros import SwitchedModel, read_log
from reno_ros.signals.channels import Channels
from reno_ros.switched.scoring import balanced_accuracy

STATE = ["/joint_states/*/position", "/joint_states/*/velocity"]
INPUT = ["/joint_states/*/effort"]


def live_accuracy(graph, recording, labels, rate, unscored):
    graph.start("identifier", state=STATE, input=INPUT)
    contacts = [answer.contact for answer in Replay(graph).play(recording, rate)]
    first = int(unscored * len(recording))
    accuracy = balanced_accuracy(labels[first:], contacts[first:])
    print(f"balanced accuracy {accuracy:.3f}")
    return accuracy


def test_cartpole_at_500_hz_with_shuffled_joints(graph, recordings):
    path = recordings / "simulated" / "cartpole.csv"
    labels = read_log(path, "contact").states[:, 0]
    assert live_accuracy(graph, read_log(path, STATE, INPUT), labels, 500, 0.5) >= 0.95


def test_franka_touches(graph, recordings):
    path = recordings / "franka_touch" / "a4.csv"
    position, velocity, effort = (
        tuple(f"/joint_states/joint{i}/{field}" for i in range(7))
        for field in ("position", "velocity", "effort")
    )
    recording = read_log(path, "q[0-6],dq[0-6]", "tau_J[0-6]")
    recording = replace(recording, channels=Channels(position + velocity, effort))
    assert live_accuracy(graph, recording, read_log(path, "label").states[:, 0], 200, 0.6) >= 0.85


@pytest.mark.parametrize("leg", ["FR", "RL"])
def test_a_trotting_leg_from_its_positions_alone(graph, recordings, leg):
    dataset = go1_leg(recordings / "go1_trot" / "trot.csv", leg)
    graph.start("identifier", state=STATE[:1])
    answers, truth = Replay(graph).play(as_one_stream(dataset), 400), truth_of(dataset)
    assert balanced_accuracy(truth, [answer.contact for answer in answers[-len(truth) :]]) >= 0.85


def test_the_turtlebot_bag_gives_a_model(graph, recordings):
    state, commands = (
        [f"{t}/twist/linear/x", f"{t}/twist/angular/z"] for t in ("/odom/twist", "/cmd_vel")
    )
    graph.start("identifier", state=state, input=commands)
    types, speed = {"/odom": Odometry, "/cmd_vel": TwistStamped}, 8
    publishers = {topic: graph.publisher(kind, topic) for topic, kind in types.items()}
    replay, start = Replay(graph, joints=False), time.monotonic()
    with AnyReader([next((recordings / "bag_turtlebot3").glob("rosbag2*"))]) as bag:
        for source, received, raw in bag.messages([c for c in bag.connections if c.topic in types]):
            graph.spin(start + (received - bag.start_time) * 1e-9 / speed - time.monotonic())
            publishers[source.topic].publish(bytes(raw))

    def settled():
        return replay.models and replay.models[-1].samples > 800 and replay.models[-1]

    model = SwitchedModel.from_json(graph.until(settled, "a model of most of the bag").json)
    assert len(model.contact_states) == 1
    assert model.dt == pytest.approx(0.05, rel=0.1)
    assert len(replay.answers) > 1200
