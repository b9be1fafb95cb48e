"""Replays simulated robots in real time to an identifier node that has an empty config.

scripts/isolated scripts/with-ros python -m benchmarks.full_size.live
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Vector3, WrenchStamped
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from benchmarks.interfaces.measuring import cpu_seconds
from reno_interfaces.msg import Contacts, Mode, SwitchedModel
from reno_ros import identify
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.physics.urdf import Run, Scenario, UrdfSimulation, own_urdf
from reno_ros.switched.scoring import mean_recall

SECONDS, SEED = 60, 7100


def messages(run: Run, rate: float) -> list[list[bytes]]:
    """Return each row's joint state, and any IMU. Row k is stamped k + 1 periods."""
    recording, rows = run.recording, []
    names = [name.split("/")[2] for name in recording.channels.input if name.endswith("effort")]
    for row, (state, inputs) in enumerate(zip(recording.states, recording.inputs, strict=True)):
        positions, velocities = np.split(state, 2)
        own = [
            JointState(
                name=names, position=positions, velocity=velocities, effort=inputs[: len(names)]
            )
        ]
        if len(inputs) > len(names):
            spin, force = (Vector3(x=x, y=y, z=z) for x, y, z in inputs[-6:].reshape(2, 3).tolist())
            own.append(Imu(angular_velocity=spin, linear_acceleration=force))
        for each in own:
            each.header.stamp.sec, each.header.stamp.nanosec = divmod(
                round((row + 1) * 1e9 / rate), 10**9
            )
        rows.append([serialize_message(each) for each in own])
    return rows


def replay(launcher: NodeLauncher, robot: str, scenario: Scenario) -> None:
    urdf, node, rate = own_urdf(robot), launcher.node, scenario.rate
    run = UrdfSimulation(urdf, (), scenario, SEED).record(SECONDS)
    rows, offline = messages(run, rate), identify(run.recording, urdf=urdf).predict(run.recording)
    topics = {"mode": Mode, "contacts": Contacts} | {
        f"{tip}/wrench": WrenchStamped for tip in run.tips
    }
    heard: dict[str, list[bytes]] = {topic: [] for topic in (*topics, "model")}
    for topic, kind in topics.items():
        node.create_subscription(kind, f"identifier/{topic}", heard[topic].append, 2000, raw=True)
    node.create_subscription(
        SwitchedModel, "identifier/model", lambda raw: heard.update(model=[raw]), LATCHED, raw=True
    )
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
    kinds = ((JointState, "joint_states"), (Imu, "imu"))[: len(rows[0])]
    publishers = [node.create_publisher(kind, topic, 1000) for kind, topic in kinds]
    launcher.start("identifier")
    launcher.until(publishers[0].get_subscription_count, "the identifier")
    launcher.spin(1.0)

    def send() -> None:
        start = time.monotonic()
        for row, own in enumerate(rows):
            time.sleep(max(start + row / rate - time.monotonic(), 0))
            for publisher, message in zip(publishers, own, strict=True):
                publisher.publish(message)

    pid = launcher.processes["identifier"].pid
    spent = -cpu_seconds(pid)
    with ThreadPoolExecutor(1) as pool:
        launcher.until(pool.submit(send).done, "the replay", 2 * SECONDS)
    launcher.spin(1.0)
    spent += cpu_seconds(pid)

    answers = [deserialize_message(each, Mode) for each in heard["mode"]]
    contacts = np.zeros(len(rows), int)
    for each in answers:
        contacts[round((each.header.stamp.sec + 1e-9 * each.header.stamp.nanosec) * rate) - 1] = (
            each.contact
        )
    third = np.flatnonzero(np.diff(run.contacts[:, 0]) < 0)[2]
    live, best = (
        min(
            mean_recall(truth[third:], own[third:] >> tip & 1)
            for tip, truth in enumerate(run.contacts.T)
        )
        for own in (contacts, offline.contacts)
    )
    surfaces = len(deserialize_message(heard["model"][0], SwitchedModel).surfaces)
    cells = (
        f"{robot}, {rate:.0f} Hz",
        f"{len(answers)} of {len(rows)}",
        len(heard["contacts"]),
        min(len(heard[f"{tip}/wrench"]) for tip in run.tips),
        sum(each.valid for each in answers),
        sum(each.status == Mode.STALE for each in answers),
        f"{live:.3f}",
        f"{best:.3f}",
        surfaces,
        f"{1e3 * spent / len(rows):.2f}",
    )
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    print(
        "| Robot | Answered | Contacts | Wrenches a tip | Valid | Stale "
        "| Score after three touches | Offline | Surfaces | CPU a sample, ms |"
    )
    print("|---" * 10 + "|")
    for robot, scenario in (
        ("arm", Scenario(surfaces="table_and_wall")),
        ("quadruped", Scenario(rate=1000.0, effort="torque")),
    ):
        with tempfile.TemporaryDirectory() as name:
            config = Path(name) / "empty.yaml"
            config.write_text("/**: {ros__parameters: {use_sim_time: false}}")
            with NodeLauncher(Path(name), config) as launcher:
                replay(launcher, robot, scenario)


if __name__ == "__main__":
    main()
