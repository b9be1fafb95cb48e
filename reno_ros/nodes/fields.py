"""Between the surrogate messages and arrays."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from reno_interfaces.msg import Field, SurrogateAnswer, SurrogateInfo
from reno_ros.errors import RenoError, unknown_name
from reno_ros.operators.answers import Answers, Refusal, Status
from reno_ros.operators.fields import Singles, as_singles
from reno_ros.operators.signature import MAX_AXES, Geometry
from reno_ros.operators.surrogate import Surrogate
from reno_ros.operators.verification import is_exact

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
    return _filled(Field(), fields, centring, extent, periodic)


def _filled(
    field: Field,
    values: Singles,
    centring: Sequence[str],
    extent: Sequence[float],
    periodic: Sequence[bool],
) -> Field:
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


def fill_answer(
    message: SurrogateAnswer, answers: Answers, centring: Sequence[str], geometry: Geometry
) -> None:
    """Pack answers into a new message. Its parts are slow to make, so they are filled."""
    message.valid, message.reasons = not answers.refusals, answers.reasons
    message.status.extend(answers.status)
    _filled(message.output, answers.fields, centring, geometry.extent, geometry.periodic)
    message.input_loss.fromlist(answers.input_loss.tolist())
    message.output_loss.fromlist(answers.output_loss.tolist())


def fill_refusal(message: SurrogateAnswer, why: Refusal) -> None:
    """Pack the refusal of a whole request, in place of any answer."""
    message.valid, message.output, message.input_loss, message.output_loss = False, Field(), [], []
    message.status, message.reasons = [int(why.status)], [why.reason]


def unpacked_answers(message: SurrogateAnswer) -> Answers:
    """Unpack an answer. Raise a `RenoError` if the request was refused as a whole."""
    if not message.output.samples:
        raise RenoError(f"the request is refused: {'; '.join(message.reasons)}")
    verdicts = enumerate(zip(message.status, message.reasons, strict=True))
    refusals = {i: Refusal(Status(status), reason) for i, (status, reason) in verdicts if status}
    losses = np.array(message.input_loss, float), np.array(message.output_loss, float)
    return Answers(field_array(message.output), refusals, *losses)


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
        held_out_error=certificate.held_out_median,
        certificate=json.dumps(asdict(certificate)),
        **labels,
    )
