"""Shares one thread between batches, so that a large one cannot starve the others."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from reno_ros.deadlines import spare_seconds
from reno_ros.errors import RenoError
from reno_ros.operators.answers import Refusal, Status
from reno_ros.operators.job import Job

# The longest that one batch keeps the thread, but for the part under way.
TURN_SECONDS = 1e-3
EXPIRED = Refusal(Status.EXPIRED, "the deadline passed")


def last_moment(arrival: int, deadline: int) -> int:
    """Return when an answer must be ready. All are in nanoseconds."""
    return deadline - round(1e9 * spare_seconds(1e-9 * (deadline - arrival)))


@dataclass(eq=False)
class Ticket:
    """A job, and how to end it: `finish` gets None, or why it is refused as a whole."""

    job: Job[Any]
    is_late: Callable[[], bool]
    finish: Callable[[Refusal | None], None]
    arrival: int = field(default_factory=time.monotonic_ns)


class Scheduler:
    """Gives the waiting jobs short turns, in rotation. Each ticket is finished exactly once."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._waiting: deque[Ticket] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, ticket: Ticket) -> None:
        """Give a new job its first turn at once. If too many then wait, shed the oldest."""
        self._turn(ticket)
        if len(self._waiting) > self._capacity:
            oldest = min(self._waiting, key=lambda each: each.arrival)
            self._waiting.remove(oldest)
            oldest.finish(
                Refusal(Status.UNAVAILABLE, "overloaded: newer requests displaced this one")
            )

    def work(self) -> None:
        """Give the next waiting job a turn."""
        if self._waiting:
            self._turn(self._waiting.popleft())

    def clear(self, why: Refusal) -> None:
        """Refuse every waiting job."""
        while self._waiting:
            self._waiting.popleft().finish(why)

    def _turn(self, ticket: Ticket) -> None:
        end = time.monotonic() + TURN_SECONDS
        while not ticket.is_late():
            if not ticket.job.remaining:
                return ticket.finish(None)
            if time.monotonic() > end:
                return self._waiting.append(ticket)
            try:
                ticket.job.advance()
            except (RenoError, MemoryError) as error:
                return ticket.finish(Refusal(Status.UNAVAILABLE, f"the work failed: {error!r}"))
        return ticket.finish(EXPIRED)
