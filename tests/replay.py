"""Publishes a recording as `JointState`, and collects the identifier's answers."""

import time

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from reno_interfaces.msg import Mode, SwitchedModel
from reno_ros.nodes.subscriptions import LATCHED

# A zero stamp would mean that there is none.
EPOCH = 1000


def stamp_at(seconds):
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=EPOCH + whole, nanosec=nanoseconds)


def joint_states(recording):
    """Yield a message for each row, with its joints in a new order each time."""
    names = [name.split("/")[-2:] for name in recording.channels.all]
    joints, random = sorted({joint for joint, _ in names}), np.random.default_rng(0)
    for seconds, row in zip(
        recording.times, np.hstack([recording.states, recording.inputs]), strict=True
    ):
        values, order = (
            dict(zip(map(tuple, names), row.tolist(), strict=True)),
            random.permutation(joints).tolist(),
        )
        fields = {
            field: [values.get((joint, field), 0.0) for joint in order]
            for field in ("position", "velocity", "effort")
        }
        message = JointState(name=order, **fields)
        message.header.stamp = stamp_at(seconds)
        yield message


class Replay:
    def __init__(self, graph, namespace="", qos=1000, joints=True):
        self.graph = graph
        self.answers = graph.collect(Mode, f"{namespace}/identifier/mode")
        self.models = graph.collect(SwitchedModel, f"{namespace}/identifier/model", LATCHED)
        if joints:
            self._publisher = graph.publisher(JointState, f"{namespace}/joint_states", qos)

    def send(self, recording, rate):
        messages, start = list(joint_states(recording)), time.monotonic()
        for row, message in enumerate(messages):
            self.graph.spin(start + row / rate - time.monotonic())
            self._publisher.publish(message)

    def play(self, recording, rate):
        """Publish at up to `rate` rows a second, and return one answer for each row."""
        before, batch = len(self.answers), 500
        for first in range(0, len(recording), batch):
            self.send(recording[first : first + batch], rate)
            # On a busy machine, wait rather than overflow the queues.
            self.graph.until(lambda sent=first: len(self.answers) >= before + sent, "answers")
        self.graph.until(lambda: len(self.answers) >= before + len(recording), "every answer")
        return self.answers[before:]
