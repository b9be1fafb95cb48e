"""A process of its own that sends the safe command when the controller dies or hangs.

ros2_control's forward controllers have no time-out: they keep the last command for ever.
"""

import json
import mmap
import os
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict

import numpy as np
import rclpy

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.nodes.commands import CommandFormat, ramp
from reno_ros.nodes.priority import set_priority

# Seconds between looks at the controller, while it commands and while it does not.
_POLL, _IDLE_POLL = 0.004, 0.02
# In Linux's /proc/PID/stat, counted from after the name: the process's flags, and one of them.
_FLAGS, _EXITING = 6, 0x4
# After a death, the safe command is repeated for this many seconds, in case one is lost.
_REPEAT_SECONDS = 0.5
_PATIENCE = 60.0
_BEAT, _PERIOD, _COMMANDS = range(3)


class WatchdogProcess:
    """Starts the process. It acts only between `post` and `disarm`, on `topic`."""

    def __init__(self, topic: str, form: CommandFormat, timeout: float) -> None:
        with tempfile.TemporaryFile() as file:
            file.truncate(8 * (_COMMANDS + 3 * len(form.joints)))
            self._shared = np.frombuffer(mmap.mmap(file.fileno(), 0))
            terms = json.dumps([file.fileno(), topic, asdict(form), timeout])
            # Its own session keeps it out of reach of a signal to the controller's whole group.
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, terms],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[file.fileno()],
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        """Whether it can still act."""
        return self._process.poll() is None

    def await_start(self, priority: int) -> None:
        """Return once it has its publisher, or raise. It outranks a controller of this priority."""
        output = self._process.stdout
        assert output is not None
        if not (select.select([output], [], [], _PATIENCE)[0] and output.readline()):
            raise RenoError("the watchdog process did not start")
        if priority:
            set_priority(self._process.pid, priority + 1)

    def post(self, last: Floats, safe: Floats, slew: Floats, period: float) -> None:
        """Say what was last sent, and what to ramp to from there."""
        self._shared[_COMMANDS:] = np.concatenate([last, safe, slew])
        self._shared[_BEAT], self._shared[_PERIOD] = time.monotonic(), period

    def beat(self) -> None:
        """Show that the controller runs."""
        self._shared[_BEAT] = time.monotonic()

    def disarm(self) -> None:
        """The robot has its safe command."""
        self._shared[_PERIOD] = 0.0

    def close(self) -> None:
        """End the process."""
        try:
            self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()


def _dies(parent: int, patience: float) -> bool:
    """A killed process frees its memory before it closes its pipes, which can take 100 ms."""
    if select.select([sys.stdin], [], [], patience)[0]:
        return True
    with suppress(OSError), open(f"/proc/{parent}/stat", "rb") as file:
        return bool(int(file.read().rpartition(b")")[2].split()[_FLAGS]) & _EXITING)
    return False


def main() -> None:
    """Wait for the controller's end."""
    descriptor, topic, fields, timeout = json.loads(sys.argv[1])
    shared, form = np.frombuffer(mmap.mmap(descriptor, 0)), CommandFormat(**fields)
    rclpy.init(args=[])
    name = "reno_watchdog" + topic.replace("/", "_")
    node = rclpy.create_node(name[:200], start_parameter_services=False)
    publisher = node.create_publisher(form.message_type, topic, 1)
    print(flush=True)

    parent = os.getppid()
    while (
        not (has_died := _dies(parent, _POLL if shared[_PERIOD] else _IDLE_POLL)) or shared[_PERIOD]
    ):
        beat, period = shared[_BEAT], float(shared[_PERIOD])
        if not period or not (has_died or time.monotonic() - beat > timeout):
            continue
        last, safe, slew = shared[_COMMANDS:].reshape(3, -1)
        repeats = [safe] * round(_REPEAT_SECONDS / period if has_died else 1)
        for command in [*ramp(last, safe, slew * period), *repeats]:
            if shared[_BEAT] != beat:
                break
            publisher.publish(form.message(command, period))
            last[:] = command
            time.sleep(period)
        if has_died:
            node.get_logger().error(f"the controller died, and {topic} has its safe command")
            break
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
