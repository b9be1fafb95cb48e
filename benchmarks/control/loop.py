"""The real-time loop over the serial link: `scripts/with-ros python -m benchmarks.control.loop`.

Nothing waits for the controller here. Run it on a quiet machine.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from benchmarks.control.rig import RATE, configured
from benchmarks.control.tracking import identified
from benchmarks.interfaces.measuring import cpu_seconds
from reno_ros.demo.finger_rig import FingerRig, micros, shipped_config
from reno_ros.demo.presses import tracking_error
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED
from reno_ros.signals.messages import stamp_of

DEPTH = 1.2e-3
# A round's messages must fit in a queue.
ROUND_SECONDS = 20
QUEUE_DEPTH = 5000


def spent(launcher: NodeLauncher) -> np.ndarray:
    return np.array([cpu_seconds(process.pid) for process in launcher.processes.values()])


def listen(launcher: NodeLauncher, kind: Any, topic: str, qos: Any) -> list[Any]:
    """Return a list that fills with each message and the time at which it was published."""
    heard: list[Any] = []
    launcher.node.create_subscription(
        kind,
        topic,
        lambda message, info: heard.append((message, info["source_timestamp"] * 1e-9)),
        qos,
    )
    return heard


def deadlines(launcher: NodeLauncher, rig: FingerRig, rounds: int) -> None:
    commands = listen(launcher, JointState, "joint_commands", QUEUE_DEPTH)
    stamps: list[int] = []
    cpu, errors, ticks = 0.0, [], 0
    for _ in range(rounds):
        launcher.spin(1.0)
        reference = rig.start_presses(DEPTH, ROUND_SECONDS)
        before, pause = spent(launcher), reference.times[-1] - time.time()
        # The messages wait in their queues, so that this process takes no core from the loop.
        time.sleep(pause)
        cpu += (spent(launcher) - before) / pause / rounds
        own = rig.finish(reference)
        errors.append(1e3 * tracking_error(reference, 1e-6 * np.array(own), rig.table(own)[:, :2]))
        stamps += own
        ticks += round((own[-1] - own[0]) * 1e-6 * RATE)
    launcher.spin(1.0)
    answers = {micros(command): (np.float32(command.effort), sent) for command, sent in commands}
    # The device reports what it applies, so a deadline was met if the very next sample, one
    # period later, holds the answer. A tick that the simulator itself missed counts as a miss.
    steps = zip(stamps, np.diff(stamps) * 1e-6 * RATE, rig.table(stamps)[1:, 4:], strict=False)
    met = sum(
        stamp in answers and periods < 1.5 and np.array_equal(answers[stamp][0], applied)
        for stamp, periods, applied in steps
    )
    print(f"Deadlines met: {met} of {ticks} ({met / ticks:.2%})")
    print("Fallbacks:", [status.message for status in rig.statuses if status.name == "safe"])
    print("Tracking error, mrad:", np.round(errors, 3).tolist())
    for label, source in (("joint_states", rig.states), ("joint_commands", answers)):
        delays = [1e3 * (source[stamp][1] - stamp * 1e-6) for stamp in stamps if stamp in source]
        median, high, worst = np.percentile(delays, [50, 99, 100])
        print(f"Stamp to {label}: median {median:.2f}, 99% {high:.2f}, worst {worst:.2f} ms")
    print("Cores:", dict(zip(launcher.processes, np.round(cpu, 2).tolist(), strict=True)))


def faults(launcher: NodeLauncher, rig: FingerRig) -> None:
    statuses = listen(launcher, DiagnosticArray, "controller/status", LATCHED)
    settings = configured()

    def report(name: str, time_out: float, since: float) -> None:
        late = (stamp_of(statuses[-1][0]) - since - time_out) * RATE
        print(
            f"{name}: {statuses[-1][0].status[0].message!r}, {late:.2f} periods after the time-out"
        )

    def await_phase(name: str) -> None:
        launcher.until(lambda: statuses and statuses[-1][0].status[0].name == name, name)

    def enable() -> None:
        launcher.insist(SetBool, "controller/enable", data=True)
        await_phase("tracking")

    for fault in ("unplug", "freeze"):
        enable()
        launcher.insist(SetBool, f"sim_robot/{fault}", data=True)
        await_phase("safe")
        report(fault, settings.state_timeout, rig.now)
        launcher.insist(SetBool, f"sim_robot/{fault}", data=False)
    enable()
    identifier, killed = launcher.processes.pop("identifier"), time.time()
    identifier.kill()
    await_phase("safe")
    report("kill the identifier", settings.model_timeout, killed)
    identifier.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--learning", action="store_true", help="leave the identifier refitting")
    arguments = parser.parse_args()
    print(f"Load before the start: {os.getloadavg()[0]:.2f} on {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        port, model = str(folder / "tty"), folder / "model.json"
        identified(0).save(model)
        with NodeLauncher(folder, shipped_config()) as launcher:
            rig = FingerRig(launcher, QUEUE_DEPTH)
            launcher.start("sim_robot", drive="serial", port=port)
            launcher.start("serial_bridge", port=port)
            launcher.start("identifier", model=str(model), frozen=not arguments.learning)
            launcher.start("controller")
            # The identifier's worker is still loading when the nodes are up.
            launcher.until(lambda: rig.model.modes and rig.states, "the nodes")
            launcher.spin(5.0)
            deadlines(launcher, rig, arguments.rounds)
            faults(launcher, rig)


if __name__ == "__main__":
    main()
