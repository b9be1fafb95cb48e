"""Two robots here, their nodes across a cable: `scripts/isolated python two_machines.py FOLDER S`.

The cable loses packets, and is then cut for S seconds.
"""

import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
import rclpy
from cable import Cable
from replay import Replay
from ros_graph import PATIENCE, Graph
from systems import DT, cart

from reno_interfaces.msg import Mode
from reno_ros import RenoError, Surrogate, identify
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics.burgers import initial_conditions

ROBOTS = "/left", "/right"


def scenario(graph, cable, cut_seconds):
    identify(cart().recording).save(model := graph.folder / "model.json")
    graph.start("surrogate", prefix=cable.far, models=["burgers"])
    remap = ["-r", "/joint_states:=joint_states"]
    for robot in ROBOTS:
        graph.start("identifier", robot, prefix=cable.far, remap=remap, model=str(model))
    replays = [Replay(graph, robot) for robot in ROBOTS]
    clients = [SurrogateClient(graph.node, "burgers") for _ in ROBOTS]
    recording, local = cart(3000, seed=3).recording, Surrogate.load("burgers")
    stretches = (recording[first : first + 200] for first in range(0, 3000, 200))

    def work():
        """Return the share of valid modes, once every sample and request has its own answer."""
        for seed, client in enumerate(clients):
            inputs = initial_conditions(seed, 64, 20)
            np.testing.assert_allclose(client(inputs, timeout=PATIENCE), local(inputs), atol=1e-5)
        stretch = next(stretches)
        answers = [replay.play(stretch, 1 / DT) for replay in replays]
        for own in answers:
            stamps = [each.header.stamp.sec + each.header.stamp.nanosec * 1e-9 for each in own]
            np.testing.assert_allclose(np.diff(stamps), np.diff(stretch.times), atol=1e-6)
        return np.mean([[answer.valid for answer in own] for own in answers])

    def recovers():
        return any(work() > 0.9 for _ in range(4))

    assert recovers()
    cable.loss = 0.1
    print(f"With a tenth of the packets lost, {work():.0%} of the answers were in time.")
    assert cable.lost > 20

    cable.loss, replay = 1.0, replays[0]
    before = len(replay.answers)
    replay.send(next(stretches), 1 / DT)
    with pytest.raises(RenoError, match=r"the timeout of|nothing serves"):
        clients[0](initial_conditions(0, 64), timeout=cut_seconds)
    graph.spin(0.1)
    assert len(replay.answers) == before
    cable.loss = 0.0
    # DDS sends the backlog, unless the cut outlasted its lease. A later sample ends the wait.
    probe = next(stretches)

    def is_answered():
        replay.send(probe[:1], 1 / DT)
        graph.spin(0.5)
        return len(replay.answers) > before

    graph.until(is_answered, "the link")
    graph.spin(4.0)
    late = replay.answers[before:]
    print(f"After the cut, {sum(a.status == Mode.STALE for a in late)} answers were stale.")
    assert not any(answer.valid for answer in late[:200])
    assert recovers()


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under scripts/isolated"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    joined = Cable()
    rclpy.init(args=[])
    made = Graph(Path(sys.argv[1]))
    try:
        scenario(made, joined, float(sys.argv[2]))
    finally:
        made.close()
