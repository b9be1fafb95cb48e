"""A batch that is answered a part at a time, so that memory stays bounded and others can cut in."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.operators.answers import Answers, Refusal
from reno_ros.operators.frames import Shape


class Workers:
    """Shares out a batch's parts. Unlike one small operation, those scale with the threads."""

    def __init__(self, threads: int = 1) -> None:
        if threads < 1:
            raise RenoError(f"threads must be at least 1, not {threads}")
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None

    def run(self, work: Callable[[slice], None], start: int, stop: int, part: int) -> None:
        """Call `work` on the rows from `start` to `stop`, at most `part` of them at a time."""
        part = max(min(part, math.ceil((stop - start) / self.threads)), 1)
        parts = [slice(first, min(first + part, stop)) for first in range(start, stop, part)]
        list(self._pool.map(work, parts) if self._pool and len(parts) > 1 else map(work, parts))


class Job:
    """Fills `answers` as it advances. `answer(rows)` answers one part."""

    def __init__(
        self, answer: Callable[[slice], Answers], shape: Shape, part: int, workers: Workers
    ) -> None:
        self._answer, self._part, self._workers, self._next = answer, part, workers, 0
        self.answers = Answers(np.empty(shape, np.float32), {}, *np.full((3, shape[0]), np.nan))

    @property
    def remaining(self) -> int:
        """The samples still to answer."""
        return max(len(self.answers.fields) - self._next, 0)

    def advance(self) -> None:
        """Answer the next part on each thread."""
        stop = self._next + min(self._part * self._workers.threads, self.remaining)
        self._workers.run(self._fill, self._next, stop, self._part)
        self._next = stop

    def abandon(self, why: Refusal) -> None:
        """Refuse the samples that are left."""
        fields = self.answers.fields
        fields[self._next :] = np.nan
        self.answers.refusals.update(dict.fromkeys(range(self._next, len(fields)), why))
        self._next = len(fields)

    def _fill(self, rows: slice) -> None:
        part, whole = self._answer(rows), self.answers
        whole.fields[rows], whole.error[rows] = part.fields, part.error
        whole.input_loss[rows], whole.output_loss[rows] = part.input_loss, part.output_loss
        whole.refusals.update({rows.start + index: why for index, why in part.refusals.items()})
