"""`reno train DATA.npz --out MODEL.onnx`."""

import argparse
from dataclasses import asdict
from typing import Any

from reno_ros.array_files import read_data
from reno_ros.cli.progress import share_done
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.errors import RenoError, needs_extra, unknown_name
from reno_ros.files import refuse_overwrite
from reno_ros.operators.verification import as_data, as_text
from reno_ros.training.settings import TrainSettings

_PAIRS = ("inputs", "outputs", "parameters")
_RUNS = ("trajectories", "controls", "parameters")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "data",
        metavar="DATA.npz",
        help="A .npz, .mat or HDF5 file. It holds `inputs` and `outputs`, each (samples, channels, "
        "*grid), and optionally `parameters`, (samples, scalars). Or it holds `trajectories`, "
        "(runs, steps + 1, channels, *grid), and optionally `controls` and `parameters` by step.",
    )
    parser.add_argument(
        "--out",
        required=True,
        metavar="MODEL.onnx",
        help="The model. After an interrupt, the same command resumes from MODEL.onnx.checkpoint.",
    )
    add_array_names(parser)
    parser.add_argument("--report", metavar="FILE.html", help="Also write a report.")
    add_settings(parser, TrainSettings)


def add_array_names(parser: argparse.ArgumentParser) -> None:
    """Add the argument that `by_role` reads."""
    parser.add_argument(
        "--arrays",
        default="",
        metavar="ROLE=NAME,...",
        help="The arrays' names in the file, if they have others: inputs=a,outputs=u.",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Train, certify and write a model."""
    settings = read_settings(arguments, TrainSettings)
    refuse_overwrite(arguments.out, arguments.data)
    if arguments.report:
        refuse_overwrite(arguments.report, arguments.data, arguments.out)
    arrays = by_role(arguments.data, arguments.arrays)
    with needs_extra("train"):
        from reno_ros.training.api import train, train_rollouts
    with share_done() as show:
        options: dict[str, Any] = arrays | asdict(settings) | {"out": arguments.out}
        options["progress"] = lambda now: show(now.share, str(now))
        trained = train_rollouts(**options) if "trajectories" in arrays else train(**options)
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


def by_role(path: str, renames: str) -> dict[str, Any]:
    """Return the file's arrays for pairs, or else for runs. Names match in any letter case."""
    arrays, roles = read_data(path), {*_PAIRS, *_RUNS}
    found = {name.lower(): name for name in arrays} | {name: name for name in arrays}
    for entry in filter(None, renames.split(",")):
        role, _, name = (part.strip() for part in entry.partition("="))
        if role not in roles:
            raise unknown_name("role", role, sorted(roles))
        if name.lstrip("/") not in arrays:
            raise unknown_name("array", name, arrays)
        found[role] = name.lstrip("/")
    if "trajectories" not in found and not {"inputs", "outputs"} <= found.keys():
        held = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing"
        raise RenoError(
            f"{path} must hold `inputs` and `outputs`, or `trajectories`, and holds {held:.300}. "
            "Say which is which with --arrays inputs=NAME,outputs=NAME"
        )
    wanted = _PAIRS if {"inputs", "outputs"} <= found.keys() else _RUNS
    return {role: arrays[found[role]] for role in wanted if role in found}
