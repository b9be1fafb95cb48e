"""Lets a simulated robot wait for a controller that its machine cannot run in real time."""

import time


class Lockstep:
    """Waits up to `patience` seconds for each answer, but only of a controller that is talking."""

    def __init__(self, patience: float) -> None:
        self._patience, self._is_talking = patience, False
        self._sampled_at, self._sample_time, self._is_answered = 0.0, -1, False

    def sampled(self, sample_time: int) -> None:
        """Note that a sample has gone out."""
        self._sampled_at, self._sample_time, self._is_answered = (
            time.monotonic(),
            sample_time,
            False,
        )

    def heard(self, sample_time: int) -> None:
        """Note a command, and which sample it answers."""
        self._is_talking = True
        self._is_answered |= sample_time == self._sample_time

    def seconds_to_wait(self) -> float:
        """Return how much longer the next step should wait. 0 is not at all."""
        if self._is_answered or not self._is_talking:
            return 0.0
        left = self._sampled_at + self._patience - time.monotonic()
        self._is_talking = left > 0
        return max(left, 0.0)
