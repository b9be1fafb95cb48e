import json
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, WrenchStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from replay import Replay, joint_states, stamp_at
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from systems import cart, gently_then_hard, spring

from reno_interfaces.msg import Mode
from reno_interfaces.srv import ModelFile, NameContact
from reno_ros import Recording, SwitchedModel, identify
from reno_ros.nodes.model_client import ModelClient
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.switched.model.tracker import ModeStatus
from reno_ros.switched.scoring import balanced_accuracy

JOINTS = {
    "state": ["joint_states/*/position", "joint_states/*/velocity"],
    "input": ["joint_states/*/effort"],
}
# A busy test machine may be slow, which must not count as a wrong answer.
PATIENT = {**JOINTS, "max_age": 60.0}


@pytest.fixture
def stored(tmp_path, cart_model):
    cart_model.save(tmp_path / "model.json")
    return {"model_folder": str(tmp_path), "model": "model.json"}


def test_the_statuses_are_the_messages():
    assert all(getattr(Mode, status.name) == status for status in ModeStatus)


def test_each_answer_has_the_state_that_a_rollout_starts_from(graph, tmp_path):
    model, log = identify(spring("second mass")), spring("second mass", 1, 330)
    model.save(tmp_path / "model.json")
    graph.start("identifier", model=str(tmp_path / "model.json"), frozen=True, **PATIENT)
    client = ModelClient(graph.node, max_age=60.0)
    answers = Replay(graph).play(log[:301], rate=2000)
    assert model.memory_names and len(answers[-1].state) == len(model.state_names)
    graph.until(lambda: list(client.now().state) == list(answers[-1].state), "the client's state")
    live = client.now()
    ends = live.model.rollout(live.state, log.inputs[300:320]).states[-1, :2]
    assert live.valid and ends == pytest.approx(model.predict(log, 20).states[320])


def test_learns_live_under_a_namespace_and_serves_its_model(graph, tmp_path):
    graph.start("identifier", "/arm", model_folder=str(tmp_path), **PATIENT)
    replay, (recording, contacts) = Replay(graph, "/arm"), cart(2400)
    assert not replay.play(recording[:1200], rate=2000)[0].valid
    graph.until(lambda: replay.models and len(replay.models[-1].modes) > 1, "two modes")
    answers = replay.play(recording[1200:], rate=2000)
    assert [a.header.stamp for a in answers] == [stamp_at(t) for t in recording.times[1200:]]
    assert balanced_accuracy(contacts[1200:], [answer.contact for answer in answers]) > 0.97

    assert graph.call(SetBool, "/arm/identifier/freeze", data=True).success
    assert graph.call(NameContact, "/arm/identifier/name_contact", name="wall", contact=1).success
    saved = SwitchedModel.load(graph.call(ModelFile, "/arm/identifier/save").message)
    late = Replay(graph, "/arm")
    message = graph.until(lambda: late.models, "the latched model")[-1]
    assert (message.revision, message.verdict, message.frozen) == (saved.revision, "yes", True)
    assert tuple(message.state_names) == recording.channels.state
    for mode, own in zip(message.modes, saved.modes, strict=True):
        assert (list(mode.a), list(mode.b), mode.dt) == (
            own.A.ravel().tolist(),
            own.B.ravel().tolist(),
            own.dt,
        )
    assert "wall" in [mode.contact_name for mode in message.modes]

    assert graph.call(Trigger, "/arm/identifier/reset").success
    graph.until(lambda: not late.models[-1].modes, "an empty model")
    assert graph.call(ModelFile, "/arm/identifier/load").success
    graph.until(lambda: late.models[-1].modes, "the loaded model")
    assert np.all(np.diff([model.revision for model in late.models]) >= 0)
    assert json.loads(late.models[-1].json)["contact_names"] == {"1": "wall"}


