"""Hides numba's start-up, about a second, behind the reading of a log."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def loading_identifier() -> Iterator[None]:
    """Import the identifier on another thread during the block, and make numba ready to run."""
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(_load)
        yield
        loaded.result()


def _load() -> None:
    import_module("reno_ros.switched.offline")
    import numpy as np

    from reno_ros.switched.sums import column_moments

    column_moments(np.ones((1, 1)))  # numba finishes importing itself at the first call.
