"""The host's side of one connection: bytes become stamped states, and commands become bytes."""

import math
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reno_ros.errors import RenoError
from reno_ros.link.clock import DeviceClock
from reno_ros.link.frames import (
    NO_COMMAND,
    SEQUENCE_WRAP,
    TIME_WRAP,
    FrameParser,
    Kind,
    SerialFrame,
    encode,
)
from reno_ros.link.lines import LineParser, encode_line

CSV_TICKS = {"none": 0.0, "millis": 1e-3, "micros": 1e-6}
# A second of states at the highest rate.
_REMEMBERED = 2000
# A stamp comes back rounded to nanoseconds, from a float that resolves a quarter microsecond.
_ROUNDING = 2e-6


class StateSample(NamedTuple):
    """One sample, stamped in seconds."""

    stamp: float
    values: tuple[float, ...]


@dataclass(frozen=True)
class Terms:
    """A state has `width` values, and a command acts for `lifetime` seconds from its state.

    Stamps are the host's time, unless `keeps_device_time`.
    """

    width: int
    lifetime: float
    keeps_device_time: bool = False


class _Seen(NamedTuple):
    stamp: float
    host_time: float
    device_time: int


class Session(ABC):
    """The rules of both formats. Nothing outlives a connection, so no command is carried over.

    `counts` is added to, and `fault` says what is wrong with what arrives.
    """

    def __init__(self, terms: Terms, counts: Counter[str], tick: float) -> None:
        self._terms, self._counts = terms, counts
        self._recent: deque[_Seen] = deque(maxlen=_REMEMBERED)
        self._answered = 0.0
        self._clock = DeviceClock(tick)
        self.fault = ""

    @abstractmethod
    def receive(self, data: bytes, now: float) -> list[StateSample]:
        """Take bytes that arrived at `now`, and return the states that they complete."""

    def command(self, stamp: float | None, values: Sequence[float], now: float) -> bytes:
        """Encode the answer to the newest state at `stamp`, or to the very newest.

        Raise if that is an old one.
        """
        limit = math.inf if stamp is None else stamp + _ROUNDING
        seen = next((seen for seen in reversed(self._recent) if seen.stamp <= limit), None)
        if seen is None or now - seen.host_time > self._terms.lifetime:
            raise RenoError("it answers no state of the last command_timeout seconds")
        if seen.stamp < self._answered:
            raise RenoError("a newer one has been sent")
        self._answered = seen.stamp
        return self._encode(seen.device_time, tuple(values))

    @abstractmethod
    def _encode(self, device_time: int, values: tuple[float, ...]) -> bytes:
        """Return a command's bytes."""

    def _state(self, device_time: int | None, values: tuple[float, ...], now: float) -> StateSample:
        clock, stamp, host_time = self._clock, now, now
        restarts, has_restarted = clock.restarts, False
        if device_time is not None and self._terms.keeps_device_time:
            clock.stamp(device_time, now)
            stamp = clock.unwrapped
        elif device_time is not None:
            stamp = host_time = clock.stamp(device_time, now)
            has_restarted = clock.restarts != restarts
        if has_restarted or (self._recent and stamp < self._recent[-1].stamp):
            self._counts["clock restarts"] += 1
            self._recent.clear()
            self._answered = 0.0
        self._recent.append(_Seen(stamp, host_time, device_time or 0))
        self._counts["states"] += 1
        return StateSample(stamp, values)


class BinarySession(Session):
    """Framed and checksummed."""

    def __init__(self, terms: Terms, counts: Counter[str]) -> None:
        super().__init__(terms, counts, CSV_TICKS["micros"])
        self._parser, self._sequence = FrameParser(), 0
        self._last: SerialFrame | None = None

    def receive(self, data: bytes, now: float) -> list[StateSample]:
        states = []
        for frame in self._parser.feed(data):
            count, width = len(frame.values), self._terms.width
            if frame.kind != Kind.STATE:
                self.fault = "the port echoes commands"
            elif count != width:
                self.fault = f"the device sends {count} values, not {width}"
            elif self._follow(frame):
                self.fault = ""
                states.append(self._state(frame.time, frame.values, now))
        self._counts["damaged frames"] += self._parser.damaged
        self._parser.damaged = 0
        return states

    def _follow(self, frame: SerialFrame) -> bool:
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
        span = round(self._terms.lifetime * 1e6)
        return encode(SerialFrame(Kind.COMMAND, self._sequence, device_time, span, values))


class CsvSession(Session):
    """Plain lines. Unless `time_unit` is "none", a line starts with the device's time in it."""

    def __init__(self, terms: Terms, counts: Counter[str], time_unit: str) -> None:
        super().__init__(terms, counts, CSV_TICKS[time_unit])
        self._time_columns = int(time_unit != "none")
        self._parser = LineParser(terms.width + self._time_columns)

    def receive(self, data: bytes, now: float) -> list[StateSample]:
        rows, skip = self._parser.feed(data), self._time_columns
        if rows or self._parser.damaged:
            self.fault = "" if rows else f"a line is not {self._terms.width + skip} finite numbers"
        self._counts["damaged frames"] += self._parser.damaged
        self._parser.damaged = 0
        return [
            self._state(int(row[0]) % TIME_WRAP if skip else None, row[skip:], now) for row in rows
        ]

    def _encode(self, device_time: int, values: tuple[float, ...]) -> bytes:
        return encode_line(values)
