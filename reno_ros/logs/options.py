"""How to read a log, where the file does not say."""

import math
import numbers
import os
from dataclasses import dataclass, field, fields
from typing import Any

from reno_ros.errors import RenoError, unknown_name

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}


def _option(metavar: str, help: str, kind: type = str, choices: tuple[str, ...] = ()) -> Any:
    metadata = {"metavar": metavar, "help": help, "type": kind, "choices": choices or None}
    return field(default="" if kind is str else None, metadata=metadata)


@dataclass(frozen=True)
class LogOptions:
    """Each is a keyword in Python and a flag of the command line."""

    time: str = _option(
        "COLUMN", "The column that is the clock. For a bag, 'receive' or a channel."
    )
    time_unit: str = _option("UNIT", "Its unit: s, ms, us, ns, min, h or d.", str, (*SECONDS_IN,))
    rate: float | None = _option("HZ", "The rows' rate, for a table with no time column.", float)
    date_order: str = _option(
        "ORDER", "For dates like 01/02/2026: dmy or mdy.", str, ("dmy", "mdy")
    )
    start: float | None = _option("SECONDS", "Leave out what is before this time.", float)
    end: float | None = _option("SECONDS", "Leave out what is after this time.", float)
    rename: str = _option("OLD=NEW", "Rename channels, or words in their names. Comma-separated.")
    series: str = _option("COLUMNS", "The columns that name each row's series, or 'none'.")
    msgs: str = _option("PATHS", "The .msg files, or their folders, for types that a bag lacks.")

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value, choices = (
                option.name,
                getattr(self, option.name),
                option.metadata["choices"],
            )
            if option.metadata["type"] is float:
                if not (
                    value is None or (isinstance(value, numbers.Real) and math.isfinite(value))
                ):
                    raise RenoError(f"{name} must be a finite number, not {value!r}")
            elif not isinstance(value, str):
                object.__setattr__(self, name, _as_text(name, value))
            elif choices and value and value not in choices:
                raise unknown_name(name, value, choices)
        if self.rate is not None and not 1e-6 <= self.rate <= 1e9:
            raise RenoError(f"rate must be a positive number of rows a second, not {self.rate:g}")
        if self.rate and self.time_unit:
            raise RenoError(
                "give rate or time_unit, not both: with a rate, a time column counts rows"
            )
        if self.start is not None and self.end is not None and self.start >= self.end:
            raise RenoError(f"start, {self.start:.15g}, must be before end, {self.end:.15g}")

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "LogOptions":
        """Build the options from a function's keywords, and remove them there."""
        return cls(**{f.name: keywords.pop(f.name) for f in fields(cls) if f.name in keywords})


def _as_text(name: str, value: Any) -> str:
    if name == "rename" and isinstance(value, dict):
        return ",".join(f"{old}={new}" for old, new in value.items())
    items = value if isinstance(value, list | tuple) else [value]
    if name in ("rename", "series", "msgs") and all(
        isinstance(i, str | os.PathLike) for i in items
    ):
        return ",".join(map(os.fspath, items))
    raise RenoError(f"{name} must be text, not {value!r:.200}")
