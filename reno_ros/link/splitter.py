"""Cuts a byte stream at a delimiter, in bounded memory, however the bytes are chunked."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

T = TypeVar("T")


class Splitter(ABC, Generic[T]):
    """`damaged` counts the pieces that were over `longest` bytes, or that `parse` refused."""

    def __init__(self, delimiter: bytes, longest: int) -> None:
        self._delimiter, self._longest = delimiter, longest
        self._tail = b""
        self.damaged = 0

    @abstractmethod
    def parse(self, piece: bytes) -> T | None:
        """Read the bytes between two delimiters, or return None if they are damaged."""

    def feed(self, data: bytes) -> list[T]:
        """Take bytes, and return what they complete."""
        *pieces, tail = (self._tail + data).split(self._delimiter)
        # One byte too many is enough to refuse the piece when it ends.
        self._tail = tail[: self._longest + 1]
        parsed = [self.parse(p) if len(p) <= self._longest else None for p in pieces if p]
        whole = [item for item in parsed if item is not None]
        self.damaged += len(parsed) - len(whole)
        return whole
