"""A batch that is answered a part at a time, so that memory stays bounded and others can cut in."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.operators.answers import Verdicts, expired

V = TypeVar("V", bound=Verdicts)
# Answers some rows. One that takes long is a generator, which yields where it may be paused.
Work = Callable[[slice], Iterator[None] | None]


class Workers:
    """Shares out a batch's parts. Unlike one small operation, those scale with the threads."""

    def __init__(self, threads: int = 1) -> None:
        if threads < 1:
            raise RenoError(f"threads must be at least 1, not {threads}")
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def resume(self, parts: list[Iterator[None]]) -> list[Iterator[None]]:
        """Run each part to its next pause. Return those that have not ended."""
        mapper = self._pool.map if self._pool and len(parts) > 1 else map
        ended = mapper(lambda part: next(part, True), parts)
        return [part for part, has_ended in zip(parts, ended, strict=True) if not has_ended]


class Job(Generic[V]):
    """Fills `result` as it advances. `arrays` are the result's, with a row for each sample."""

    def __init__(
        self, work: Work, result: V, arrays: Sequence[np.ndarray], part: int, workers: Workers
    ) -> None:
        self.result, self.done = result, 0
        self._work, self._arrays, self._part, self._workers = work, arrays, part, workers
        self._parts: list[Iterator[None]] = []
        self._begun = 0

    @property
    def remaining(self) -> int:
        """The samples still to answer."""
        return len(self.result.error) - self.done

    @property
    def done_bytes(self) -> int:
        """The size of the answers so far."""
        return sum(array[: self.done].nbytes for array in self._arrays)

    def advance(self) -> None:
        """Do a few milliseconds of work on each thread."""
        if not self._parts:
            size = min(self._part, math.ceil(self.remaining / self._workers.threads))
            self._begun = self.done + min(size * self._workers.threads, self.remaining)
            firsts = range(self.done, self._begun, size)
            self._parts = [_steps(self._work, slice(n, min(n + size, self._begun))) for n in firsts]
        self._parts = self._workers.resume(self._parts)
        if not self._parts:
            self.done = self._begun

    def finish(self, timeout: float = math.inf) -> V:
        """Return the result. Samples that are not done within `timeout` seconds are refused."""
        deadline = time.monotonic() + timeout
        while self.remaining and time.monotonic() < deadline:
            self.advance()
        for array in self._arrays:
            array[self.done :] = np.nan
        left = range(self.done, len(self.result.error))
        self.result.refusals.update(dict.fromkeys(left, expired(timeout)))
        return self.result


def _steps(work: Work, rows: slice) -> Iterator[None]:
    """Not a method: a job that is dropped half-way must be freed at once, with its arrays."""
    yield from work(rows) or ()
