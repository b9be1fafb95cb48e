"""Where the channels are in the user's arrays. A wrong guess would train a model of nonsense."""

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles, as_singles
from reno_ros.operators.signature import MAX_AXES

LAYOUTS = ("auto", "channels-first", "channels-last", "no-channels")
# More channels than this are more likely the points of an axis.
USUAL_CHANNELS = 7


def channels_first(values: ArrayLike, name: str, layout: str, leading: int = 1) -> Singles:
    """Return an array whose channels follow its `leading` dimensions, which count samples."""
    array = as_singles(values, name)
    each = array.shape[leading:]
    if not each:
        return array
    if layout == "no-channels":
        return np.expand_dims(array, leading)
    if layout == "channels-last":
        return np.moveaxis(array, -1, leading)
    if layout == "auto" and (len(each) == 1 or each[0] > USUAL_CHANNELS):
        first = "samples" if leading == 1 else "runs, steps"
        is_last = len(each) > 1 and (each[-1] <= USUAL_CHANNELS or len(each) > MAX_AXES)
        likely, shape = (
            ("channels-last", "*grid, channels") if is_last else ("no-channels", "*grid")
        )
        otherwise = f", or channels-first if there are {each[0]} channels" * (len(each) > 1)
        raise RenoError(
            f"{name} must be ({first}, channels, *grid), and {array.shape} looks like "
            f"({first}, {shape}). State it with --layout {likely}{otherwise}"
        )
    return array