def test_the_live_tree_repairs_a_model_that_new_samples_broke(graph, stored, cart_model):
    graph.start("identifier", tolerance=[1e-4, 4e-3], **stored, **PATIENT)
    replay, (gentle, hard) = Replay(graph), gently_then_hard()
    replay.play(gentle, 2000)
    graph.until(
        lambda: graph.diagnostics("/identifier")[1].get("steps in the window") == "1499",
        "the worker",
    )
    assert list(replay.models[-1].modes[0].b) == cart_model.modes[0].B.ravel().tolist()
    assert Mode.UNEXPLAINED in [answer.status for answer in replay.play(hard, 2000)]
    graph.until(lambda: replay.models[-1].modes[0].b[1] != cart_model.modes[0].B[1, 0], "a repair")
    values = graph.diagnostics("/identifier")[1]
    assert min(int(values[f"tree {count}"]) for count in ("nodes", "centres", "repairs")) > 0
    assert (values["proposals"], replay.models[-1].verdict) == ("0", "yes")


def test_a_stored_model_answers_as_it_does_offline(graph, stored, cart_model):
    graph.start("identifier", frozen=True, max_age=60.0, **stored)
    recording = cart(400, seed=6).recording
    best_effort = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
    answers, offline = (
        Replay(graph, qos=best_effort).play(recording, 500),
        cart_model.predict(recording),
    )
    assert [answer.mode for answer in answers[1:]] == offline.modes[1:].tolist()
    assert [answer.valid for answer in answers] == offline.valid.tolist()


def test_samples_that_waited_too_long_are_stale(graph, stored):
    node = graph.start("identifier", frozen=True, max_age=1.0, **stored)
    replay, recording = Replay(graph), cart(60, seed=6).recording
    assert replay.play(recording[:30], 100)[-1].valid
    node.process.send_signal(signal.SIGSTOP)
    replay.send(recording[30:], 1000)
    time.sleep(1.2)
    node.process.send_signal(signal.SIGCONT)
    graph.until(lambda: len(replay.answers) == 60, "the late answers")
    assert {(answer.valid, answer.status) for answer in replay.answers[30:]} == {
        (False, Mode.STALE)
    }


def test_stamps_age_by_simulated_time(graph, stored):
    graph.start("identifier", frozen=True, use_sim_time=True, max_age=2.0, **stored)
    clock, replay = graph.publisher(Clock, "/clock", 10), Replay(graph)
    recording = cart(40, seed=6).recording
    for rows, now, is_valid in ((slice(20), 0.1, True), (slice(20, 40), 5.0, False)):
        clock.publish(Clock(clock=stamp_at(now)))
        graph.spin(0.5)
        assert replay.play(recording[rows], 200)[-1].valid == is_valid


def test_reads_fields_of_every_common_type(graph):
    topics = {"odom": Odometry, "imu": Imu, "wrench": WrenchStamped, "array": Float64MultiArray}
    topics |= {"twist": Twist, "stamped": TwistStamped}
    state = [
        "/odom/twist/twist/linear/x",
        "/imu/angular_velocity/z",
        "/wrench/wrench/force/z",
        "/array/data[1]",
    ]
    graph.start(
        "identifier", state=state, input=["/twist/linear/x", "/stamped/twist/angular/z"], modes=1
    )
    publishers = {name: graph.publisher(kind, name) for name, kind in topics.items()}
    replay = Replay(graph, joints=False)
    for values in np.random.default_rng(0).normal([1, 2, 3, 4, 5, 6], 0.1, (150, 6)).tolist():
        odom, imu, wrench, array, twist, stamped = (kind() for kind in topics.values())
        odom.twist.twist.linear.x, imu.angular_velocity.z, wrench.wrench.force.z = values[:3]
        array.data, twist.linear.x, stamped.twist.angular.z = [0.0, values[3]], *values[4:]
        for publisher, message in zip(
            publishers.values(), (odom, imu, wrench, array, twist, stamped), strict=True
        ):
            publisher.publish(message)
        graph.spin(0.02)
    model = SwitchedModel.from_json(graph.until(lambda: replay.models, "a model")[-1].json)
    np.testing.assert_allclose(model.scale.mean, [1, 2, 3, 4, 5, 6], atol=0.08)


