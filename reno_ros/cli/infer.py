"""`reno infer MODEL.onnx IN.npy --out OUT.npy`."""

import argparse
from dataclasses import dataclass

import numpy as np

from reno_ros.array_files import read_array, write_array
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.files import refuse_overwrite
from reno_ros.operators.axes import CENTRINGS
from reno_ros.operators.model_file import ModelFile, model_path
from reno_ros.operators.range_check import RangeLimits
from reno_ros.operators.surrogate import Surrogate
from reno_ros.settings import setting


@dataclass(frozen=True)
class InferSettings(RangeLimits):
    """What `reno infer` takes."""

    resolution: tuple[int, ...] = setting((), "The answer's points. Empty is the input's.", low=1)
    centring: tuple[str, ...] = setting(
        (), "Where the samples lie. Empty is as in training.", choices=CENTRINGS
    )
    parameters: tuple[float, ...] = setting((), "The model's scalars: one row, or one a sample.")
    partial: bool = setting(False, "Write refused samples as NaN, instead of failing.")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument("model", metavar="MODEL", help="An ONNX file, or a shipped model's name.")
    parser.add_argument("inputs", metavar="IN.npy", help="A (samples, channels, *grid) array.")
    parser.add_argument("--out", required=True, metavar="OUT.npy", help="The answers.")
    add_settings(parser, InferSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Answer every sample. Without `--partial`, one refusal means that nothing is written."""
    settings = read_settings(arguments, InferSettings)
    refuse_overwrite(arguments.out, model_path(arguments.model), arguments.inputs)
    surrogate = Surrogate(ModelFile.read(arguments.model), settings)
    answers = surrogate.evaluate(
        read_array(arguments.inputs),
        settings.parameters,
        resolution=settings.resolution,
        centring=settings.centring,
    )
    write_array(arguments.out, answers.fields if settings.partial else answers.require_all())
    data = {
        "out": arguments.out,
        "shape": answers.fields.shape,
        "status": [status.name for status in answers.status],
        "reasons": answers.reasons,
        "error": answers.error if surrogate.certificate.error_limit else None,
        "input_loss": answers.input_loss,
        "output_loss": answers.output_loss,
    }
    lines = [f"Wrote {arguments.out}, of shape {answers.fields.shape}."]
    errors = answers.error[answers.valid]
    if not surrogate.certificate.error_limit:
        lines.append("The model has no error estimate: train it again to get one.")
    elif errors.size:
        lines.append(f"Estimated error: median {np.median(errors):.2%}, worst {errors.max():.2%}.")
    lines += [f"Sample {i} is refused: {why.reason}" for i, why in sorted(answers.refusals.items())]
    return Outcome(data, "\n".join(lines))
