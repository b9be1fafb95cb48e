"""The binary wire format: 0x00, COBS(header, float32 values, CRC-32), 0x00, all little-endian."""

import math
import struct
import zlib
from enum import IntEnum
from typing import NamedTuple

from cobs import cobs

from reno_ros.errors import RenoError
from reno_ros.link.splitter import Splitter

MAX_VALUES = 96
SEQUENCE_WRAP = 2**16
TIME_WRAP = 2**32
# A state's `span` while the device runs its own safe behaviour.
NO_COMMAND = TIME_WRAP - 1

_HEADER = struct.Struct("<BHII")
_CRC = struct.Struct("<I")
_VALUE_BYTES = 4
# COBS adds one byte, and one more for every 254.
_LONGEST = _HEADER.size + _VALUE_BYTES * MAX_VALUES + _CRC.size + 2


class Kind(IntEnum):
    """A frame's first byte."""

    STATE = 1
    COMMAND = 2


class SerialFrame(NamedTuple):
    """`time` and `span` are microseconds of the device's clock.

    A state was sampled at `time`, and `span` is the age of the command in force.
    A command answers the state of `time`, and expires `span` after it.
    """

    kind: Kind
    sequence: int
    time: int
    span: int
    values: tuple[float, ...]


def encode(frame: SerialFrame) -> bytes:
    """Return the frame's bytes. The sequence number and the time wrap around."""
    kind, sequence, time, span, values = frame
    if len(values) > MAX_VALUES:
        raise RenoError(f"a frame holds at most {MAX_VALUES} values, not {len(values)}")
    if kind == Kind.COMMAND and not all(map(math.isfinite, values)):
        raise RenoError("a command holds NaN or infinity")
    try:
        body = _HEADER.pack(kind, sequence % SEQUENCE_WRAP, time % TIME_WRAP, span)
        body += struct.pack(f"<{len(values)}f", *values)
    except (struct.error, OverflowError) as error:
        raise RenoError(f"the frame does not fit the wire format: {error}") from None
    # The leading zero ends whatever noise came before, so that no whole frame is lost to it.
    return b"\0" + cobs.encode(body + _CRC.pack(zlib.crc32(body))) + b"\0"


class FrameParser(Splitter[SerialFrame]):
    """Finds the whole frames in a byte stream."""

    def __init__(self) -> None:
        super().__init__(b"\0", _LONGEST)

    def parse(self, piece: bytes) -> SerialFrame | None:
        try:
            packet = cobs.decode(piece)
        except cobs.DecodeError:
            return None
        body, checksum = packet[: -_CRC.size], packet[-_CRC.size :]
        count, spare = divmod(len(body) - _HEADER.size, _VALUE_BYTES)
        if count < 0 or spare or checksum != _CRC.pack(zlib.crc32(body)):
            return None
        kind, sequence, time, span = _HEADER.unpack_from(body)
        if kind not in (Kind.STATE, Kind.COMMAND):
            return None
        values = struct.unpack_from(f"<{count}f", body, _HEADER.size)
        return SerialFrame(Kind(kind), sequence, time, span, values)
