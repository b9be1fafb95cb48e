"""What every verb shares: its outcome, and flags made from declared settings.

A verb is a module with `configure(parser)` and `run(arguments) -> Outcome`.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reno_ros.settings import Declaration, S, Settings, declarations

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


def _parser_of(declaration: Declaration) -> Callable[[str], Any]:
    def comma_separated(text: str) -> tuple[Any, ...]:
        return tuple(declaration.kind(item.strip()) for item in text.split(",") if item.strip())

    return comma_separated if declaration.is_list else declaration.kind
