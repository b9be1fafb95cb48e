"""The numeric fields of a ROS message, from rclpy or from a bag, under PlotJuggler's names."""

import math
import numbers
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any

# Longer arrays are images, scans and clouds, not states.
MAX_ARRAY_LENGTH = 256

# Returns None where the message is about other joints, and NaN where it should hold the value.
Getter = Callable[[Any], float | None]

_JOINT_FIELDS = ("position", "velocity", "effort")


def field_getters(message: Any) -> dict[str, Getter]:
    """Map the names of a message's numeric fields, such as `/knee/velocity`, to their readers."""
    if is_joint_state(message):
        return {
            f"/{joint}/{field}": _joint_getter(joint, field)
            for field in _JOINT_FIELDS
            if len(getattr(message, field)) == len(message.name)
            for joint in message.name
        }
    return {name: _path_getter(path) for name, path in _numeric_paths(message, "", ())}


def is_joint_state(message: Any) -> bool:
    """Whether the message lists its values by joint name."""
    kind: type = type(message)
    return _lists_joints(kind)


@lru_cache(maxsize=256)
def _lists_joints(kind: type) -> bool:
    return {"name", *_JOINT_FIELDS} <= set(_field_names(kind))


def stamp_of(message: Any) -> float | None:
    """Return the header's stamp in seconds, or None where it is absent or zero."""
    try:
        stamp = message.header.stamp
    except AttributeError:
        return None
    return float(stamp.sec + stamp.nanosec * 1e-9) or None


def _numeric_paths(
    value: Any, name: str, path: tuple[str | int, ...]
) -> Iterator[tuple[str, tuple[str | int, ...]]]:
    if isinstance(value, numbers.Real):
        yield name, path
    elif fields := _field_names(value):
        for field in fields:
            yield from _numeric_paths(getattr(value, field), f"{name}/{field}", (*path, field))
    elif hasattr(value, "__len__") and not isinstance(value, str | bytes):
        for index, item in enumerate(value if len(value) <= MAX_ARRAY_LENGTH else ()):
            yield from _numeric_paths(item, f"{name}[{index}]", (*path, index))


def _field_names(value: Any) -> list[str]:
    if hasattr(value, "get_fields_and_field_types"):
        names = value.get_fields_and_field_types()
    else:
        names = getattr(value, "__dataclass_fields__", ())
    # A bag's message classes list their constants, which are upper case, among their fields.
    return [n for n in names if n != "header" and not n.isupper() and not n.startswith("_")]


def _path_getter(path: tuple[str | int, ...]) -> Getter:
    if all(isinstance(part, str) for part in path):
        return attrgetter(".".join(map(str, path)))

    def get(value: Any) -> float:
        try:
            for part in path:
                value = value[part] if isinstance(part, int) else getattr(value, part)
        except IndexError:
            return math.nan
        return float(value)

    return get


def _joint_getter(joint: str, field: str) -> Getter:
    def get(message: Any) -> float | None:
        names, values = message.name, getattr(message, field)
        if joint not in names:
            return None
        return float(values[names.index(joint)]) if len(values) == len(names) else math.nan

    return get
