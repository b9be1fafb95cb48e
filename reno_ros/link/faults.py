"""A connection that delays and loses what it carries, for simulated robots."""

import random
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")


class FaultyLine(Generic[T]):
    """Holds each item for `delay` ticks, and loses the share `dropouts` of them."""

    def __init__(self, delay: int, dropouts: float, seed: int) -> None:
        self._dropouts, self._chance = dropouts, random.Random(seed)
        self._under_way: deque[T | None] = deque([None] * delay)

    def tick(self, item: T) -> T | None:
        """Put an item in, and return the one that comes out."""
        self._under_way.append(None if self._chance.random() < self._dropouts else item)
        return self._under_way.popleft()
