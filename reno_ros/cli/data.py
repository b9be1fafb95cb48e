"""`reno data SOLVER.py:FUNCTION --out DATA.npz`."""

import argparse
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from reno_ros.cli.progress import share_done
from reno_ros.cli.verb import Outcome, add_settings, read_settings
from reno_ros.errors import RenoError, unknown_name
from reno_ros.files import refuse_overwrite
from reno_ros.generation import GenerationSettings, Sampler, Tally, generate


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the verb's arguments."""
    parser.add_argument(
        "function",
        metavar="SOLVER.py:FUNCTION",
        help="A function in a file or a module. It takes a numpy Generator, and returns one "
        "sample: (inputs, outputs), or a dict of the arrays that `reno train` reads.",
    )
    add_generation_arguments(parser)


def add_generation_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that do not depend on the solver."""
    parser.add_argument(
        "--out",
        required=True,
        metavar="DATA.npz",
        help="The data. After an interrupt, the same command resumes from DATA.npz.parts.",
    )
    add_settings(parser, GenerationSettings)


def run(arguments: argparse.Namespace) -> Outcome:
    """Solve the user's samples, and write them."""
    place, _, name = arguments.function.rpartition(":")
    if not place:
        raise RenoError(f"name the function too, as {name}:FUNCTION")
    refuse_overwrite(arguments.out, place)
    return generated(_function(place, name), arguments)


def generated(sample: Sampler, arguments: argparse.Namespace) -> Outcome:
    """Run the generator, and show its progress."""
    settings = read_settings(arguments, GenerationSettings)
    with share_done() as show:

        def progress(tally: Tally) -> None:
            show((tally.solved + tally.failed) / settings.samples, _counts(tally))

        tally = generate(sample, arguments.out, progress=progress, **asdict(settings))
    cause = f"\nThe first failure: {tally.cause}" if tally.cause else ""
    text = f"Wrote {arguments.out}: {_counts(tally)}.{cause}"
    return Outcome({"data": arguments.out, **tally._asdict()}, text)


def _function(place: str, name: str) -> Sampler:
    path = Path(place).resolve()
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise RenoError(f"there is no file {place}")
    sys.path.insert(0, str(path.parent if is_file else Path.cwd()))  # The workers inherit it.
    try:
        module = import_module(path.stem if is_file else place)
    except Exception as error:  # The user's code runs here.
        raise RenoError(f"cannot import {place}: {type(error).__name__}: {error}") from None
    if is_file and getattr(module, "__file__", "") != str(path):
        raise RenoError(f"another module is named {path.stem}: rename {place}")
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise unknown_name("function", name, functions)
    return functions[name]


def _counts(tally: Tally) -> str:
    resumed = f" ({tally.resumed} from an earlier run)" if tally.resumed else ""
    return f"{tally.solved} solved, {tally.failed} failed{resumed}"
