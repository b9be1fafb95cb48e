"""Runs nodes in processes of their own, away from real robots, and talks to them."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from reno_ros.errors import RenoError
from reno_ros.nodes.domain import use_private_domain
from reno_ros.nodes.stream_executor import StreamExecutor

# Covers numba's first compilation on a slow machine.
PATIENCE = 120.0
_REFRESH_PERIOD = 0.25
_RETRY_SECONDS = 0.1
_STOP_SECONDS = 10.0

T = TypeVar("T")


class NodeLauncher:
    """Use it in a `with` block. The nodes' logs go to `folder`. `refresh` is called as it spins."""

    def __init__(self, folder: Path, config: Path) -> None:
        use_private_domain()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.node, self._executor = rclpy.create_node("demo"), StreamExecutor()
        self._executor.add_node(self.node)
        self.folder, self._config = folder, config
        self.processes: dict[str, subprocess.Popen] = {}
        self.refresh: Callable[[], None] = lambda: None
        self._clients: dict[str, Any] = {}
        self._refreshed = 0.0

    def __enter__(self) -> "NodeLauncher":
        return self

    def __exit__(self, *error: object) -> None:
        for process in self.processes.values():
            process.send_signal(signal.SIGINT)
        for process in self.processes.values():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
        rclpy.try_shutdown()

    def start(self, name: str, **parameters: Any) -> None:
        """Start a node on the configuration, with some parameters changed."""
        command = [sys.executable, "-m", f"reno_ros.nodes.{name}", "--ros-args"]
        command += ["--params-file", str(self._config)]
        for key, value in parameters.items():
            command += ["-p", f"{name}:{key}:={json.dumps(value, ensure_ascii=False)}"]
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    def until(self, condition: Callable[[], T], what: str, patience: float = PATIENCE) -> T:
        """Spin until the condition holds. Raise if a node stops, or it takes too long."""
        give_up = time.monotonic() + patience
        while not (result := condition()):
            self._executor.spin_once(_RETRY_SECONDS)
            if (now := time.monotonic()) > give_up:
                raise RenoError(f"gave up waiting for {what}: see the logs in {self.folder}")
            if now > self._refreshed + _REFRESH_PERIOD:
                self._refreshed = now
                self.refresh()
                for name, process in self.processes.items():
                    if process.poll() is not None:
                        raise RenoError(f"the {name} node stopped: see {self.folder / name}.log")
        return result

    def spin(self, seconds: float) -> None:
        """Spin for a while."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, "time to pass", seconds + PATIENCE)

    def call(self, kind: Any, name: str, /, **fields: Any) -> Any:
        """Call a service, and return its response."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready, name)
        future = self._clients[name].call_async(kind.Request(**fields))
        self.until(future.done, f"an answer from {name}")
        return future.result()

    def insist(self, kind: Any, name: str, /, **fields: Any) -> None:
        """Call a service until it succeeds."""
        give_up = time.monotonic() + PATIENCE
        while not (response := self.call(kind, name, **fields)).success:
            if time.monotonic() > give_up:
                raise RenoError(f"{name} refuses: {getattr(response, 'message', 'see its log')}")
            self.spin(_RETRY_SECONDS)

    def reconfigure(self, name: str, **parameters: Any) -> None:
        """Take a node round its lifecycle, to change its parameters."""

        def go(*transitions: int) -> None:
            for number in transitions:
                self.insist(ChangeState, f"{name}/change_state", transition=Transition(id=number))

        go(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
        given = [
            Parameter(key, value=value).to_parameter_msg() for key, value in parameters.items()
        ]
        setter = f"{name}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, setter, parameters=given).result
        if not result.successful:
            raise RenoError(f"{name} refuses its parameters: {result.reason}")
        go(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
