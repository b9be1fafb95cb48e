"""The model's JSON file. docs/file-formats.md describes it."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.timing import Timing
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.regression import Standardiser
from reno_ros.switched.settings import MAX_MODES
from reno_ros.switched.trust import Certificate, Quality

FORMAT = "reno_ros.switched_model"
VERSION = 1
MAX_FILE_BYTES = 64 * 2**20


def write_model(model: SwitchedModel, path: PathLike) -> None:
    """Write the model atomically."""
    with replacing(path) as scratch:
        scratch.write_text(model_json(model, indent=1), encoding="utf-8")


def model_json(model: SwitchedModel, indent: int | None = None) -> str:
    """Return the text of the model's file."""
    modes = [
        {"contact": contact, "samples": samples, "A": mode.A, "B": mode.B, "c": mode.c}
        for mode, contact, samples in zip(model.modes, model.contacts, model.samples, strict=True)
    ]
    content = {
        "format": FORMAT,
        "version": VERSION,
        "revision": model.revision,
        "state": model.state_names,
        "input": model.input_names,
        "rates": model.sampling.rates,
        **_record(model.sampling.timing),
        "contact_names": {str(number): name for number, name in model.contact_names.items()},
        "modes": modes,
        **{name: _record(getattr(model, name)) for name in ("certificate", "quality", "scale")},
        "standard_errors": model.standard_errors,
        "guard": model.guard,
        "filter": _record(model.filter),
    }
    plain = json.loads(json.dumps(content, default=lambda value: value.tolist(), allow_nan=False))
    return json.dumps({**plain, "sha256": _checksum(plain)}, indent=indent)


def read_json(path: PathLike) -> Any:
    """Parse a JSON file of bounded size."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise RenoError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a model")
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise RenoError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise RenoError(f"{path} is not a JSON model file: {error}") from error


def read_model(path: PathLike) -> SwitchedModel:
    """Read and check a model file."""
    return build_model(read_json(path), str(path))


def parse_model(text: str) -> SwitchedModel:
    """Read and check the text of a model file."""
    try:
        return build_model(json.loads(text), "the text")
    except (ValueError, RecursionError) as error:
        raise RenoError(f"the text is not a JSON model: {error}") from error


def build_model(content: Any, source: str) -> SwitchedModel:
    """Check a parsed model file, and build the model. `source` names it in errors."""
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise RenoError(f'{source} is not a switched model: its "format" is not "{FORMAT}"')
    if content.get("version") != VERSION:
        raise RenoError(
            f"{source} has format version {content.get('version')!r:.20}, "
            f"and this release reads version {VERSION}"
        )
    try:
        if content.get("sha256") != _checksum(content):
            raise ValueError("its checksum does not match, so it was edited or damaged")
        json.dumps(content, allow_nan=False)  # A model that loads can be saved again.
        return _model(content)
    except KeyError as error:
        raise RenoError(f"{source} is not a valid model: it lacks the field {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise RenoError(f"{source} is not a valid model: {error}") from error


def _record(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _checksum(content: dict[str, Any]) -> str:
    """Layout does not count, nor whether a tool rewrote 1.0 as 1."""
    text = json.dumps({key: value for key, value in content.items() if key != "sha256"})
    canonical = json.dumps(json.loads(text, parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _model(content: dict[str, Any]) -> SwitchedModel:
    names, inputs = _texts(content, "state"), _texts(content, "input")
    states, columns = len(names), len(names) + len(inputs) + 1
    measured = states - len(content["rates"])
    rates = _array(content, "rates", (states - measured,), 0, measured - 1, int)
    channels = Channels(names[:measured], inputs)
    dt, longest = (float(_array(content, key, (), 1e-30)) for key in ("dt", "longest_step"))
    timing = Timing(dt, longest, bool(content["follows_stamps"]))
    modes = content["modes"]
    if not 1 <= len(modes) <= MAX_MODES:
        raise ValueError(f"it must have 1 to {MAX_MODES} modes")
    shapes = {"A": (states, states), "B": (states, len(inputs)), "c": (states,)}
    matrices = [np.column_stack([_array(m, *item) for item in shapes.items()]) for m in modes]
    contact_names = content["contact_names"]
    return SwitchedModel(
        channels,
        Sampling(timing, tuple(rates.tolist())),
        np.array(matrices),
        _array(content, "standard_errors", (len(modes), states, columns)),
        np.array([_count(mode, "contact") for mode in modes]),
        np.array([_count(mode, "samples") for mode in modes]),
        _filter(content["filter"], len(modes), states, columns),
        _array(content, "guard", (len(modes), len(modes), columns)),
        Standardiser(
            _array(content["scale"], "mean", (columns - 1,)),
            _array(content["scale"], "spread", (columns - 1,), 0),
        ),
        _certificate(content["certificate"], states),
        _quality(content["quality"]),
        {int(number): str(name) for number, name in contact_names.items()},
        _count(content, "revision"),
    )


def _filter(content: dict[str, Any], modes: int, states: int, columns: int) -> ModeFilter:
    active = _array(content, "active", (modes,), 0, 1, bool)
    if not active.any():
        raise ValueError("no mode is active")
    return ModeFilter(
        _array(content, "dynamics", (modes, states, columns)),
        _array(content, "noise", (modes, states), 0),
        _array(content, "centres", (modes, columns - 1)),
        _array(content, "spreads", (modes, columns - 1), 0),
        active,
        float(_array(content, "noise_tails", (), 1, 1e9)),
        float(_array(content, "noise_weight", (), 0, 1e3)),
        float(_array(content, "state_tails", (), 1, 1e9)),
        float(_array(content, "input_tails", (), 1, 1e9)),
        float(_array(content, "stay", (), 0.5, 1 - 1e-9)),
        float(_array(content, "guard_weight", (), 0, 1 - 1e-9)),
    )


def _certificate(content: dict[str, Any], states: int) -> Certificate:
    if content["verdict"] not in ("yes", "no", "unknown"):
        raise ValueError('the verdict must be "yes", "no" or "unknown"')
    return Certificate(
        _array(content, "tolerance", (states,), 1e-300),
        float(_array(content, "outlier_budget", (), 0, 0.5)),
        content["verdict"],
        _count(content, "samples"),
        _count(content, "left_out"),
        _count(content, "tolerance_revision"),
        content["refutation"],
    )


def _quality(content: dict[str, Any]) -> Quality:
    return Quality(
        _count(content, "horizon"),
        float(_array(content, "rollout_error", (), 0)),
        float(_array(content, "linear_error", (), 0)),
        bool(content["bounded"]),
        bool(content["inputs_excited"]),
        _texts(content, "unexcited"),
    )


def _array(
    content: dict[str, Any],
    key: str,
    shape: tuple[int, ...],
    low: float = -1e300,
    high: float = 1e300,
    kind: type = float,
) -> np.ndarray:
    array = np.array(content[key], dtype=float)
    if array.shape != shape or not ((array >= low) & (array <= high)).all():
        raise ValueError(f"{key} must be numbers from {low:g} to {high:g}, in the shape {shape}")
    return array.astype(kind)


def _count(content: dict[str, Any], key: str) -> int:
    return int(_array(content, key, (), 0, 2**31 - 1))


def _texts(content: dict[str, Any], key: str) -> tuple[str, ...]:
    if not isinstance(content[key], list) or not all(isinstance(t, str) for t in content[key]):
        raise ValueError(f"{key} must be a list of texts")
    return tuple(content[key])
