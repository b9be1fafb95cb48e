"""Features through ROS, beside a plain rclpy node that does no work."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState

from benchmarks.interfaces import library
from benchmarks.interfaces.arm import INPUT, RATE, STATE, arm
from benchmarks.interfaces.measuring import Row, cpu_seconds, megabytes, side_by_side
from reno_interfaces.msg import Mode, SurrogateRequest
from reno_interfaces.srv import Evaluate
from reno_ros import Recording
from reno_ros.demo.finger_rig import shipped_config
from reno_ros.nodes.fields import field_message
from reno_ros.nodes.launcher import NodeLauncher

# The two nodes take turns, so that a change in the machine's speed hits both.
TURNS, TURN_SECONDS = 8, 2.5
ROUND_TRIPS = 400
IDLE_SECONDS = 10


def joint_states(run: Recording, start: int = 0) -> Iterator[JointState]:
    """Yield one message, changed for each row. `start` is added to the stamps, in nanoseconds."""
    joints = run.inputs.shape[1]
    message = JointState(name=[f"j{i}" for i in range(joints)])
    for seconds, state, effort in zip(run.times, run.states, run.inputs, strict=True):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(start + round(seconds * 1e9), 10**9)
        message.position, message.velocity = state[:joints].tolist(), state[joints:].tolist()
        message.effort = effort.tolist()
        yield message


def streaming(launcher: NodeLauncher, rate: int, notes: list[str]) -> Row:
    """Measure the CPU time for each message, while the identifier learns."""
    node, turn = launcher.node, round(TURN_SECONDS * rate)
    messages = [serialize_message(each) for each in joint_states(arm(TURNS * turn))]
    sides = {
        "identifier": ("joint_states", Mode, "identifier/mode"),
        "floor": ("floor/joint_states", JointState, "floor/states"),
    }
    heard: dict[str, list[bytes]] = {name: [] for name in sides}
    spent = dict.fromkeys(sides, 0.0)
    publishers = {name: node.create_publisher(JointState, sides[name][0], 1000) for name in sides}
    listeners = [
        node.create_subscription(kind, topic, heard[name].append, turn, raw=True)
        for name, (_, kind, topic) in sides.items()
    ]
    launcher.until(lambda: all(p.get_subscription_count() for p in publishers.values()), "both")
    launcher.spin(2.0)
    for first in range(0, len(messages), turn):
        for name, publisher in publishers.items():
            pid, start = launcher.processes[name].pid, time.monotonic()
            spent[name] -= cpu_seconds(pid)
            for row, message in enumerate(messages[first : first + turn]):
                time.sleep(max(start + row / rate - time.monotonic(), 0))
                publisher.publish(message)
            time.sleep(0.05)
            spent[name] += cpu_seconds(pid)
            launcher.spin(0.4)
    answers = [deserialize_message(each, Mode) for each in heard["identifier"]]
    notes.append(
        f"At {rate} Hz the identifier answered {len(answers)} of {len(messages)} messages, "
        f"{sum(each.status == Mode.STALE for each in answers)} of them as stale, "
        f"over {answers[-1].revision - answers[0].revision} revisions, "
        f"in {len({each.mode for each in answers[-turn:]})} modes."
    )
    for each in publishers.values():
        node.destroy_publisher(each)
    for each in listeners:
        node.destroy_subscription(each)
    ours, floor = (spent[name] / len(messages) for name in sides)
    peak = megabytes(launcher.processes["identifier"].pid)
    return Row("`identifier`, CPU a message", f"{rate:,} Hz × 21", ours, "a relay", floor, peak)


def serving(launcher: NodeLauncher, model: str, samples: int) -> Row:
    """Measure the median round trip."""
    inputs = library.batch(model, samples)
    bare = library.bare(model, inputs)
    growth = bare()[0].size // inputs.size
    request = SurrogateRequest(model=model, input=field_message(inputs), id=growth)
    times: dict[str, list[float]] = {"surrogate": [], "floor": []}
    for _ in range(ROUND_TRIPS):
        for name, own in times.items():
            start = time.perf_counter()
            answer = launcher.call(Evaluate, f"{name}/evaluate", request=request).answer
            own.append(time.perf_counter() - start)
            assert len(answer.output.data) == growth * inputs.size, answer.reasons
    ours, echo = (float(np.median(own)) for own in times.values())
    peak, floor = megabytes(launcher.processes["surrogate"].pid), echo + side_by_side(bare)[0]
    return Row("`surrogate`", f"{samples} × {model}", ours, "an echo + onnxruntime", floor, peak)


def measure(folder: Path, notes: list[str]) -> Iterator[Row]:
    with NodeLauncher(folder, shipped_config()) as launcher:
        floor = [sys.executable, "-m", "benchmarks.interfaces.floor_node"]
        launcher.processes["floor"] = subprocess.Popen(floor)
        launcher.start("identifier", state=STATE.split(","), input=[INPUT], window=10_000)
        launcher.start("surrogate", models=["burgers", "pad"])
        launcher.spin(15.0)
        for model in "burgers", "pad":
            yield from (serving(launcher, model, samples) for samples in (1, 10))
        yield from (streaming(launcher, rate, notes) for rate in (RATE, RATE // 10))
        pids = {name: launcher.processes[name].pid for name in ("identifier", "surrogate")}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(IDLE_SECONDS)
        for name, pid in pids.items():
            share = (cpu_seconds(pid) - before[name]) / IDLE_SECONDS
            notes.append(f"Idle, the {name} uses {share:.2%} of a core.")
