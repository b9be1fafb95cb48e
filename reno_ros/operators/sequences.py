"""A request's parameters and controls, checked and spread over its samples and steps."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.errors import RenoError
from reno_ros.operators.fields import Singles, as_singles
from reno_ros.operators.signature import Signature


class RunInputs(NamedTuple):
    """The (samples, channels, *grid) first state, and (samples, steps, ...) of the other two."""

    state: Singles
    controls: Singles
    parameters: Singles


def run_inputs(
    signature: Signature,
    initial: ArrayLike,
    steps: int | None,
    controls: ArrayLike | None,
    parameters: ArrayLike | None,
    max_values: int,
) -> RunInputs:
    """Return read-only views of a rollout's arguments, or raise a `RenoError` with the cause."""
    size, channels = len(signature.outputs), len(signature.inputs)
    if size > channels:
        raise RenoError("a model with more outputs than inputs cannot be stepped")
    first, axes = as_singles(initial, "initial", max_values), len(signature.geometry.axes)
    wanted = channels if controls is None else size
    if first.ndim != 2 + axes or first.shape[1] != wanted:
        hint = f", or of {size} channels with `controls`" * (wanted != size)
        shape = ", ".join(["samples", str(wanted), *["points"] * axes])
        raise RenoError(f"initial must be ({shape}){hint}, not {first.shape}")
    each = (channels - size, *first.shape[2:])
    given = first[:, None, size:]
    if controls is not None:
        given = as_singles(controls, "controls", max_values)
        if given.shape[2:] != each:
            shape = ", ".join(map(str, ["samples", "steps", *each]))
            raise RenoError(f"controls must be ({shape}), not {given.shape}")
    scalars = as_singles(() if parameters is None else parameters, "parameters", max_values)
    sequences = {"controls": given} if controls is not None else {}
    if scalars.ndim == 3:
        sequences["parameters"] = scalars
    length: Any = next((a.shape[1] for a in sequences.values()), None) if steps is None else steps
    if not isinstance(length, int | np.integer) or not 1 <= length <= max_values:
        raise RenoError(f"steps must be a whole number from 1 to {max_values}, not {length}")
    length = int(length)
    count = next((len(a) for a in (first, *sequences.values()) if len(a) != 1), 1)
    for name, array in sequences.items():
        if len(array) not in (1, count) or array.shape[1] != length:
            raise RenoError(f"{name} is {array.shape}, for {count} samples of {length} steps")
    if scalars.ndim == 3:
        rows = scalars.reshape(len(scalars) * length, scalars.shape[2])
        scalars = parameter_rows(rows, len(rows), signature).reshape(scalars.shape)
    else:
        scalars = parameter_rows(scalars, count, signature)[:, None]
    return RunInputs(
        np.broadcast_to(first[:, :size], (count, size, *each[1:])),
        np.broadcast_to(given, (count, length, *each)),
        np.broadcast_to(scalars, (count, length, len(signature.parameters))),
    )


def steps_of(cotangent: Singles, signature: Signature) -> int:
    """Return the steps of the rollout that a cotangent is shaped as."""
    if cotangent.ndim != 3 + len(signature.geometry.axes):
        raise RenoError(f"the cotangent must be shaped as the states, not {cotangent.shape}")
    return int(cotangent.shape[1])


def error_cotangents(given: ArrayLike, shape: tuple[int, ...]) -> Singles:
    """Return a weight for each error estimate, from that many or from one for all."""
    weights = as_singles(given, "error_cotangent")
    if weights.size not in (1, math.prod(shape)) or not np.isfinite(weights).all():
        raise RenoError(f"error_cotangent must be finite, and one number or {shape}")
    return np.resize(weights, shape)


def parameter_rows(parameters: ArrayLike | None, count: int, signature: Signature) -> Singles:
    """Return the (count, scalars) parameters, from a row for each sample or one for all."""
    wanted = len(signature.parameters)
    if parameters is None and not wanted:
        return np.empty((count, 0), np.float32)
    values = as_singles(() if parameters is None else parameters, "parameters")
    if values.shape == (count, wanted) or (values.ndim < 2 and values.size == count * wanted):
        return values.reshape(count, wanted)
    if values.size == wanted:
        return np.broadcast_to(values.ravel(), (count, wanted))
    names = ", ".join(channel.name for channel in signature.parameters) or "none"
    raise RenoError(
        f"the model's parameters are: {names}. Give one row, or one for each of {count} samples, "
        f"not the shape {values.shape}"
    )
