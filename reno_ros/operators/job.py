"""A batch that is answered a part at a time, so that memory stays bounded and others can cut in."""

from collections.abc import Callable

import numpy as np

from reno_ros.operators.answers import Answers, Refusal
from reno_ros.operators.frames import Shape


class Job:
    """Fills `answers` as it advances. `answer(rows)` answers one part."""

    def __init__(self, answer: Callable[[slice], Answers], shape: Shape, part: int) -> None:
        self._answer, self._part, self._next = answer, part, 0
        losses = np.full((2, shape[0]), np.nan)
        self.answers = Answers(np.empty(shape, np.float32), {}, losses[0], losses[1])

    @property
    def remaining(self) -> int:
        """The samples still to answer."""
        return max(len(self.answers.fields) - self._next, 0)

    def advance(self) -> None:
        """Answer the next part."""
        rows = slice(self._next, self._next + self._part)
        part, whole = self._answer(rows), self.answers
        whole.fields[rows] = part.fields
        whole.input_loss[rows], whole.output_loss[rows] = part.input_loss, part.output_loss
        whole.refusals.update({rows.start + index: why for index, why in part.refusals.items()})
        self._next = rows.stop

    def abandon(self, why: Refusal) -> None:
        """Refuse the samples that are left."""
        fields = self.answers.fields
        fields[self._next :] = np.nan
        self.answers.refusals.update(dict.fromkeys(range(self._next, len(fields)), why))
        self._next = len(fields)
