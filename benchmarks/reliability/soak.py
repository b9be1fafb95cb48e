"""Runs both nodes at 1 kHz, under faults.

scripts/isolated scripts/with-ros python -m benchmarks.reliability.soak [--minutes 30]
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.reliability.processes import growth, memory, worker_of
from benchmarks.reliability.traffic import RATE, Planner, Robot
from reno_interfaces.srv import ModelFile
from reno_ros import SwitchedModel
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.operators.model_file import model_path
from reno_ros.switched.online.identifier import HANG_SECONDS

CONFIG = Path(__file__).parents[2] / "config/reno.yaml"
CALM_SECONDS = 10
# Of the run. The faults that restart a process fall in it, since they would hide a leak later.
WARM_UP_SHARE = 0.2


class Soak:
    """Each fault is a method, which checks that the nodes came through it."""

    def __init__(self, launcher: NodeLauncher, models: Path, seconds: float) -> None:
        self._launcher, self._models, self._said = launcher, models, ""
        shutil.copy(model_path("burgers"), models)
        self._start_identifier()
        launcher.start("surrogate", model_folder=str(models))
        launcher.insist(ModelFile, "surrogate/load", path="burgers.onnx")
        launcher.node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 100)
        longest = seconds + 2 * HANG_SECONDS
        self.robot, self.planner = Robot(launcher.node, longest), Planner(launcher.node, longest)
        self._await_valid(since=0)
        self.planner.ledger.excused[:1] = True  # It may have gone before the match.

    def kill_the_worker(self) -> None:
        os.kill(worker_of(self._launcher), signal.SIGKILL)
        self._await_diagnostics("worker died")

    def hang_the_worker(self) -> None:
        os.kill(worker_of(self._launcher), signal.SIGSTOP)
        self._await_diagnostics("worker hung", 2 * HANG_SECONDS)

    def kill_during_a_save(self) -> None:
        launcher, since = self._launcher, self.robot.ledger.sent - RATE // 10
        launcher.insist(ModelFile, "identifier/save")
        saves = launcher.node.create_client(ModelFile, "identifier/save")
        launcher.until(saves.service_is_ready, "the service")
        calls = [saves.call_async(ModelFile.Request()) for _ in range(8)]
        launcher.until(calls[0].done, "a save")
        (killed := launcher.processes.pop("identifier")).kill()
        killed.wait()
        stored, restart = SwitchedModel.load(self._models / "model.json"), self.robot.ledger.sent
        self._start_identifier()
        self._await_valid(since)
        assert stored.modes and 1 not in self.robot.ledger.statuses[restart:], "it did not resume"

    def fill_the_disk(self) -> None:
        self._launcher.insist(ModelFile, "identifier/save")
        stored, ballast = (self._models / "model.json").read_bytes(), self._models / "ballast"
        with suppress(OSError):
            ballast.write_bytes(bytes(shutil.disk_usage(self._models).total))
        assert "No space" in self._launcher.call(ModelFile, "identifier/save").message
        assert (self._models / "model.json").read_bytes() == stored
        ballast.unlink()

    def swap_the_models(self) -> None:
        for name, path in ("identifier/save", ""), ("identifier/load", ""):
            assert self._launcher.call(ModelFile, name, path=path).success
        assert self._launcher.call(ModelFile, "surrogate/load", path="burgers.onnx").success

    def flood_the_identifier(self) -> None:
        since, self.robot.is_held = self.robot.ledger.sent, True
        self._launcher.spin(3.0)
        self.robot.is_held = False
        self._await_diagnostics("stale")
        self._await_valid(since)

    def flood_the_surrogate(self) -> None:
        for _ in range(40):
            self.planner.ask(samples=200)
        self._await_diagnostics("refused: ")

    def _start_identifier(self) -> None:
        self._launcher.start("identifier", model_folder=str(self._models), resume=True)

    def _hear(self, array: DiagnosticArray) -> None:
        self._said = (self._said + array.status[0].message)[-2000:]

    def _await_diagnostics(self, words: str, patience: float = 30) -> None:
        self._said = ""
        self._launcher.until(lambda: words in self._said, repr(words), patience)

    def _await_valid(self, since: int) -> None:
        """Wait for a valid answer to a new sample, and excuse what was lost from `since` to it."""
        ledger = self.robot.ledger
        first = ledger.sent
        self._launcher.until(lambda: 0 in ledger.statuses[first : ledger.sent], "a valid answer")
        ledger.excused[since : first + np.argmax(ledger.statuses[first:] == 0)] = True


def run(launcher: NodeLauncher, models: Path, seconds: float) -> None:
    soak, injected = Soak(launcher, models, seconds), Counter[str]()
    start, readings = time.monotonic(), []
    once = [soak.kill_during_a_save, soak.kill_the_worker, soak.hang_the_worker]
    often = cycle(
        [
            soak.fill_the_disk,
            soak.flood_the_identifier,
            soak.flood_the_surrogate,
            soak.swap_the_models,
        ]
    )
    while (share := (time.monotonic() - start) / seconds) < 1:
        launcher.spin(CALM_SECONDS)
        if share > WARM_UP_SHARE and not once:
            readings.append(memory(launcher))
        fault = once.pop(0) if once else next(often)
        fault()
        injected[fault.__name__] += 1
    soak.robot.is_held = True
    soak.planner.timer.cancel()
    launcher.spin(2.0)
    print(f"Faults: {dict(injected)}\nStates: {soak.robot.ledger}\nRequests: {soak.planner.ledger}")
    print(growth(readings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    seconds = 60 * parser.parse_args().minutes
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("Run this under scripts/isolated: it mounts a small disk of its own.")
    logs = Path(tempfile.mkdtemp(prefix="reno-soak-"))
    (models := logs / "models").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "models", models], check=True)
    with NodeLauncher(logs, CONFIG) as launcher:
        run(launcher, models, seconds)
    print(f"The nodes' logs are in {logs}.")


if __name__ == "__main__":
    main()
