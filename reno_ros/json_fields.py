"""Checked fields of a parsed JSON object. Each raises `ValueError` with the field's name."""

from typing import Any

import numpy as np


def array(
    content: dict[str, Any],
    key: str,
    shape: tuple[int, ...],
    low: float = -1e300,
    high: float = 1e300,
    kind: type = float,
) -> np.ndarray:
    """Return numbers of this shape, within the limits."""
    found = np.array(content[key], dtype=float)
    if not found.size and 0 in shape:  # JSON loses the later axes of an empty array.
        found = found.reshape(shape)
    if found.shape != shape or not ((found >= low) & (found <= high)).all():
        raise ValueError(f"{key} must be numbers from {low:g} to {high:g}, in the shape {shape}")
    return found.astype(kind)


def number(content: dict[str, Any], key: str, low: float = -1e300, high: float = 1e300) -> float:
    """Return one number."""
    return float(array(content, key, (), low, high))


def count(content: dict[str, Any], key: str) -> int:
    """Return a whole number that fits a message's field."""
    return int(array(content, key, (), 0, 2**31 - 1))


def indices(content: dict[str, Any], key: str, size: int, *shape: int) -> np.ndarray:
    """Return rows of indices into `size` things. Compiled code would not check them."""
    return array(content, key, (len(content[key]), *shape), 0, size - 1, np.int64)


def texts(content: dict[str, Any], key: str) -> tuple[str, ...]:
    """Return a list of texts."""
    if not isinstance(content[key], list) or not all(isinstance(t, str) for t in content[key]):
        raise ValueError(f"{key} must be a list of texts")
    return tuple(content[key])
