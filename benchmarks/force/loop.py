"""The deadlines of a seven-joint arm that wipes through the real nodes. Run it on a quiet machine.

scripts/isolated scripts/with-ros python -m benchmarks.force.loop ROBOTS [--rate HZ] [--seconds S]

Nothing waits for the controller here, and the identifier refits throughout.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3Stamped
from sensor_msgs.msg import JointState

from benchmarks.control.loop import listen, spent
from benchmarks.force.cases import WipeCase
from reno_ros.demo.finger_rig import micros, shipped_config
from reno_ros.demo.wipes import FORCE, table_centre
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED

QUEUE_DEPTH = 5000
# A round's messages must fit in a queue. They wait there, so that this process takes no core.
ROUND_SAMPLES = 2500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", type=Path)
    parser.add_argument("--rate", type=float, default=250.0)
    parser.add_argument("--seconds", type=float, default=90.0)
    parser.add_argument("--interface", choices=("effort", "position"), default="effort")
    parser.add_argument("--no-priority", action="store_true", help="As without rtprio rights.")
    arguments = parser.parse_args()
    case, folder = WipeCase("panda", arguments.robots, 7900), Path(tempfile.mkdtemp())
    simulation, config = case.simulation(), folder / "arm.yaml"
    (folder / "arm.urdf").write_text(case.urdf)
    config.write_text(shipped_config().with_name("arm.yaml").read_text().replace("plant: arm", ""))
    with NodeLauncher(folder, config) as launcher:
        statuses = listen(launcher, DiagnosticArray, "controller/status", LATCHED)
        stages = listen(launcher, DiagnosticArray, "controller/stage", QUEUE_DEPTH)
        own = {"urdf": str(folder / "arm.urdf"), "tips": list(case.tips), "seed": case.seed}
        interface = {"command_interface": arguments.interface}
        usual = {"priority": 0} if arguments.no_priority else {}
        launcher.start("identifier", **usual)
        launcher.start("controller", joints=simulation.joints, **interface, **usual)
        launcher.start("wiper", centre=table_centre(simulation).tolist(), laps=3)
        # The simulator stands for a robot, whose own loop is at ros2_control's priority.
        launcher.start(
            "sim_robot", rate=arguments.rate, **own | {"priority": 50} | usual, **interface
        )
        launcher.until(
            lambda: statuses and statuses[-1][0].status[0].name == "tracking", "tracking"
        )
        states, commands = (
            listen(launcher, JointState, topic, QUEUE_DEPTH)
            for topic in ("joint_states", "joint_commands")
        )
        forces = listen(launcher, Vector3Stamped, "sim_robot/true_force", QUEUE_DEPTH)
        launcher.spin(1.0)
        first, before = time.time(), spent(launcher)
        while (left := first + arguments.seconds - time.time()) > 0:
            time.sleep(min(left, ROUND_SAMPLES / arguments.rate))
            now = time.time()
            launcher.until(lambda now=now: states[-1][1] > now, "the queues")
        cpu = (spent(launcher) - before) / (time.time() - first)
        launcher.spin(0.5)
        print("Cores:", dict(zip(launcher.processes, np.round(cpu, 2).tolist(), strict=True)))
    # A stamp loses some nanoseconds on its way through a float, so the nearest tick is its key.
    origin, period = micros(states[0][0]), 1e6 / arguments.rate

    def tick(message: JointState) -> int:
        return round((micros(message) - origin) / period)

    answers = {tick(command): sent for command, sent in reversed(commands)}
    sampled = [(tick(s), sent) for s, sent in states if 0 < sent - first < arguments.seconds]
    delays = 1e3 * np.array([answers.get(stamp, np.inf) - sent for stamp, sent in sampled])
    met, ticks = (delays < 1e3 / arguments.rate).sum(), round(arguments.seconds * arguments.rate)
    print(f"Commands within a period: {met} of {len(delays)} ({met / len(delays):.2%})")
    print(f"The simulator itself missed {max(ticks - len(delays), 0)} of {ticks} ticks")
    median, high = np.percentile(delays, [50, 99], method="lower")
    print(f"Sample to command: median {median:.2f} ms, 99% {high:.2f} ms")
    print("Stops:", [m.status[0].message for m, _ in statuses if m.status[0].level != b"\0"])
    changes = [micros(message) for message, _ in stages]
    names = np.array(["", *(message.status[0].name for message, _ in stages)])
    is_sliding = (
        names[np.searchsorted(changes, [micros(force) for force, _ in forces])] == "sliding"
    )
    vectors = np.array([(force.vector.x, force.vector.y, force.vector.z) for force, _ in forces])
    errors = vectors[is_sliding] @ simulation.surfaces[0].normal - FORCE
    if len(errors):
        seconds = len(errors) / arguments.rate
        print(f"Force error over {seconds:.0f} s of sliding: {np.sqrt(np.mean(errors**2)):.2f} N")


if __name__ == "__main__":
    main()
