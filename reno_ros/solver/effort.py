"""What one call may spend, and what it has spent."""

import math
import time
from dataclasses import dataclass


@dataclass
class Effort:
    """Limits and counts. `centres` went to OSQP, and `fallbacks` of those on to HiGHS."""

    deadline: float = math.inf
    max_nodes: float = math.inf
    nodes: int = 0
    centres: int = 0
    fallbacks: int = 0

    @property
    def seconds_left(self) -> float:
        """The time to the deadline, or 0 after it."""
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def is_spent(self) -> bool:
        """Whether the search must stop."""
        return self.nodes >= self.max_nodes or time.monotonic() >= self.deadline
