"""Between `sensor_msgs/Image` or `nav_msgs/OccupancyGrid`, and arrays."""

import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles

Raster: TypeAlias = Image | OccupancyGrid

FULL_CELL, UNKNOWN_CELL = 100, -1
_DEPTHS = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
# By REP 118, a 16UC1 image counts millimetres. This is one of them in each unit of length.
_MILLIMETRE = {"mm": 1.0, "cm": 0.1, "m": 1e-3}


class Pixels(NamedTuple):
    """A (channels, rows, columns) view of a message. `blank` is the count that means unknown."""

    counts: np.ndarray
    blank: int | None

    def missing(self, plane: np.ndarray) -> np.ndarray:
        """Return the flat indices of one channel's pixels that hold no measurement."""
        if plane.dtype.kind == "f":
            return np.flatnonzero(~np.isfinite(plane))
        return np.empty(0, int) if self.blank is None else np.flatnonzero(plane == self.blank)


def pixels_of(message: Raster) -> Pixels:
    """Read a message. Colours come as red, green and blue, without alpha."""
    if isinstance(message, OccupancyGrid):
        shape = 1, message.info.height, message.info.width
        if not 0 < len(message.data) == shape[1] * shape[2]:
            raise RenoError(f"the grid has {len(message.data)} cells, for {shape[2]} × {shape[1]}")
        return Pixels(np.frombuffer(message.data, np.int8).reshape(shape), UNKNOWN_CELL)
    kind, stored, kept = _layout(message.encoding, bool(message.is_bigendian))
    pixel, height, width = stored * kind.itemsize, message.height, message.width
    if not 0 < width * pixel <= message.step or not 0 < height * message.step <= len(message.data):
        raise RenoError(
            f"the image has {len(message.data)} bytes, for {width} × {height} pixels of "
            f"{message.encoding} with a step of {message.step}"
        )
    strides = kind.itemsize, message.step, pixel
    counts = np.ndarray((stored, height, width), kind, message.data, strides=strides)[kept]
    return Pixels(counts, 0 if message.encoding == "16UC1" else None)


def usual_scale(message: Raster, unit: str) -> float:
    """Return what one count is worth by ROS's conventions, for a channel of this unit."""
    if isinstance(message, OccupancyGrid):
        return 1 / FULL_CELL
    return _MILLIMETRE.get(unit, _MILLIMETRE["m"]) if message.encoding == "16UC1" else 1.0


def fill_raster(message: Raster, plane: Singles, frame: Raster) -> None:
    """Pack (rows, columns) pixels into a message, as lying where `frame` does."""
    message.header = frame.header
    del message.data[:]
    if isinstance(message, OccupancyGrid):
        message.info = frame.info
        cells = np.rint(plane).clip(0, FULL_CELL)
        cells[np.isnan(cells)] = UNKNOWN_CELL
        message.data.frombytes(cells.astype(np.int8).tobytes())
    else:
        message.height, message.width = plane.shape
        message.encoding, message.step = "32FC1", 4 * plane.shape[1]
        message.data.frombytes(np.ascontiguousarray(plane, "<f4").data.cast("B"))


@lru_cache(maxsize=16)
def _layout(encoding: str, is_bigendian: bool) -> tuple[np.dtype, int, slice]:
    """Return a value's type, the values in a pixel, and which of them are channels."""
    order = "<>"[is_bigendian]
    if found := re.fullmatch(r"(mono|rgba?|bgra?)(8|16)", encoding):
        stored = 1 if found[1] == "mono" else len(found[1])
        kept = slice(2, None, -1) if encoding.startswith("bgr") else slice(3)
        return np.dtype(order + _DEPTHS[found[2] + "U"]), stored, kept
    if found := re.fullmatch(rf"({'|'.join(_DEPTHS)})C([1-9]\d?)?", encoding):
        return np.dtype(order + _DEPTHS[found[1]]), int(found[2] or 1), slice(None)
    raise RenoError(
        f"the encoding {encoding[:40]!r} is not read: use mono, rgb or bgr, or a type such as 32FC1"
    )
