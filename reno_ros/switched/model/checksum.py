"""The checksum of a model file. Layout does not count, nor whether a tool rewrote 1.0 as 1."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import numpy as np


def checksum(content: dict[str, Any]) -> str:
    """Return that of a file's fields. Raise `ValueError` if a number is not finite."""
    fields = {key: value for key, value in content.items() if key != "sha256"}
    is_first = content.get("version") == 1
    plain = json.loads(json.dumps(fields), parse_int=float) if is_first else _digested(fields)
    return hashlib.sha256(json.dumps(plain, sort_keys=True, allow_nan=False).encode()).hexdigest()


def _digested(value: Any) -> Any:
    """Replace numbers by a hash of their bytes, which takes far less time than their text does."""
    if isinstance(value, dict):
        return {str(key): _digested(own) for key, own in value.items()}
    numbers = np.array("")
    with suppress(ValueError):  # Rows of several lengths.
        numbers = np.asarray(value)
    if numbers.dtype.kind not in "biuf":
        return list(map(_digested, value)) if isinstance(value, list | tuple) else value
    if not np.isfinite(numbers).all():
        raise ValueError("a number is not finite")
    return hashlib.sha256((numbers + 0.0).astype("<f8").tobytes()).hexdigest()
