"""`reno verify MODEL [LOG...]`."""

import argparse
from pathlib import Path

from reno_ros.cli.verb import Outcome, add_log_options, log_options, time_report
from reno_ros.errors import RenoError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="A switched model or solver certificate (JSON), an ONNX file, or a shipped name.",
    )
    parser.add_argument(
        "logs",
        metavar="LOG",
        nargs="*",
        help="Logs to check a switched model on, or an .npz of x and y for a solver certificate.",
    )
    add_log_options(parser)


def run(arguments: argparse.Namespace) -> Outcome:
    """Re-check the certificate of whichever kind the file holds."""
    path = Path(arguments.model)
    is_operator = path.suffix.lower() == ".onnx" or not (path.suffix or path.is_file())
    if is_operator:
        from reno_ros.operators.verification import verify_operator

        if arguments.logs:
            raise RenoError("an operator is verified from its file alone: give no logs")
        return Outcome(*verify_operator(arguments.model))

    from reno_ros.logs.reading import open_runs
    from reno_ros.solver import checker
    from reno_ros.switched.certification.verification import verify_model
    from reno_ros.switched.model.file import build_model, read_json
    from reno_ros.switched.model.switched_model import SwitchedModel

    content = read_json(path)
    if isinstance(content, dict) and content.get("format") == checker.FORMAT:
        claim = checker.verify(content, *_samples(arguments.logs))
        return Outcome({"holds": True, "verdict": content["verdict"], "claim": claim}, claim)
    model = build_model(SwitchedModel, content, str(path))
    channels = model.channels.state, model.channels.input
    logs: list = arguments.logs and open_runs(arguments.logs, log_options(arguments), *channels)
    found, (times, lines) = verify_model(model, logs), time_report(logs)
    return Outcome(found.data | {"time": times}, "\n".join(lines + found.lines), found.failure)


def _samples(paths: list[str]) -> list:
    import zipfile

    import numpy as np

    parts = []
    for path in paths:
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                parts.append((arrays["x"], arrays["y"]))
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise RenoError(
                f"{path} must be an .npz file with the arrays x and y: {error}"
            ) from error
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
