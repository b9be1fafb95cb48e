"""What every verb shares: its outcome, and flags made from declared settings.

A verb is a module with `configure(parser)` and `run(arguments) -> Outcome`.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from reno_ros.logs.options import LogOptions
from reno_ros.settings import Declaration, S, Settings, declarations

LOG_HELP = "Tables (CSV, Parquet, .mat, .npz) or bags. Files of one run are joined by time."
LABELS_HELP = (
    "The channel holds contact states as whole numbers, of which a negative or empty one is "
    "unknown. 'CHANNEL>5' makes them from a force."
)


@dataclass(frozen=True)
class Outcome:
    """A verb's result: `data` is printed under `--json`, and `text` otherwise.

    A check that ran and did not hold sets `failure`, which goes to stderr with exit status 1.
    """

    data: dict[str, Any]
    text: str
    failure: str = ""


def add_settings(parser: argparse.ArgumentParser, settings: type[Settings]) -> None:
    """Add one flag for each declared setting."""
    for declaration in declarations(settings):
        flag = "--" + declaration.name.replace("_", "-")
        notes = [declaration.limits]
        if declaration.default not in ((), ""):
            notes.append(f"default {declaration.default}")
        note = "; ".join(filter(None, notes))
        help_text = (f"{declaration.help} ({note})" if note else declaration.help).replace(
            "%", "%%"
        )
        options: dict[str, Any] = {"default": declaration.default, "help": help_text}
        if declaration.kind is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, **options)
        else:
            parser.add_argument(flag, type=_parser_of(declaration), **options)


def read_settings(arguments: argparse.Namespace, settings: type[S]) -> S:
    """Build the settings whose flags `add_settings` added."""
    return settings(**{item.name: getattr(arguments, item.name) for item in declarations(settings)})


def add_log_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read a log."""
    group = parser.add_argument_group("reading a log")
    for option in fields(LogOptions):
        flag = "--" + option.name.replace("_", "-")
        group.add_argument(flag, default=option.default, **option.metadata)


def log_options(arguments: argparse.Namespace) -> LogOptions:
    """Build the options whose flags `add_log_options` added."""
    return LogOptions.take(dict(vars(arguments)))


def time_report(logs: Sequence[Any]) -> tuple[list[dict[str, Any]], list[str]]:
    """Say where the time of each log that was read came from, as values and as sentences."""
    read = [(str(log), log.time_base) for log in logs if getattr(log, "time_base", None)]
    lines = dict.fromkeys(f"Time is {base}." for _, base in read)
    return [{"log": name, **base._asdict()} for name, base in read], list(lines)


def _parser_of(declaration: Declaration) -> Callable[[str], Any]:
    def comma_separated(text: str) -> tuple[Any, ...]:
        return tuple(declaration.kind(item.strip()) for item in text.split(",") if item.strip())

    return comma_separated if declaration.is_list else declaration.kind
