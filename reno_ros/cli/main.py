"""The `reno` command: picks the verb, prints its outcome, and turns errors into one message."""

import argparse
import atexit
import gc
import json
import math
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from reno_ros import __version__
from reno_ros.errors import RenoError

VERBS = {
    "channels": "List the numeric channels of a CSV file or a bag.",
    "identify": "Identify a switched linear model from logs.",
    "predict": "Label a log's contact modes, and predict its states.",
    "train": "Train a neural operator on arrays, and export it as certified ONNX.",
    "import": "Wrap an ONNX network from elsewhere, and measure it on its data.",
    "infer": "Run a neural operator on an array, at any resolution.",
    "verify": "Re-check a model's certificate.",
    "watch": "Show the running identifiers live: contacts, doubts and what they wait for.",
    "data": "Make training data with your own solver, on all cores or a Dask cluster.",
    "pad-data": "Solve random presses of the soft pad, as training data.",
    "demo": "Run a simulated arm or finger, and the nodes that control it, on ROS 2.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one verb, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    atexit.register(gc.freeze)  # Collecting numba's objects would take 0.1 s, and free nothing.
    try:
        arguments = _parser(words).parse_args(words)
        outcome = arguments.run(arguments)
        print(json.dumps(_plain(outcome.data), indent=1) if arguments.json else outcome.text)
        sys.stdout.flush()
        if outcome.failure:
            raise RenoError(outcome.failure)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Stop Python's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print("reno: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("RENO_DEBUG"):
            raise
        message = str(error)
        if not isinstance(error, RenoError | OSError):
            message = f"unexpected {type(error).__name__}: {error} (RENO_DEBUG=1 shows where)"
        print(f"reno: {message}", file=sys.stderr)
        return 1
    return 0


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="reno", description="Switched contact models and neural operators.")
    parser.add_argument("--version", action="version", version=f"reno {__version__}")
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for name, summary in VERBS.items():
        verb_parser = verbs.add_parser(name, help=summary, description=summary)
        # Only the chosen verb is imported, which keeps `reno --help` instant.
        if words and words[0] == name:
            verb = import_module(f"reno_ros.cli.{name.replace('-', '_')}")
            verb.configure(verb_parser)
            verb_parser.add_argument("--json", action="store_true", help="Print only JSON.")
            verb_parser.set_defaults(run=verb.run)
    return parser


def _plain(value: Any) -> Any:
    """Make strict JSON values: arrays become lists, and NaN and infinity become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
