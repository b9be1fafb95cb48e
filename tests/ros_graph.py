"""A test's side of a real ROS graph. The nodes under test run in processes of their own."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import GetState
from rclpy.executors import SingleThreadedExecutor

from reno_ros.nodes.domain import use_private_domain

# Only bounds a hang. It covers numba's first compilation on a slow machine.
PATIENCE = 120.0

# What `ros2 launch` does, without needing the `ros2` command.
LAUNCH = """
import sys
from ament_index_python import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription

path = f"{get_package_share_directory('reno_ros')}/launch/{sys.argv[1]}"
arguments = [word.split(":=") for word in sys.argv[2:]]
service = LaunchService(noninteractive=True)
service.include_launch_description(
    LaunchDescription([IncludeLaunchDescription(path, launch_arguments=arguments)])
)
sys.exit(service.run())
"""


class NodeProcess:
    def __init__(self, command, name, log_path):
        self.name = name
        self.log_path = log_path
        with log_path.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    @property
    def log(self):
        return self.log_path.read_text()

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


class Graph:
    def __init__(self, folder):
        self.folder = folder
        self.node = rclpy.create_node("tester")
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.processes = []
        self._clients = {}
        self._diagnostics = self.collect(DiagnosticArray, "/diagnostics")

    def start(self, executable, namespace="", wait_for="active", prefix=(), remap=(), **parameters):
        """Start a node with these parameters, and wait for a lifecycle state."""
        stem = self.folder / f"{executable}{len(self.processes)}"
        command = [*prefix, sys.executable, "-m", f"reno_ros.nodes.{executable}", "--ros-args"]
        command += ["-r", f"__ns:={namespace or '/'}", *remap]
        if parameters:
            file = stem.with_suffix(".yaml")
            file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
            command += ["--params-file", str(file)]
        started = NodeProcess(command, f"{namespace}/{executable}", stem.with_suffix(".log"))
        self.processes.append(started)
        if wait_for:
            self.until(lambda: self.state(started.name) == wait_for, f"the state {wait_for}")
        return started

    def launch(self, *words):
        """Run an installed launch file, which needs `launch_ros`."""
        command = [sys.executable, "-c", LAUNCH, *words]
        self.processes.append(NodeProcess(command, "launch", self.folder / "launch.log"))
        return self.processes[-1]

    def state(self, name):
        return self.call(GetState, f"{name}/get_state").current_state.label

    def collect(self, message_type, topic, qos=1000):
        """Return a list that fills with the topic's messages while the graph spins."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def publisher(self, message_type, topic, qos=1000):
        """Return a publisher, once someone listens to it."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.until(publisher.get_subscription_count, f"a subscriber to {topic}")
        self.spin(0.3)  # The subscriber's own side of the match may come a little later.
        return publisher

    def call(self, service_type, name, /, request=None, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client = self._clients[name]
        self.until(client.service_is_ready, f"the service {name}")
        future = client.call_async(request or service_type.Request(**fields))
        self.until(future.done, f"an answer from {name}")
        return future.result()

    def diagnostics(self, name, containing=""):
        """Wait for the node's next status whose message has this text. Return it and its values."""
        self.spin(0.05)
        self._diagnostics.clear()

        def matching():
            statuses = (status for array in self._diagnostics for status in array.status)
            return [s for s in statuses if s.name == name and containing in s.message]

        status = self.until(matching, f"diagnostics with {containing!r}")[-1]
        return status, {pair.key: pair.value for pair in status.values}

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left)

    def until(self, condition, what):
        end = time.monotonic() + PATIENCE
        while not (result := condition()):
            died = any(p.process.poll() not in (None, 0) for p in self.processes)
            if died or time.monotonic() > end:
                logs = "\n".join(p.log for p in self.processes)
                raise AssertionError(f"gave up waiting for {what}\n{logs}")
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def close(self):
        statuses = [started.stop() for started in self.processes]
        self.executor.shutdown()
        self.node.destroy_node()
        for started, status in zip(self.processes, statuses, strict=True):
            assert status == 0 and "Traceback" not in started.log, started.log


@contextmanager
def running_graph(folder):
    use_private_domain()
    rclpy.init(args=[])
    made = Graph(folder)
    try:
        yield made
    finally:
        try:
            made.close()
        finally:
            rclpy.try_shutdown()
