"""`reno train DATA.npz --out MODEL.onnx`."""

import argparse
from dataclasses import asdict

from reno_ros.array_files import read_arrays
from reno_ros.cli.progress import share_done
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.errors import RenoError, needs_extra
from reno_ros.files import refuse_overwrite
from reno_ros.operators.verification import as_data, as_text
from reno_ros.training.settings import TrainSettings


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "data",
        metavar="DATA.npz",
        help="Holds `inputs` and `outputs`, each (samples, channels, *grid), "
        "and optionally `parameters`, (samples, scalars).",
    )
    parser.add_argument(
        "--out",
        required=True,
        metavar="MODEL.onnx",
        help="The model. After an interrupt, the same command resumes from MODEL.onnx.checkpoint.",
    )
    parser.add_argument("--report", metavar="FILE.html", help="Also write a report.")
    add_settings(parser, TrainSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Train, certify and write a model."""
    settings = read_settings(arguments, TrainSettings)
    refuse_overwrite(arguments.out, arguments.data)
    if arguments.report:
        refuse_overwrite(arguments.report, arguments.data, arguments.out)
    arrays = read_arrays(arguments.data)
    if not {"inputs", "outputs"} <= arrays.keys():
        found = ", ".join(arrays) or "nothing"
        raise RenoError(
            f"{arguments.data} must hold `inputs` and `outputs`, and holds {found:.200}"
        )
    with needs_extra("train"):
        from reno_ros.training.api import train
    given = arrays["inputs"], arrays["outputs"], arguments.out, arrays.get("parameters")
    with share_done() as show:
        trained = train(*given, progress=lambda now: show(now.share, str(now)), **asdict(settings))
    if trained is None:
        raise SystemExit(0)  # Under torchrun, the first process speaks for all.
    file, held_out = trained
    if arguments.report:
        from reno_ros.reports.operator import write_report

        write_report(arguments.report, file, held_out.inputs, held_out.outputs, held_out.parameters)
    certificate = file.certificate
    work = f"{certificate.weights} weights, {certificate.steps} steps, {certificate.seconds:.0f} s"
    return Outcome(
        {
            "model": arguments.out,
            "report": arguments.report,
            **as_data(certificate, file.signature),
        },
        f"Wrote {arguments.out}: {work}.\n{as_text(certificate, file.signature)}",
    )
