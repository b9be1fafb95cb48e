"""An operator's one ONNX file: the graph, its metadata, and a digest over every byte."""

import base64
import hashlib
import json
import sysconfig
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing
from reno_ros.operators.certificate import OperatorCertificate
from reno_ros.operators.foreign import require_foreign
from reno_ros.operators.graph import ERROR, OUTPUT, input_shapes, require_plain, tensor_shapes
from reno_ros.operators.probes import Probes
from reno_ros.operators.signature import Signature

# Format 2 added the error estimate and fields of the certificate, whose defaults describe format 1.
FORMAT, READABLE_FORMATS = "2", ("1", "2")
MAX_FILE_BYTES = 256 << 20
_DIGEST_MARK = b"reno-sha256:"
_BLANK_DIGEST = b"0" * 64


@dataclass(frozen=True)
class ModelFile:
    """What the file holds. `graph` has no metadata of its own."""

    graph: onnx.ModelProto
    signature: Signature
    certificate: OperatorCertificate
    probes: Probes

    def write(self, path: PathLike) -> None:
        """Write the file atomically."""
        model = onnx.ModelProto()
        model.CopyFrom(self.graph)
        arrays = {
            name: base64.b64encode(array.astype("<f4").tobytes()).decode()
            for name, array in vars(self.probes).items()
        }
        metadata = {
            "reno.format": FORMAT,
            "reno.signature": json.dumps(asdict(self.signature)),
            "reno.certificate": json.dumps(asdict(self.certificate)),
            "reno.probes": json.dumps(arrays),
            "reno.digest": (_DIGEST_MARK + _BLANK_DIGEST).decode(),
        }
        onnx.helper.set_model_props(model, metadata)
        with replacing(path) as scratch:
            scratch.write_bytes(sealed(model.SerializeToString()))

    @classmethod
    def read(cls, model: PathLike) -> "ModelFile":
        """Read a path, or a shipped model's name. Raise a `RenoError` unless the file is whole."""
        path = model_path(model)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise RenoError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
            content = path.read_bytes()
            if _DIGEST_MARK not in content:
                raise RenoError("it has no certificate: it is cut short, or needs `reno import`")
            if sealed(content) != content:
                raise RenoError("it is damaged or was altered: its digest does not match")
            return cls._parsed(content)
        except (RenoError, OSError) as error:
            raise RenoError(f"cannot load {path}: {error}") from None
        except Exception as error:  # Each parser has errors of its own.
            raise RenoError(f"cannot load {path}: it is malformed ({error!r:.200})") from error

    @classmethod
    def _parsed(cls, content: bytes) -> "ModelFile":
        model = onnx.ModelProto.FromString(content)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        del model.metadata_props[:]
        if metadata["reno.format"] not in READABLE_FORMATS:
            raise RenoError(f"its format is {metadata['reno.format'][:20]!r}, not up to {FORMAT!r}")
        signature = Signature.from_dict(json.loads(metadata["reno.signature"]))
        certificate = OperatorCertificate(**json.loads(metadata["reno.certificate"]))
        (require_foreign if certificate.imported else require_plain)(model)
        shapes, ends = tensor_shapes(model), (*model.graph.input, *model.graph.output)
        declared = input_shapes(signature) | {OUTPUT: signature.output_shape}
        if certificate.error_limit:
            declared[ERROR] = ()
        if {end.name: shapes[end.name][1:] for end in ends} != declared:
            raise RenoError("its graph does not have the shapes that its metadata gives")
        return cls(model, signature, certificate, _probes(metadata["reno.probes"], signature))


def sealed(content: bytes) -> bytes:
    """Return a file's bytes with its digest filled in: their SHA-256 with the digest all zeros."""
    before, mark, rest = content.rpartition(_DIGEST_MARK)
    after = rest[len(_BLANK_DIGEST) :]
    digest = hashlib.sha256(before + mark + _BLANK_DIGEST + after).hexdigest()
    return before + mark + digest.encode() + after


def shipped_models() -> dict[str, Path]:
    """Find the models that come with the package: in a checkout, or in its install prefix."""
    package = Path(__file__).resolve().parents[1]
    prefixes = [*package.parents[:5], Path(sysconfig.get_path("data"))]
    folders = [package.parent / "models"] * (package.parent / "package.xml").is_file()
    for folder in folders + [prefix / "share/reno_ros/models" for prefix in prefixes]:
        if found := {path.stem: path for path in sorted(folder.glob("*.onnx"))}:
            return found
    return {}


def model_path(model: PathLike) -> Path:
    """Return the file that a path, or a shipped model's name, stands for."""
    try:
        if Path(model).is_file():
            return Path(model)
    except OSError as error:
        raise RenoError(f"cannot load {model!s:.200}: {error.strerror}") from None
    shipped = shipped_models()
    if str(model) not in shipped:
        names = ", ".join(shipped) or "none"
        raise RenoError(f"{model} is neither a file nor a shipped model (those are: {names})")
    return shipped[str(model)]


def _probes(text: str, signature: Signature) -> Probes:
    arrays: dict[str, Any] = {
        name: np.frombuffer(base64.b64decode(value), "<f4")
        for name, value in json.loads(text).items()
    }
    geometry = signature.geometry
    inputs = arrays["inputs"].reshape(-1, len(signature.inputs), *geometry.input_modes)
    return Probes(
        inputs,
        arrays["parameters"].reshape(len(inputs), len(signature.parameters)),
        arrays["outputs"].reshape(len(inputs), len(signature.outputs), *geometry.output_modes),
    )
