"""The model's JSON file. docs/file-formats.md describes it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing
from reno_ros.json_fields import array, count, indices, number, texts
from reno_ros.signals.channels import Channels
from reno_ros.signals.memory import MOST_MEANS, Memory
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.timing import Timing
from reno_ros.switched.model.band import Band
from reno_ros.switched.model.body_modes import body_fields, body_sampling
from reno_ros.switched.model.certificate import Certificate, ContactEvidence, Quality, Skill
from reno_ros.switched.model.checksum import checksum
from reno_ros.switched.model.detector import Detector
from reno_ros.switched.model.detector_file import read_detector, read_mode_filter
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.regression import Standardiser
from reno_ros.switched.settings import MAX_MODES

FORMAT = "reno_ros.switched_model"
VERSION = 2
MAX_FILE_BYTES = 64 * 2**20
MAX_DELAY_STEPS = 1e6

M = TypeVar("M", bound=ModelParameters)


def write_model(model: ModelParameters, path: PathLike) -> None:
    """Write the model atomically."""
    with replacing(path) as scratch:
        scratch.write_text(model_json(model, indent=1), encoding="utf-8")


def model_json(model: ModelParameters, indent: int | None = None) -> str:
    """Return the text of the model's file."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "revision": model.revision,
        "state": model.predicted_names,
        "input": model.input_names,
        "rates": model.sampling.rates,
        "delay": model.sampling.delay,
        "memory": asdict(model.sampling.memory),
        **asdict(model.sampling.timing),
        "contact_names": {str(contact): name for contact, name in model.contact_names.items()},
        **{
            name: asdict(getattr(model, name))
            for name in ("certificate", "quality", "evidence", "scale")
        },
    }
    if model.body:
        from reno_ros.body.file import body_content

        content |= {"pose": model.pose, "body": body_content(model.body)}
    else:
        content |= _modes_content(model)
    content["sha256"] = checksum(content)
    return json.dumps(content, default=lambda value: value.tolist(), indent=indent)


def _modes_content(model: ModelParameters) -> dict[str, Any]:
    states, detector = model.core.shape[1], model.detector
    channels = states + len(model.input_names)
    modes = [
        {
            "contact": model.contacts[mode],
            "class": model.classes[mode],
            "active": model.active[mode],
            "samples": model.samples[mode],
            "A": matrix[:, :states],
            "B": matrix[:, states:channels],
            "M": matrix[:, channels:-1],
            "c": matrix[:, -1],
        }
        for mode, matrix in enumerate(model.core)
    ]
    return {
        "modes": modes,
        "standard_errors": _rounded(model.standard_errors),
        # Most of a live model's cost is its numbers' text, so a row that repeats is given once.
        "guard": model.guard[:1] if (model.guard == model.guard[0]).all() else model.guard,
        "detector": asdict(detector) if isinstance(detector, Detector) else None,
        "filter": asdict(detector) if isinstance(detector, ModeFilter) else None,
    }


def _rounded(values: Floats) -> Floats:
    """Keep three figures, which are quick to write."""
    digits = (2 - np.floor(np.log10(np.abs(values) + 1e-300))).clip(-22, 22)
    return np.round(values * 10**digits) / 10**digits


def read_json(path: PathLike) -> Any:
    """Parse a JSON file of bounded size."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise RenoError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for a model")
        return parse_json(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise RenoError(f"cannot read {path}: {error.strerror}") from error


def parse_json(text: str | bytes, source: str = "the text") -> Any:
    """Parse the text of a model file."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RenoError(f"{source} is not a JSON model file: {error}") from error


