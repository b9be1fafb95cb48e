"""Has a simulated arm wipe its table in real time through the real nodes, under faults.

scripts/isolated scripts/with-ros python -m benchmarks.reliability.arm_soak [--minutes 30]
"""

import argparse
import os
import signal
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3Stamped
from std_srvs.srv import SetBool

from benchmarks.reliability.processes import growth, memory, worker_of
from reno_interfaces.srv import ModelFile
from reno_ros.demo.finger_rig import shipped_config
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED

# A fault comes this many seconds into a slide, and a stall lasts for the second number.
SLIDE_SECONDS, STALL_SECONDS = 3.0, 1.0


class ArmSoak:
    """Each fault is a method, which checks what the controller made of it."""

    def __init__(self, launcher: NodeLauncher) -> None:
        self._launcher, self.phase, self.stage, self.highest = launcher, "", "", 0.0
        self.stops, self.slides = Counter[str](), 0
        for kind, topic, take, qos in (
            (DiagnosticArray, "controller/status", self._on_status, LATCHED),
            (DiagnosticArray, "controller/stage", self._on_stage, LATCHED),
            (Vector3Stamped, "sim_robot/true_force", self._on_force, 1000),
        ):
            launcher.node.create_subscription(kind, topic, take, qos)
        launcher.start("identifier", model_folder=str(launcher.folder))
        launcher.start("controller")
        launcher.start("wiper")
        launcher.start("sim_robot", priority=50)
        launcher.until(lambda: self.phase == "tracking", "tracking")

    def slide(self) -> None:
        """Return some way into a slide. A controller that stopped is enabled again."""
        while self.stage != "sliding":
            if self.phase == "safe":
                self._launcher.insist(SetBool, "controller/enable", data=True)
                self._launcher.until(lambda: self.phase != "safe", "tracking")
            self._launcher.until(lambda: self.stage == "sliding" or self.phase == "safe", "a slide")
        self._launcher.spin(SLIDE_SECONDS)

    def kill_the_worker(self) -> None:
        os.kill(worker_of(self._launcher), signal.SIGKILL)
        self._launcher.until(lambda: self.stage != "sliding", "the slide's end")

    def swap_the_model(self) -> None:
        for name in "identifier/save", "identifier/load":
            assert self._launcher.call(ModelFile, name).success
        self._launcher.until(lambda: self.stage != "sliding", "the slide's end")

    def stall_the_identifier(self) -> None:
        self._stall("identifier")

    def stall_the_controller(self) -> None:
        self._stall("controller")

    def lose_the_states(self) -> None:
        for is_frozen in True, False:
            self._launcher.insist(SetBool, "sim_robot/freeze", data=is_frozen)
            self._launcher.spin(STALL_SECONDS)
            assert self.phase == "safe", "it drove on with no state"

    def _stall(self, name: str) -> None:
        for number in signal.SIGSTOP, signal.SIGCONT:
            self._launcher.processes[name].send_signal(number)
            self._launcher.spin(STALL_SECONDS)
        assert self.phase == "safe", f"it drove on after the {name} had stalled"

    def _on_status(self, message: DiagnosticArray) -> None:
        (status,) = message.status
        self.phase = status.name
        self.stops[status.message] += status.level != b"\0"

    def _on_stage(self, message: DiagnosticArray) -> None:
        self.stage = message.status[0].name
        self.slides += self.stage == "sliding"

    def _on_force(self, force: Vector3Stamped) -> None:
        size = np.linalg.norm([force.vector.x, force.vector.y, force.vector.z])
        self.highest = max(self.highest, float(size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    seconds, logs = 60 * parser.parse_args().minutes, Path(tempfile.mkdtemp(prefix="reno-soak-"))
    with NodeLauncher(logs, shipped_config().with_name("arm.yaml")) as launcher:
        soak, injected, readings = ArmSoak(launcher), Counter[str](), []
        once, end = [soak.kill_the_worker], time.monotonic() + seconds
        often = cycle(
            [
                soak.swap_the_model,
                soak.stall_the_identifier,
                soak.lose_the_states,
                soak.stall_the_controller,
            ]
        )
        while time.monotonic() < end:
            soak.slide()
            if not once:
                readings.append(memory(launcher))
            (fault := once.pop() if once else next(often))()
            injected[fault.__name__] += 1
        print(f"Faults: {dict(injected)}\nStops: {dict(+soak.stops)}")
        print(f"{soak.slides} slides. The highest force was {soak.highest:.1f} N.")
        print(growth(readings[len(readings) // 5 :]))
    print(f"The nodes' logs are in {logs}.")


if __name__ == "__main__":
    main()
