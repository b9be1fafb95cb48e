"""The device's rule for commands. `examples/firmware` has the same in C."""

import math

from reno_ros.link.frames import NO_COMMAND, TIME_WRAP, Kind, SerialFrame


class Watchdog:
    """Holds the command in force. Times are microseconds of the device's own wrapping clock.

    A command's life runs from the state that it answers, not from its arrival. So one that was
    held up, or is sent again, cannot act late.
    """

    def __init__(self, motors: int) -> None:
        self._motors = motors
        self._command: SerialFrame | None = None

    def offer(self, frame: SerialFrame, now: int) -> bool:
        """Take a command if it is well formed, alive, and no older than the one in force."""
        age = (now - frame.time) % TIME_WRAP
        is_usable = len(frame.values) == self._motors and all(map(math.isfinite, frame.values))
        in_force = self.in_force(now)[1]
        if frame.kind != Kind.COMMAND or not is_usable or age > min(frame.span, in_force):
            return False
        self._command = frame
        return True

    def in_force(self, now: int) -> tuple[tuple[float, ...] | None, int]:
        """Return the command's values and age, or (None, `NO_COMMAND`) once it has expired."""
        if self._command and (age := (now - self._command.time) % TIME_WRAP) <= self._command.span:
            return self._command.values, age
        self._command = None
        return None, NO_COMMAND
