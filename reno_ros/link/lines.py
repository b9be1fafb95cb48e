"""Plain lines of numbers, as an Arduino's `Serial.print` writes them."""

import math
import re
from collections.abc import Sequence

from reno_ros.link.splitter import Splitter

MAX_LINE_BYTES = 2048

_SEPARATOR = re.compile(rb"\s*[,;]\s*|\s+")
# The Serial Plotter's `name:value`.
_LABEL = re.compile(rb"(?<![\w/])[A-Za-z_][\w/]*:\s*")
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


class LineParser(Splitter[tuple[float, ...]]):
    """Finds the lines of exactly `width` finite numbers.

    The first line is dropped: a port opens mid-line, and "12.5" cut to "2.5" still reads well.
    """

    def __init__(self, width: int) -> None:
        super().__init__(b"\n", MAX_LINE_BYTES)
        self._width, self._has_begun = width, False

    def feed(self, data: bytes) -> list[tuple[float, ...]]:
        data = data.replace(b"\r", b"\n")
        if not self._has_begun:
            _, line_end, data = data.partition(b"\n")
            self._has_begun = bool(line_end)
        return super().feed(data)

    def parse(self, piece: bytes) -> tuple[float, ...] | None:
        cells = _SEPARATOR.split(_LABEL.sub(b"", piece).strip().rstrip(b",;"))
        if len(cells) != self._width or not all(map(_NUMBER.fullmatch, cells)):
            return None
        values = tuple(map(float, cells))
        return values if all(map(math.isfinite, values)) else None


def encode_line(values: Sequence[float]) -> bytes:
    """Write numbers with no exponent, which Arduino's `parseFloat` cannot read."""
    return ",".join(f"{value:.6f}" for value in values).encode() + b"\n"
