"""From `kill -9` to the safe command: `scripts/with-ros python -m benchmarks.control.kill`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from benchmarks.control.rig import configured
from reno_ros.demo.finger_rig import shipped_config
from reno_ros.nodes.launcher import NodeLauncher


def seconds_to_safety(nodes: NodeLauncher) -> float:
    """Kill the controller while it excites the finger."""
    safe, arrivals = configured().each("safe_effort"), []

    def hear(command: JointState) -> None:
        if np.allclose(command.effort, safe, rtol=0, atol=1e-12):
            arrivals.append(time.monotonic())

    nodes.node.create_subscription(JointState, "joint_commands", hear, 100)
    nodes.start("sim_robot", drive="topics")
    nodes.start("controller", state_timeout=1.0)
    nodes.insist(Trigger, "controller/excite")
    nodes.spin(1.0)
    arrivals.clear()
    controller, killed = nodes.processes.pop("controller"), time.monotonic()
    controller.kill()
    seconds = nodes.until(lambda: arrivals, "the safe command")[0] - killed
    controller.wait()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10)
    for _ in range(parser.parse_args().kills):
        with (
            tempfile.TemporaryDirectory() as name,
            NodeLauncher(Path(name), shipped_config()) as nodes,
        ):
            print(
                f"The safe command came after {1e3 * seconds_to_safety(nodes):.0f} ms", flush=True
            )


if __name__ == "__main__":
    main()
