"""Does long work in chunks that stay in the cache, and within `all_cores`, on several threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

CHUNK_ROWS = 8000
# More threads than this would mostly wait for the interpreter's lock.
_MOST_THREADS = 4

A = TypeVar("A")
B = TypeVar("B")

# The pool's own threads see None, so work that they share out again is done in place.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def all_cores(rows: int) -> Iterator[None]:
    """Give `each` the threads that BLAS may use, in BLAS's place, if `rows` are enough to gain.

    So `OMP_NUM_THREADS` and `threadpool_limits` govern both. No result depends on the number.
    """
    if rows <= CHUNK_ROWS:
        yield
        return
    blas = ThreadpoolController().select(user_api="blas")
    threads = min(_MOST_THREADS, min((found["num_threads"] for found in blas.info()), default=1))
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        token = _pool.set(pool if threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def each(compute: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """Map independent items, in order."""
    pool = _pool.get()
    return list((pool.map if pool else map)(compute, items))


def chunks(rows: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Cut rows into slices. No rows make one empty slice."""
    return [slice(first, first + size) for first in range(0, max(rows, 1), size)]


def by_chunks(compute: Callable[[slice], np.ndarray], rows: int) -> np.ndarray:
    """Return the array of which `compute` gives any slice of rows."""
    if rows <= CHUNK_ROWS:
        return compute(slice(rows))
    first, *others = chunks(rows)
    head = compute(first)
    whole = np.empty((rows, *head.shape[1:]), head.dtype)
    whole[first] = head
    each(lambda rows: np.copyto(whole[rows], compute(rows)), others)
    return whole
