"""The host's side of one connection: bytes become stamped states, and commands become bytes."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from reno_ros.errors import RenoError
from reno_ros.link.clock import DeviceClock
from reno_ros.link.frames import (
    NO_COMMAND,
    SEQUENCE_WRAP,
    TIME_WRAP,
    Frame,
    FrameParser,
    Kind,
    encode,
)
from reno_ros.link.lines import LineParser, encode_line

CSV_TICKS = {"none": 0.0, "millis": 1e-3, "micros": 1e-6}
# A second of states at the highest rate.
_REMEMBERED = 2000
# A stamp comes back rounded to nanoseconds, from a float that resolves a quarter microsecond.
_ROUNDING = 2e-6


class State(NamedTuple):
    """One sample, stamped in the host's seconds."""

    stamp: float
    values: tuple[float, ...]


class Session:
    """Nothing outlives a connection, so no command can be carried over to the next.

    A state has `width` values. A command may act for `lifetime` seconds from the state that it
    answers. `counts` is added to. This base class holds the rules that both formats share.
    """

    def __init__(self, width: int, lifetime: float, counts: Counter[str], tick: float) -> None:
        self._width, self._lifetime, self._counts = width, lifetime, counts
        self._recent: deque[tuple[float, int]] = deque(maxlen=_REMEMBERED)
        self._answered = 0.0
        self.clock = DeviceClock(tick)
        self.fault = ""

    def receive(self, data: bytes, now: float) -> list[State]:
        """Take bytes that arrived at `now`, and return the states that they complete."""
        raise NotImplementedError

    def command(self, stamp: float, values: Sequence[float], now: float) -> bytes:
        """Encode the answer to the newest state at `stamp`. Raise if that is an old one."""
        earlier = (state for state in reversed(self._recent) if state[0] <= stamp + _ROUNDING)
        sampled, device_time = next(earlier, (0.0, -1))
        if device_time < 0 or now - sampled > self._lifetime:
            raise RenoError("it answers no state of the last command_timeout seconds")
        if sampled < self._answered:
            raise RenoError("a newer one has been sent")
        self._answered = sampled
        return self._encode(device_time, tuple(values))

    def _encode(self, device_time: int, values: tuple[float, ...]) -> bytes:
        raise NotImplementedError

    def _state(self, device_time: int | None, values: tuple[float, ...], now: float) -> State:
        restarts = self.clock.restarts
        stamp = now if device_time is None else self.clock.stamp(device_time, now)
        if self.clock.restarts != restarts or stamp < self._answered:
            self._counts["clock restarts"] += 1
            self._recent.clear()
            self._answered = 0.0
        self._recent.append((stamp, device_time or 0))
        self._counts["states"] += 1
        return State(stamp, values)


class BinarySession(Session):
    """Framed and checksummed."""

    def __init__(self, width: int, lifetime: float, counts: Counter[str]) -> None:
        super().__init__(width, lifetime, counts, CSV_TICKS["micros"])
        self._parser, self._sequence = FrameParser(), 0
        self._last: Frame | None = None

    def receive(self, data: bytes, now: float) -> list[State]:
        states = []
        for frame in self._parser.feed(data):
            if frame.kind != Kind.STATE:
                self.fault = "the port echoes commands"
            elif len(frame.values) != self._width:
                self.fault = f"the device sends {len(frame.values)} values, not {self._width}"
            elif self._follow(frame):
                self.fault = ""
                states.append(self._state(frame.time, frame.values, now))
        self._counts["damaged frames"] += self._parser.damaged
        self._parser.damaged = 0
        return states

    def _follow(self, frame: Frame) -> bool:
        """Count what the frame shows of the link, and return whether it is a new one."""
        last, self._last = self._last, frame
        if last is None or (elapsed := (frame.time - last.time) % TIME_WRAP) >= TIME_WRAP // 2:
            return True
        steps = (frame.sequence - last.sequence) % SEQUENCE_WRAP
        if not steps:
            self._counts["repeated frames"] += 1
            return False
        self._counts["lost frames"] += steps - 1
        if frame.span == NO_COMMAND:
            self._counts["watchdog trips"] += last.span != NO_COMMAND
        elif steps == 1:
            is_on_time = frame.span <= elapsed
            self._counts["commands on time" if is_on_time else "commands late"] += 1
        return True

    def _encode(self, device_time: int, values: tuple[float, ...]) -> bytes:
        self._sequence += 1
        span = round(self._lifetime * 1e6)
        return encode(Frame(Kind.COMMAND, self._sequence, device_time, span, values))


class CsvSession(Session):
    """Plain lines. Unless `time_unit` is "none", a line starts with the device's time in it."""

    def __init__(self, width: int, lifetime: float, counts: Counter[str], time_unit: str) -> None:
        super().__init__(width, lifetime, counts, CSV_TICKS[time_unit])
        self._time_columns = int(time_unit != "none")
        self._parser = LineParser(width + self._time_columns)

    def receive(self, data: bytes, now: float) -> list[State]:
        rows, skip = self._parser.feed(data), self._time_columns
        if rows or self._parser.damaged:
            self.fault = "" if rows else f"a line is not {self._width + skip} finite numbers"
        self._counts["damaged frames"] += self._parser.damaged
        self._parser.damaged = 0
        return [
            self._state(int(row[0]) % TIME_WRAP if skip else None, row[skip:], now) for row in rows
        ]

    def _encode(self, device_time: int, values: tuple[float, ...]) -> bytes:
        return encode_line(values)
