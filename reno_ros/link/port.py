"""A serial port or URL that stays connected, with a reader thread of its own."""

import socket
import termios
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

import serial

from reno_ros.errors import RenoError
from reno_ros.link.session import Session, StateSample

RETRY_SECONDS = 0.2
# A port with no good frame for this long is reopened, since a cut network link gives no error.
# Opening resets an Arduino, whose boot loader takes two seconds.
SILENCE_SECONDS = 5.0
_READ_SECONDS = 0.1
# With 0, pyserial spins for ever on a full buffer.
_WRITE_SECONDS = 0.02
_LARGEST_READ = 4096
# pyserial lets some of the system's errors through as they are.
_PORT_ERRORS = (OSError, termios.error, ValueError)


class Port:
    """Calls `on_state` from its thread. `now` is the clock of the stamps, in seconds."""

    def __init__(
        self,
        url: str,
        baud: int,
        new_session: Callable[[Counter[str]], Session],
        on_state: Callable[[StateSample], None],
        now: Callable[[], float] = time.time,
    ) -> None:
        # The RFC 2217 handler refuses to open with a write time-out.
        writing = None if url.lower().startswith("rfc2217://") else _WRITE_SECONDS
        try:
            self._serial = serial.serial_for_url(
                url,
                baud,
                timeout=_READ_SECONDS,
                write_timeout=writing,
                exclusive=True,
                do_not_open=True,
            )
        except _PORT_ERRORS as error:
            raise RenoError(f"cannot use the port {url}: {error}") from None
        self._new_session, self._on_state, self._now = new_session, on_state, now
        self._session: Session | None = None
        self._fault = f"{url} is not open yet"
        self._counts, self._line_end = Counter[str](), b""
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._reader = threading.Thread(target=self._stay_connected, daemon=True)
        self._reader.start()

    @property
    def is_connected(self) -> bool:
        """Whether the port is open."""
        return self._session is not None

    @property
    def fault(self) -> str:
        """Why no states come, or nothing."""
        session = self._session
        return (session.fault if session else "") or self._fault

    @property
    def counts(self) -> Counter[str]:
        """Frames, commands and connections so far, by what became of them."""
        with self._lock:
            return self._counts.copy()

    def send(self, stamp: float | None, values: Sequence[float]) -> None:
        """Send a command now, or raise a `RenoError`. None is ever kept for later."""
        with self._lock:
            if self._session is None:
                raise RenoError("the port is not connected")
            data = self._session.command(stamp, values, self._now())
            try:
                self._serial.write(self._line_end + data)
                self._line_end = b""
            except _PORT_ERRORS as error:
                # Part may have gone, and a line's digits must not run on into the next line's.
                self._line_end = b"\n"
                with suppress(*_PORT_ERRORS):
                    self._serial.reset_output_buffer()
                raise RenoError(f"the port did not take it: {error}") from None
            self._counts["commands sent"] += 1

    def close(self) -> None:
        """Stop the thread and close the port."""
        self._closing.set()
        self._reader.join()

    def _stay_connected(self) -> None:
        while not self._closing.is_set():
            try:
                self._serial.open()
                self._send_at_once()
                self._read_while_alive()
            except _PORT_ERRORS as error:
                self._fault = f"{self._serial.port} is disconnected: {error}"
            with self._lock:
                self._session = None
            with suppress(*_PORT_ERRORS):
                # Closing would wait for unsent commands, and deliver them late.
                self._serial.reset_output_buffer()
            with suppress(*_PORT_ERRORS):
                self._serial.close()
            self._closing.wait(RETRY_SECONDS)

    def _send_at_once(self) -> None:
        """By default TCP holds a small write for an acknowledgement, and FTDI a read for 16 ms."""
        if connection := getattr(self._serial, "_socket", None):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        elif isinstance(self._serial, serial.Serial):
            with suppress(ValueError, NotImplementedError):  # The driver has no such mode.
                self._serial.set_low_latency_mode(True)

    def _read_while_alive(self) -> None:
        with self._lock:
            session = self._session = self._new_session(self._counts)
            self._counts["connections"] += 1
        self._fault = silent = f"no state comes from {self._serial.port}: check baud and protocol"
        heard = time.monotonic()
        while not self._closing.is_set():
            data = self._read()
            with self._lock:
                states = session.receive(data, self._now())
            for state in states:
                self._on_state(state)
            if states:
                heard, self._fault = time.monotonic(), ""
            elif time.monotonic() - heard > SILENCE_SECONDS:
                self._fault = session.fault or silent
                return

    def _read(self) -> bytes:
        data = self._serial.read(1)
        # For a socket, `in_waiting` is only ever 0 or 1.
        while data and len(data) < _LARGEST_READ and (waiting := self._serial.in_waiting):
            data += self._serial.read(waiting)
        return bytes(data)
