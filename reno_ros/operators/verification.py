"""Re-checks an operator's certificate from its file alone, and puts it into words."""

import math
from dataclasses import asdict, replace
from typing import Any

import onnx

from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.consistency import measure_consistency, measure_imported
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.signature import Channel, Signature

NOT_REMEASURED = (
    "the held-out errors, their estimate and the training range, which need the training data"
)
# Rounding and the order of sums differ between machines, so a figure may move this much.
_SLACK = 1.1
# A simpler model does as well if its error is under this many times the network's.
_AS_WELL = 1.1
_STEPS_SHOWN = 5
_IMPORTED = (
    "an imported network, which is not alias-free. Every grid gets one answer only because each "
    "is resampled to the network's own. Its error is held out if it never trained on these data"
)
_POOR_IMPORT = "the mean does as well: are the data scaled and laid out as the network takes them?"


def verify_operator(model: PathLike) -> tuple[dict[str, Any], str]:
    """Verify a file, or a shipped model by name. Return the findings as data and as text.

    Raises a `RenoError` if the file is damaged, or if its certificate does not hold.
    """
    file = ModelFile.read(model)
    try:
        certificate = remeasured(file)
    except RenoError as error:
        raise RenoError(f"{model}: {error}") from None
    data = {"model": str(model), "holds": True, "not_remeasured": NOT_REMEASURED}
    text = f"{model}: the certificate holds.\n{as_text(certificate, file.signature)}"
    return data | as_data(
        certificate, file.signature
    ), f"{text}\nNot re-measured: {NOT_REMEASURED}."


def remeasured(file: ModelFile) -> OperatorCertificate:
    """Return the certificate with its consistency measured afresh. Raise unless it holds."""
    recorded, signature = file.certificate, file.signature
    try:
        measure = measure_imported if recorded.imported else measure_consistency
        measured = measure(file.graph, recorded.reference(signature), file.probes)
    except (ValueError, LookupError, onnx.shape_inference.InferenceError) as error:
        raise RenoError(f"the graph's layers cannot be refined: {error!r:.200}") from error
    fresh = replace(recorded, **asdict(measured))
    faults = fresh.faults(signature) or recorded.faults(signature)
    if fresh.aliasing > _SLACK * recorded.aliasing + fresh.rounding_tolerance(signature):
        faults.append(f"it claims aliasing of {recorded.aliasing:.1e}, not {fresh.aliasing:.1e}")
    if recorded.products_only and not fresh.products_only:
        faults.append("it claims that every nonlinearity is a product")
    if faults:
        raise RenoError(f"the certificate does not hold: {'; '.join(faults)}")
    return fresh


def is_exact(certificate: OperatorCertificate, signature: Signature) -> bool:
    """Whether the operator is alias-free by construction, and measures so up to rounding."""
    return certificate.products_only and not certificate.faults(signature)


def as_data(certificate: OperatorCertificate, signature: Signature) -> dict[str, Any]:
    """Return a certificate and what it is about, as plain values."""
    exact = is_exact(certificate, signature)
    return {
        "kind": "operator",
        "exact": exact,
        "imported": certificate.imported,
        "has_estimate": bool(certificate.error_limit),
        "horizon": certificate.horizon,
        "notes": notes(certificate),
        "certificate": asdict(certificate),
        **asdict(signature),
    }


def as_text(certificate: OperatorCertificate, signature: Signature) -> str:
    """Return a certificate and what it is about, as indented lines."""
    return "\n".join(f"  {name:<18}{value}" for name, value in as_rows(certificate, signature))


def as_rows(certificate: OperatorCertificate, signature: Signature) -> list[tuple[str, str]]:
    """Return a certificate and what it is about, as a table of names and values."""
    geometry = signature.geometry
    grade = "exact, up to rounding" if is_exact(certificate, signature) else "measured, not exact"
    if certificate.imported:
        grade = f"NOT alias-free: a shift by part of a cell changes it by {certificate.shift:.2%}"
    rows = [("aliasing", grade)]
    for name, limit in certificate.limits(signature).items():
        figure = f"{getattr(certificate, name):.1e} (limit {limit:.0e})"
        applies = name != "shift" or any(geometry.periodic)
        rows.append((f"{name.replace('_', '-')} error", figure if applies else "no periodic axis"))
    if certificate.layers:
        rows.append(("by layer", " ".join(f"{error:.0e}" for error in certificate.layers)))
    rows += _accuracy_rows(certificate)
    if len(signature.outputs) <= len(signature.inputs):
        rows += _rollout_rows(certificate)
    for index, axis in enumerate(geometry.axes):
        kind = f"{'periodic' if axis.periodic else 'bounded'}, length {geometry.extent[index]:g}"
        band = f"{geometry.input_modes[index]} modes in, {geometry.output_modes[index]} out"
        rows.append((f"axis {index}", f"{kind}, {geometry.grid[index]} {axis.centring}s, {band}"))
    for role in ("inputs", "parameters", "outputs"):
        rows += [(role[:-1], _range(channel)) for channel in getattr(signature, role)]
    return rows + [("note", note) for note in notes(certificate)]


def notes(certificate: OperatorCertificate) -> list[str]:
    """Say so if something far simpler than the network does as well on the held-out samples."""
    as_well = _AS_WELL * certificate.held_out_median
    if certificate.imported:
        is_poor = 0 < certificate.mean_error <= as_well
        return [_IMPORTED, *[_POOR_IMPORT] * is_poor]
    if 0 < certificate.mean_error <= as_well:
        return ["the mean does as well, so the model has learned nothing: train it for longer"]
    if 0 < certificate.linear_error <= as_well:
        return ["a linear model does as well: use one, or train for longer"]
    return []


def _accuracy_rows(certificate: OperatorCertificate) -> list[tuple[str, str]]:
    held_out = f"median {certificate.held_out_median:.2%}, worst {certificate.held_out_worst:.2%}"
    measure = "the variation about the mean" if certificate.centred else "the size, offset included"
    rows = [("held-out error", f"{held_out} of {measure}; {certificate.held_out_samples} samples")]
    if certificate.mean_error:
        linear = f", a linear model {certificate.linear_error:.2%}" * bool(certificate.linear_error)
        rows.append(("beside it", f"the mean {certificate.mean_error:.2%}{linear}"))
    remedy = ". Train the model again to get one" * (not certificate.imported)
    estimate = f"none: nothing shows when an answer is wrong{remedy}"
    if certificate.error_limit:
        usual, limit = certificate.estimate_median, certificate.error_limit
        estimate = f"a 90% bound, usually {usual:.2%}; refused above {limit:.2%}"
    return [*rows, ("error estimate", estimate)]


def _rollout_rows(certificate: OperatorCertificate) -> list[tuple[str, str]]:
    horizon, runs = certificate.horizon, certificate.rollout_runs
    if not horizon:
        return [("rollouts", "untested: it was trained on single steps")]
    lasted = runs - certificate.rollout_refused
    rows = [("rollouts", f"tested over {horizon} steps; {lasted} of {runs} held-out runs lasted")]
    errors = list(zip(certificate.rollout_median, certificate.rollout_worst, strict=True))
    shown = {1, *(math.ceil(horizon * (i + 1) / _STEPS_SHOWN) for i in range(_STEPS_SHOWN))}
    return rows + [
        (f"at step {step}", "median {:.2%}, worst {:.2%}".format(*errors[step - 1]))
        for step in sorted(shown)
    ]


def _range(channel: Channel) -> str:
    return f"{channel.name}: {channel.low:.4g} to {channel.high:.4g} {channel.unit}".rstrip()
