"""What one call may spend, and what it has spent."""

import math
import time
from dataclasses import dataclass

from reno_ros.solver.problem import real_number, whole_number


@dataclass
class Effort:
    """Limits and counts. `centres` went to OSQP, and `fallbacks` of those on to HiGHS."""

    deadline: float = math.inf
    max_nodes: float = math.inf
    nodes: int = 0
    centres: int = 0
    fallbacks: int = 0

    @classmethod
    def limited(cls, timeout: float | None, max_nodes: int | None) -> "Effort":
        """Start the clock on a caller's limits. None means no limit."""
        effort = cls()
        if timeout is not None and not (isinstance(timeout, float) and timeout == math.inf):
            effort.deadline = time.monotonic() + real_number("timeout", timeout, 0)
        if max_nodes is not None:
            effort.max_nodes = whole_number("max_nodes", max_nodes, 0, 2**62)
        return effort

    @property
    def seconds_left(self) -> float:
        """The time to the deadline, or 0 after it."""
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def is_spent(self) -> bool:
        """Whether the search must stop."""
        return self.nodes >= self.max_nodes or time.monotonic() >= self.deadline
