"""The device's end of a pseudo-terminal, which a host opens as it would a serial port."""

import os
import select
import tty
from contextlib import suppress
from pathlib import Path

from reno_ros.errors import RenoError
from reno_ros.files import PathLike

_LARGEST_READ = 4096


class PseudoTerminal:
    """`path` becomes a link to the host's end, as udev makes one for a real device."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        # Holding the host's end open keeps its raw mode, and spares reads an error.
        self._device, self._host = os.openpty()
        tty.setraw(self._host)
        os.set_blocking(self._device, False)
        self._name = os.ttyname(self._host)
        try:
            # A killed simulator leaves its link behind.
            if self._path.is_symlink() and self._path.readlink().parent == Path(self._name).parent:
                self._path.unlink()
            self._path.symlink_to(self._name)
        except OSError as error:
            self.close()
            raise RenoError(f"cannot make the port {path}: {error.strerror}") from None

    def read(self, timeout: float = 0.0) -> bytes:
        """Return what has arrived, waiting at most this many seconds for it."""
        if timeout:
            select.select([self._device], [], [], timeout)
        try:
            return os.read(self._device, _LARGEST_READ)
        except BlockingIOError:
            return b""

    def write(self, data: bytes) -> None:
        """Send what fits. As on a wire, the rest is lost if nobody reads."""
        with suppress(BlockingIOError):
            os.write(self._device, data)

    def close(self) -> None:
        """Pull the cable."""
        with suppress(OSError):
            if str(self._path.readlink()) == self._name:
                self._path.unlink()
        os.close(self._device)
        os.close(self._host)
