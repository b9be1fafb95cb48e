"""Images and occupancy grids as drivers publish them."""

import numpy as np
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image


def image(pixels, encoding, second=1, padding=0):
    """`pixels` is (rows, columns) or (rows, columns, channels), in the type that is sent."""
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    message = Image(height=len(pixels), width=pixels.shape[1], encoding=encoding)
    message.step, message.is_bigendian = rows.shape[1] + padding, int(pixels.dtype.byteorder == ">")
    message.data.frombytes(np.pad(rows, [(0, 0), (0, padding)], constant_values=255).tobytes())
    message.header.stamp.sec, message.header.frame_id = second, "camera"
    return message


def grid(cells, resolution, second=1):
    message = OccupancyGrid()
    message.info.height, message.info.width = cells.shape
    message.info.resolution, message.info.origin.position.x = resolution, -1.5
    message.data.frombytes(cells.astype(np.int8).tobytes())
    message.header.stamp.sec, message.header.frame_id = second, "map"
    return message


def values(message):
    """Read one of the node's outputs."""
    if isinstance(message, Image):
        return np.frombuffer(message.data, "<f4").reshape(message.height, message.width)
    return np.frombuffer(message.data, np.int8).reshape(message.info.height, message.info.width)