def test_diagnostics_name_what_is_missing_and_bad_messages_do_no_harm(graph):
    graph.start("identifier", **JOINTS)
    graph.diagnostics("/identifier", "no topic holds joint_states/*/position")
    publisher, answers = (
        graph.publisher(JointState, "/joint_states"),
        graph.collect(Mode, "/identifier/mode"),
    )
    publisher.publish(JointState(name=["a"], position=[0.0], velocity=[0.0]))
    graph.diagnostics("/identifier", "unknown channel 'joint_states/*/effort'")
    for position in ([0.0], [float("nan")], [], [1.0, 2.0]):
        publisher.publish(JointState(name=["a"], position=position, velocity=[0.0], effort=[0.0]))
    graph.until(lambda: len(answers) >= 4, "an answer to each")
    assert [answer.status for answer in answers[-3:]] == [Mode.BAD_SAMPLE] * 3


def test_bad_requests_name_their_cause(graph, tmp_path, stored):
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "junk.json").write_text("{")
    (folder / "link.json").symlink_to(tmp_path / "model.json")
    (folder / "cart.json").write_bytes((tmp_path / "model.json").read_bytes())
    graph.start("identifier", state=["/odom/*"], model_folder=str(folder))
    for service, path, cause in [
        ("save", "", "no model yet"),
        ("save", "../out.json", "not inside"),
        ("load", str(tmp_path / "model.json"), "not inside"),
        ("load", "link.json", "not inside"),
        ("load", "junk.json", "not a JSON model"),
        ("load", "absent.json", "cannot read"),
        ("load", "cart.json", "does not match state and input"),
    ]:
        response = graph.call(ModelFile, f"/identifier/{service}", path=path)
        assert not response.success and cause in response.message


def test_a_bad_parameter_is_named_and_can_be_corrected(graph):
    node = graph.start("identifier", wait_for="unconfigured", modes=99, windw=5, **JOINTS)
    graph.diagnostics("/identifier", "modes must be 0 to 16, not 99")
    assert "unknown parameter 'windw'" in node.log
    described = graph.call(DescribeParameters, "/identifier/describe_parameters", names=["modes"])
    assert "0 chooses" in described.descriptors[0].description
    for value, accepted in (("two", False), (2, True)):
        parameters = [Parameter("modes", value=value).to_parameter_msg()]
        response = graph.call(SetParameters, "/identifier/set_parameters", parameters=parameters)
        assert response.results[0].successful == accepted
    graph.until(lambda: graph.state("/identifier") == "active", "the node to start")


def test_a_lifecycle_manager_can_drive_it_and_sigterm_ends_it(graph, stored):
    def change(transition):
        return graph.call(
            ChangeState, "/identifier/change_state", transition=Transition(id=transition)
        ).success

    node = graph.start("identifier", wait_for="unconfigured", autostart=False, **stored)
    assert not change(Transition.TRANSITION_ACTIVATE)
    assert change(Transition.TRANSITION_CONFIGURE) and change(Transition.TRANSITION_ACTIVATE)
    replay, recording = Replay(graph), cart(20).recording
    replay.play(recording[:10], 200)
    assert change(Transition.TRANSITION_DEACTIVATE)
    replay.send(recording[10:], 200)
    graph.spin(0.3)
    assert len(replay.answers) == 10
    assert change(Transition.TRANSITION_CLEANUP) and change(Transition.TRANSITION_CONFIGURE)
    assert node.stop(signal.SIGTERM) == 0


def test_a_second_publisher_of_zeros_is_named(graph, stored):
    node = graph.start("identifier", frozen=True, max_age=60.0, **stored)
    replay, zeros = Replay(graph), graph.publisher(JointState, "/joint_states")
    recording = cart(400, seed=6).recording
    for first in range(0, 400, 20):
        replay.send(recording[first : first + 20], 200)
        graph.spin(0.02)
        zeros.publish(JointState(name=["cart"], position=[0.0], velocity=[0.0], effort=[0.0]))
        graph.spin(0.02)
    graph.until(lambda: len(replay.answers) == 420, "every answer")
    assert sum(answer.status == Mode.BAD_SAMPLE for answer in replay.answers) == 20
    graph.until(lambda: "/joint_states has 2 publishers: tester, tester" in node.log, "a warning")
    assert node.log.count("has no stamps, so receive times are used") == 1


