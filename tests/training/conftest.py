from importlib.util import find_spec

import numpy as np
import pytest

from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def smooth_fields():
    """Return a maker of (count, channels, *grid) random fields, with 7 modes an axis."""

    def make(periodic, grid, count=48, channels=1, centring=""):
        frame = Frame(tuple(Axis(wraps, centring) for wraps in periodic), (7,) * len(grid))
        coefficients = np.random.default_rng(0).standard_normal((count, channels, *frame.modes))
        return frame.synthesise(coefficients / (1 + frame.frequencies([1] * len(grid))) ** 2, grid)

    return make


@pytest.fixture(scope="session")
def small():
    """The settings of a network that trains in a moment."""
    return {
        "stage_modes": (5, 16),
        "stage_widths": 2 * (6,),
        "stage_hidden": 2 * (4,),
        "stage_blocks": (1, 1),
    }