def build_model(kind: type[M], content: Any, source: str) -> M:
    """Check a parsed model file, and build the model. `source` names it in errors."""
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise RenoError(f'{source} is not a switched model: its "format" is not "{FORMAT}"')
    if content.get("version") not in (1, VERSION):
        raise RenoError(
            f"{source} has format version {content.get('version')!r:.20}, "
            f"and this release reads versions 1 to {VERSION}"
        )
    try:
        if content.get("sha256") != checksum(content):
            raise ValueError("its checksum does not match, so it was edited or damaged")
        return _model(kind, _from_version_1(content) if content["version"] == 1 else content)
    except KeyError as error:
        raise RenoError(f"{source} is not a valid model: it lacks the field {error}") from error
    except (
        TypeError,
        ValueError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise RenoError(f"{source} is not a valid model: {error}") from error


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It keeps its filter as its detector. What it never measured limits nothing."""
    states, modes = (
        len(content["state"]),
        zip(content["modes"], content["filter"]["active"], strict=True),
    )
    return content | {
        "delay": 0,
        "memory": asdict(Memory()),
        "modes": [mode | {"M": [], "class": 0, "active": active} for mode, active in modes],
        "detector": None,
        "evidence": {"source": "unknown", "strength": 0},
        "certificate": content["certificate"] | {"bias_limit": [1e300] * states, "widening": 1},
        "quality": content["quality"]
        | {"hold_error": 0, "typical_change": [0] * states, "skills": [], "own_skills": []}
        | {"band": None, "unrefined_error": 0},
    }


def _model(kind: type[M], content: dict[str, Any]) -> M:
    names, inputs = texts(content, "state"), texts(content, "input")
    states, memory = len(names), _memory(content["memory"], len(names) + len(inputs))
    columns = states + len(inputs) + len(memory) + 1
    measured = states - len(content["rates"])
    rates = array(content, "rates", (states - measured,), 0, measured - 1, int)
    channels = Channels(names[:measured], inputs)
    dt, longest = (number(content, key, 1e-30) for key in ("dt", "longest_step"))
    timing = Timing(dt, longest, bool(content["follows_stamps"]))
    delay = number(content, "delay", 0, MAX_DELAY_STEPS)
    sampling = Sampling(timing, tuple(rates.tolist()), delay, memory)
    if "body" in content:
        from reno_ros.body.file import read_body

        body = read_body(content["body"], channels, timing)
        if sampling.rates != body_sampling(body).rates:
            raise ValueError("rates must be those of the joints that report no velocity")
        if memory:
            raise ValueError("a model with a body has no memory")
        own = body_fields(body, array(content, "pose", (states,), -1e9, 1e9))
    else:
        own = _modes_fields(content, states, measured, len(inputs), len(memory))
    return kind(
        channels=channels,
        sampling=sampling,
        scale=Standardiser(
            array(content["scale"], "mean", (columns - 1,)),
            array(content["scale"], "spread", (columns - 1,), 0),
        ),
        certificate=_certificate(content["certificate"], states),
        quality=_quality(content["quality"], states),
        evidence=ContactEvidence(
            str(content["evidence"]["source"]), number(content["evidence"], "strength", 0, 1)
        ),
        contact_names={int(key): str(name) for key, name in content["contact_names"].items()},
        revision=count(content, "revision"),
        **own,
    )


def _memory(content: dict[str, Any], channels: int) -> Memory:
    sources = indices(content, "sources", channels)
    if len(sources) > MOST_MEANS:
        raise ValueError(f"its memory may have at most {MOST_MEANS} channels")
    steps, leaps = (array(content, key, sources.shape, 1e-300) for key in ("steps", "leaps"))
    return Memory(*(tuple(each.tolist()) for each in (sources, steps, leaps)))


def _modes_fields(
    content: dict[str, Any], states: int, measured: int, inputs: int, means: int
) -> dict[str, Any]:
    modes, columns = content["modes"], states + inputs + means + 1
    if not 1 <= len(modes) <= MAX_MODES:
        raise ValueError(f"it must have 1 to {MAX_MODES} modes")
    shapes = {"A": (states, states), "B": (states, inputs), "M": (states, means), "c": (states,)}
    matrices = [np.column_stack([array(m, *item) for item in shapes.items()]) for m in modes]
    contacts, classes, samples, active = (
        np.array([count(mode, key) for mode in modes])
        for key in ("contact", "class", "samples", "active")
    )
    detector: Detector | ModeFilter | None = None
    if content["filter"] is not None:
        if means:
            raise ValueError("a model with a filter has no memory")
        detector = read_mode_filter(content["filter"], len(modes), states, columns)
    elif content["detector"] is not None:
        detector = read_detector(content["detector"], measured, inputs, MAX_DELAY_STEPS)
    if set(classes[active > 0]) != set(
        range(detector.classes if isinstance(detector, Detector) else 1)
    ):
        raise ValueError("each class of the detector must have an active mode")
    guard = array(content, "guard", (len(content["guard"]), len(modes), columns))
    return {
        "core": np.array(matrices),
        "standard_errors": array(content, "standard_errors", (len(modes), states, columns)),
        "contacts": contacts,
        "classes": classes,
        "samples": samples,
        "active": active > 0,
        "detector": detector,
        "guard": np.broadcast_to(guard, (len(modes), len(modes), columns)).copy(),
    }


def _certificate(content: dict[str, Any], states: int) -> Certificate:
    if content["verdict"] not in ("yes", "no", "unknown"):
        raise ValueError('the verdict must be "yes", "no" or "unknown"')
    return Certificate(
        array(content, "tolerance", (states,), 1e-300),
        array(content, "bias_limit", (states,), 0),
        number(content, "outlier_budget", 0, 0.5),
        content["verdict"],
        count(content, "samples"),
        count(content, "left_out"),
        count(content, "tolerance_revision"),
        number(content, "widening", 1),
        content["refutation"],
    )


def _quality(content: dict[str, Any], states: int) -> Quality:
    def skill(own: dict[str, Any]) -> Skill:
        errors = (array(own, key, (states,), 0) for key in ("errors", "holding", "spread"))
        return Skill(max(count(own, "horizon"), 1), *errors)

    return Quality(
        count(content, "horizon"),
        number(content, "rollout_error", 0),
        number(content, "linear_error", 0),
        number(content, "hold_error", 0),
        bool(content["bounded"]),
        bool(content["inputs_excited"]),
        texts(content, "unexcited"),
        array(content, "typical_change", (states,), 0),
        tuple(map(skill, content["skills"])),
        tuple(map(skill, content["own_skills"])),
        content["band"] and _band(content["band"], states),
        number(content, "unrefined_error", 0),
    )


def _band(content: dict[str, Any], states: int) -> Band:
    steps = indices(content, "steps", 2**31)
    if (np.diff(steps, prepend=0) <= 0).any():
        raise ValueError("the band's steps must increase")
    return Band(steps, array(content, "widths", (len(steps), states), 0))
