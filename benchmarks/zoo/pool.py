"""Runs a function of a seed on every core, one thread each."""

from multiprocessing import get_context

from threadpoolctl import threadpool_limits


def in_parallel(function, items):
    """The first item runs here, so that the workers inherit the compiled kernels."""
    first, *others = items
    with threadpool_limits(1):
        found = [function(first)]
        with get_context("fork").Pool() as pool:
            return found + pool.map(function, others, chunksize=4)
