"""Between the surrogate messages and arrays."""

import json
import math
from array import array
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from reno_interfaces.msg import Field, SurrogateAnswer, SurrogateInfo
from reno_ros.errors import RenoError, unknown_name
from reno_ros.operators.answers import Refusal, Status, Verdicts
from reno_ros.operators.fields import Singles, as_singles
from reno_ros.operators.signature import MAX_AXES, Geometry
from reno_ros.operators.surrogate import Surrogate
from reno_ros.operators.verification import as_text, is_exact

_CODES = {"cell": Field.CELL, "node": Field.NODE}
_NAMES = {code: name for name, code in _CODES.items()}
# An extent may have been through a float32, or been typed to a few digits.
_EXTENT_TOLERANCE = 1e-5


def field_message(
    values: ArrayLike,
    centring: Sequence[str] = (),
    extent: Sequence[float] = (),
    periodic: Sequence[bool] = (),
) -> Field:
    """Pack a (samples, channels, *grid) array. What is left empty means the model's own."""
    fields = as_singles(values, "a field")
    if fields.ndim < 3:
        raise RenoError(f"a field must be (samples, channels, *grid), not {fields.shape}")
    for name in set(centring) - _CODES.keys():
        raise unknown_name("centring", name, _CODES)
    return fill_field(Field(), fields, centring, extent, periodic)


def fill_field(
    field: Field,
    values: Singles,
    centring: Sequence[str],
    extent: Sequence[float],
    periodic: Sequence[bool],
) -> Field:
    """Pack an array into an empty field. A message's parts are slow to make, so they are filled."""
    field.samples, field.channels = values.shape[:2]
    field.shape.extend(values.shape[2:])
    field.extent.extend(map(float, extent))
    field.periodic.extend(map(bool, periodic))
    field.centring.extend(_CODES[name] for name in centring)
    field.data.frombytes(values.tobytes())
    return field


def field_array(field: Field) -> Singles:
    """Unpack a field as a (samples, channels, *grid) view of its data."""
    if not 1 <= len(field.shape) <= MAX_AXES or 0 in (field.channels, *field.shape):
        raise RenoError(f"a field needs channels, and 1 to {MAX_AXES} axes that have points")
    shape = (field.samples, field.channels, *field.shape)
    if not field.samples or math.prod(shape) != len(field.data):
        raise RenoError(f"the field has {len(field.data)} values, for the shape {shape}")
    return np.frombuffer(field.data, np.float32).reshape(shape)


def checked_centring(field: Field, geometry: Geometry) -> tuple[str, ...]:
    """Return a field's centring. Raise if its domain is not the model's."""
    if field.periodic and tuple(field.periodic) != geometry.periodic:
        raise RenoError(f"periodic must be the model's, {list(geometry.periodic)}")
    if field.extent and not (
        len(field.extent) == len(geometry.extent)
        and np.allclose(field.extent, geometry.extent, rtol=_EXTENT_TOLERANCE, atol=0)
    ):
        raise RenoError(f"the extent must be the model's, {list(geometry.extent)}")
    if (
        len(field.centring) not in (0, len(geometry.axes))
        or not set(field.centring) <= _NAMES.keys()
    ):
        raise RenoError("centring must be CELL or NODE for each axis, or empty")
    return tuple(_NAMES[code] for code in field.centring) or geometry.centring


def fill_verdicts(message: SurrogateAnswer, verdicts: Verdicts, count: int) -> None:
    """Pack the statuses and the errors of the first `count` samples into a new message."""
    statuses, reasons = bytearray(count), [""] * count
    for index, why in verdicts.refusals.items():
        if index < count:
            statuses[index], reasons[index] = why
    message.valid, message.reasons = count == len(verdicts.error) and not any(statuses), reasons
    message.status.frombytes(statuses)
    message.error.fromlist(verdicts.error[:count].ravel().tolist())


def fill_refusal(message: SurrogateAnswer, why: Refusal) -> None:
    """Pack the refusal of a whole request into a new message."""
    message.status, message.reasons = [int(why.status)], [why.reason]


def unpacked_refusals(message: SurrogateAnswer, count: int, late: Refusal) -> dict[int, Refusal]:
    """Return the refusals among `count` samples. Those that the answer leaves out are `late`.

    Raises a `RenoError` if the request was refused as a whole, and not for its deadline.
    """
    if not message.output.samples and set(message.status) - {Status.EXPIRED}:
        raise RenoError(f"the request is refused: {'; '.join(message.reasons)}")
    answered = len(message.status) if message.output.samples else 0
    verdicts = zip(range(answered), message.status, message.reasons, strict=False)
    refusals = {i: Refusal(Status(status), reason) for i, status, reason in verdicts if status}
    return refusals | dict.fromkeys(range(answered, count), late)


def unpacked(values: array, shape: tuple[int, ...]) -> Singles:
    """Return a message's float32 values in this shape, with NaN for those that it leaves out."""
    given, size = np.frombuffer(values, np.float32), math.prod(shape)
    if len(given) > size or len(given) % (math.prod(shape[1:]) or 1):
        raise RenoError("the node's model has changed: call describe() again")
    if len(given) == size:
        return given.reshape(shape)
    whole = np.full(size, np.nan, np.float32)
    whole[: len(given)] = given
    return whole.reshape(shape)


def info_message(name: str, surrogate: Surrogate) -> SurrogateInfo:
    """Describe a served model."""
    signature, certificate = surrogate.signature, surrogate.certificate
    geometry = signature.geometry
    nothing = np.empty((0, len(signature.inputs), *geometry.grid), np.float32)
    labels = {
        f"{role}_{label}s": [getattr(channel, label) for channel in getattr(signature, f"{role}s")]
        for role in ("input", "output", "parameter")
        for label in ("name", "unit")
    }
    return SurrogateInfo(
        name=name,
        input=field_message(nothing, geometry.centring, geometry.extent, geometry.periodic),
        exact=is_exact(certificate, signature),
        aliasing=certificate.aliasing,
        imported=certificate.imported,
        estimates_error=bool(certificate.error_limit),
        tested_steps=certificate.horizon,
        summary=as_text(certificate, signature),
        signature=json.dumps(asdict(signature)),
        held_out_error=certificate.held_out_median,
        certificate=json.dumps(asdict(certificate)),
        **labels,
    )