def test_after_kill_9_it_resumes_from_its_last_save(graph, tmp_path, stored, cart_model):
    node = graph.start("identifier", **stored)
    graph.call(NameContact, "/identifier/name_contact", name="wall", contact=1)
    graph.call(ModelFile, "/identifier/save")
    saves = graph.node.create_client(ModelFile, "/identifier/save")
    for _ in range(10):
        saves.call_async(ModelFile.Request())
    time.sleep(0.01)
    graph.processes.remove(node)
    node.stop(signal.SIGKILL)
    graph.start("identifier", "/again", resume=True, model_folder=str(tmp_path))
    replay = Replay(graph, "/again", joints=False)
    resumed = SwitchedModel.from_json(graph.until(lambda: replay.models, "the model")[-1].json)
    assert resumed.contact_names == {1: "wall"}
    np.testing.assert_array_equal(resumed.matrices, cart_model.matrices)


def test_a_message_that_cannot_be_decoded_is_skipped(graph, stored):
    graph.start("identifier", frozen=True, max_age=60.0, **stored)
    replay, recording = Replay(graph), cart(40, seed=6).recording
    replay.play(recording[:20], 500)
    whole = serialize_message(next(joint_states(recording)))
    other_version = graph.publisher(JointState, "/joint_states")
    other_version.publish(whole[:28])
    assert replay.play(recording[20:], 500)[-1].valid and len(replay.answers) == 40


def test_a_latched_input_that_was_sent_before_the_node_began_is_heard(graph):
    setpoint = graph.node.create_publisher(Float64MultiArray, "/setpoint", LATCHED)
    setpoint.publish(Float64MultiArray(data=[0.5]))
    graph.start("identifier", state=JOINTS["state"], input=["/setpoint/data[0]"])
    replay = Replay(graph)
    assert replay.play(cart(50).recording, 100)[-1].status == Mode.NO_MODEL
    # It also outlasts a change of the channels.
    names = [f"/joint_states/{joint}/position" for joint in ("cart", "pole")]
    times = 1 + np.arange(50) / 100
    two_joints = Recording.from_arrays(times, np.c_[times, -times], state_names=names)
    replay.play(two_joints, 100)
    assert replay.answers[-1].status == Mode.NO_MODEL


def test_a_topic_teaches_the_contact_states_and_may_then_fall_silent(graph):
    graph.start("identifier", labels="wrench/wrench/force/z>5", **PATIENT)
    replay, (recording, contacts) = Replay(graph), cart(2400)
    forces = graph.publisher(WrenchStamped, "/wrench")
    for first in range(0, 900, 30):
        for seconds, contact in zip(
            recording.times[first:], contacts[first : first + 30], strict=False
        ):
            message = WrenchStamped()
            # The wall is state 0 here, which its rarity would never make it.
            message.header.stamp, message.wrench.force.z = (
                stamp_at(seconds),
                9.0 * (1 - int(contact)),
            )
            forces.publish(message)
        replay.play(recording[first : first + 30], rate=1000)
    graph.until(lambda: replay.models and replay.models[-1].contact_evidence == 1, "a taught model")
    answers = replay.play(recording[900:], rate=2000)
    assert np.mean([answer.contact for answer in answers] == 1 - contacts[900:]) > 0.95


def test_the_model_and_the_diagnostics_say_when_no_contact_was_found(graph):
    graph.start("identifier", **PATIENT)
    replay, log = Replay(graph), cart(1200, walls=()).recording
    reports = graph.collect(DiagnosticArray, "/diagnostics")
    replay.play(replace(log, inputs=np.roll(log.inputs, -2, axis=0)), rate=2000)
    model = graph.until(
        lambda: replay.models and replay.models[-1].samples > 800 and replay.models[-1], "a model"
    )
    assert "No contact was found" in model.contact_doubt and "labels" in model.contact_doubt
    assert model.input_delay == pytest.approx(0.01)
    assert len(model.modes[0].a) ** 0.5 == len(model.state_names) == len(model.tolerance) == 4
    graph.until(
        lambda: any("No contact was found" in s.message for r in reports for s in r.status),
        "the diagnostics to say so",
    )
