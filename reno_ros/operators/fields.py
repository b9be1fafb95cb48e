"""Batches of sampled functions, as (samples, channels, *grid) arrays."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reno_ros.errors import RenoError

Singles = NDArray[np.float32]
Reals = NDArray[np.floating[Any]]
T = TypeVar("T")

# Values worked on at once: 8 MB in float64.
CHUNK_VALUES = 1 << 20


def as_singles(values: ArrayLike, name: str, most: float = math.inf) -> Singles:
    """Convert at most `most` values to float32. One too large for it becomes infinite."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise RenoError(f"{name} must be a rectangular array: {error}") from None
    if array.size > most:
        raise RenoError(f"{name} has {array.size} values, which pass the limit of {most}")
    if array.dtype == np.float32:
        return array
    if array.dtype.kind not in "biuf":
        raise RenoError(f"{name} must hold real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        return array.astype(np.float32)


def chunks(fields: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yield a batch in parts that are small enough to copy."""
    step = max(1, CHUNK_VALUES // math.prod(fields.shape[1:]))
    for start in range(0, len(fields), step):
        yield fields[start : start + step]


def per_axis(entries: Sequence[T], axes: int, name: str) -> tuple[T, ...]:
    """Return one entry an axis, from that many or from one for all."""
    if len(entries) not in (1, axes):
        raise RenoError(f"{name} has {len(entries)} entries, for a field with {axes} axes")
    return tuple(entries) * (axes // len(entries))
