"""Settings declared once, which give the ROS parameter, the CLI flag and the docs table."""

import dataclasses
import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from reno_ros.errors import RenoError, unknown_name

T = TypeVar("T")

_ACCEPTED: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "text"),
}


def setting(
    default: T,
    help: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> T:
    """Declare a field of a `Settings` dataclass. Limits are inclusive, and apply to each item."""
    return dataclasses.field(
        default=default, metadata={"help": help, "low": low, "high": high, "choices": choices}
    )


@dataclass(frozen=True)
class Declaration:
    """What is known of one setting. `kind` is the item type where `is_list`."""

    name: str
    kind: type
    is_list: bool
    default: Any
    help: str
    low: float
    high: float
    choices: tuple[str, ...]

    @property
    def limits(self) -> str:
        """The allowed values in words, or nothing where any value will do."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if math.isfinite(self.high):
            return f"{self.low:.10g} to {self.high:.10g}"
        return f"at least {self.low:.10g}" if math.isfinite(self.low) else ""

    def checked(self, value: Any) -> Any:
        """Return the value in its declared type, or raise a `RenoError` that names the setting."""
        if not self.is_list:
            return self._checked_item(value)
        is_single = isinstance(value, str) or not isinstance(value, Iterable)
        return tuple(self._checked_item(item) for item in ([value] if is_single else value))

    def _checked_item(self, value: Any) -> Any:
        accepted, wording = _ACCEPTED[self.kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and self.kind is not bool):
            raise RenoError(f"{self.name} must be {wording}, not {value!r}")
        item = self.kind(value)
        if self.kind is float and not math.isfinite(item):
            raise RenoError(f"{self.name} must be finite, not {item}")
        if self.kind in (int, float) and not self.low <= item <= self.high:
            raise RenoError(f"{self.name} must be {self.limits}, not {item}")
        if self.choices and item not in self.choices:
            raise unknown_name(self.name, item, self.choices)
        return item


@dataclass(frozen=True)
class Settings:
    """Base of frozen dataclasses whose fields are declared by `setting`, and checked when set.

    A field is a bool, int, float or str, or a `tuple[..., ...]` of one of those.
    """

    def __post_init__(self) -> None:
        for declaration in declarations(type(self)):
            value = declaration.checked(getattr(self, declaration.name))
            object.__setattr__(self, declaration.name, value)


S = TypeVar("S", bound=Settings)


def declarations(settings: type) -> tuple[Declaration, ...]:
    """List the settings of a `Settings` class, in the order of their declaration."""
    hints = get_type_hints(settings)
    found = []
    for field in dataclasses.fields(settings):
        hint = hints[field.name]
        is_list = get_origin(hint) is tuple
        kind = get_args(hint)[0] if is_list else hint
        found.append(Declaration(field.name, kind, is_list, field.default, **field.metadata))
    return tuple(found)


def from_keywords(settings: type[S], keywords: dict[str, Any]) -> S:
    """Build settings from a function's `**keywords`, naming any that is not a setting."""
    names = [declaration.name for declaration in declarations(settings)]
    for name in keywords:
        if name not in names:
            raise unknown_name("setting", name, names)
    return settings(**keywords)
