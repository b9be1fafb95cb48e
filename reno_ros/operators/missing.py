"""Fills the pixels that a sensor did not measure."""

import numpy as np

from reno_ros.operators.fields import Singles


def fill_missing(plane: Singles, missing: np.ndarray) -> None:
    """Give each pixel of these flat indices the mean of its known neighbours, from the rim in.

    Works in place, and at a cost that grows with the holes and not with the image.
    """
    (height, width), flat = plane.shape, plane.reshape(-1)
    flat[missing] = np.nan
    rows, columns = np.divmod(missing, width)
    # At an edge, a pixel stands in for its absent neighbour, and counts as unknown.
    steps = [-width * (rows > 0), width * (rows < height - 1), -1 * (columns > 0)]
    neighbours = missing + np.array([*steps, columns < width - 1])
    while len(missing):
        around = flat[neighbours]
        known = ~np.isnan(around)
        counts = known.sum(axis=0)
        if not counts.any():
            return
        with np.errstate(invalid="ignore"):
            flat[missing] = np.where(known, around, 0).sum(axis=0) / counts
        missing, neighbours = missing[counts == 0], neighbours[:, counts == 0]
