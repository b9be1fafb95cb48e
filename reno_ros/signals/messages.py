"""The numeric fields of a ROS message, from rclpy or from a bag, under PlotJuggler's names.

Where a message names the entries of its arrays, as it does joints and frames, they go by name.
"""

import math
import numbers
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

# Longer arrays are images, scans and clouds, not states.
MAX_ARRAY_LENGTH = 256

# Returns None where the message is about other joints, and NaN where it should hold the value.
Getter = Callable[[Any], Any]

_NAME_LISTS = re.compile(r"(\w+_)?names?")
_KEYS = ("child_frame_id", "name", "joint_name")
# Once an entry has its name, these fields add nothing to it.
_CONTAINERS = ("transforms", "transform", "interface_values", "values")


class MessageField(NamedTuple):
    """A channel's reader, and the reader of its own stamp if an entry of an array has one.

    A spare field is derived, or else is another spelling of the field `same_as`.
    """

    get: Getter
    stamp: Getter | None = None
    is_spare: bool = False
    same_as: str = ""


def message_fields(message: Any) -> dict[str, MessageField]:
    """Map the names of a message's numeric fields, such as `/knee/velocity`, to their readers."""
    fields: dict[str, MessageField] = {}
    for place, is_derived in _numbers(message, _Place("", "", (), None), None):
        get = _reader(place.steps)
        fields[place.name] = MessageField(get, place.stamp, is_derived)
        if place.indexed != place.name:
            fields.setdefault(place.indexed, MessageField(get, place.stamp, True, place.name))
    return fields


def field_getters(message: Any) -> dict[str, Getter]:
    """Map the names of a message's own numeric fields to their readers."""
    return {name: own.get for name, own in message_fields(message).items() if not own.is_spare}


def stamp_of(message: Any) -> float | None:
    """Return the header's stamp in seconds, or None where it is absent or zero."""
    try:
        stamp = message.header.stamp
    except AttributeError:
        return None
    return float(stamp.sec + stamp.nanosec * 1e-9) or None


def own_stamp(message: Any) -> float | None:
    """Return the header's stamp, or that of a field `stamp` in a message with no header."""
    if hasattr(stamp := getattr(message, "stamp", None), "nanosec") and not stamp_of(message):
        return float(stamp.sec + stamp.nanosec * 1e-9) or None  # type: ignore[union-attr]
    return stamp_of(message)


def layout_of(message: Any) -> tuple[Any, ...]:
    """Return what decides a message's channels: the names in it, and the sizes of its arrays."""
    kind = type(message)
    if kind not in _ARRAYS:
        _ARRAYS[kind] = [attrgetter(path) for path in _array_paths(message, "")]
    layout: list[Any] = []
    for get in _ARRAYS[kind]:
        items = get(message)
        if not 0 < (count := len(items)) <= MAX_ARRAY_LENGTH:
            layout.append(0)
        elif not isinstance(items, list):
            layout.append(count)
        elif isinstance(items[0], str):
            layout.append(frozenset(items))
        elif _has_names(items[0].__class__):
            layout.append(frozenset((_key_of(item), layout_of(item)) for item in items))
        else:
            layout.append(count)
    return tuple(layout)


_ARRAYS: WeakKeyDictionary[type, list[Getter]] = WeakKeyDictionary()


class _Place(NamedTuple):
    """Where a value is: by name, by index, and as the steps that fetch it from the message."""

    name: str
    indexed: str
    steps: tuple[Any, ...]
    stamp: Getter | None

    def then(self, step: Any, name: str, indexed: str | None = None) -> "_Place":
        indexed = self.indexed + (name if indexed is None else indexed)
        return _Place(self.name + name, indexed, (*self.steps, step), self.stamp)


class _Names(NamedTuple):
    """The list of `names` in the `field` of the message at `owner`."""

    owner: _Place
    field: str
    names: Sequence[str]


class _Named(NamedTuple):
    """The step to an array's entry by its `name`, in the list that `names` fetches."""

    names: Getter
    name: str


def _numbers(value: Any, place: _Place, names: _Names | None) -> Iterator[tuple[_Place, bool]]:
    """Yield the place of each number, and whether it is derived."""
    if isinstance(value, numbers.Real | np.bool_):
        yield place, False
    elif isinstance(value, bytes) and len(value) == 1:  # rclpy's `byte`
        yield place.then(ord, ""), False
    elif fields := _field_names(value.__class__):
        for field in filter(_NAME_LISTS.fullmatch, fields):
            if _are_names(getattr(value, field)):
                names = _Names(place, field, getattr(value, field))
                break
        for field in fields:
            is_implied = field == "transform" and "child_frame_id" in fields and place.steps
            inner = place.then(field, "" if is_implied else f"/{field}", f"/{field}")
            yield from _numbers(getattr(value, field), inner, names)
        if sorted(fields) == ["w", "x", "y", "z"]:
            yield from ((place.then(angle, f"/{name}"), True) for name, angle in _ANGLES.items())
    elif _is_array(value) and 0 < len(value) <= MAX_ARRAY_LENGTH:
        yield from _entries(value, place, names)


def _entries(items: Any, place: _Place, names: _Names | None) -> Iterator[tuple[_Place, bool]]:
    keys = [_key_of(item) for item in items] if _has_names(items[0].__class__) else []
    # A trajectory's points hold one array each for the joints, and are not themselves joints.
    is_nested = bool(_array_paths(items[0], "")) and not keys
    for index, item in enumerate(items):
        if names and len(names.names) == len(items) and not is_nested:
            name, owner = names.names[index], names.owner
            step = _Named(_reader((*owner.steps, names.field)), name)
            rest = _without_container(place.name.removeprefix(owner.name))
            entry = place.then(step, "", f"[{index}]")._replace(name=f"{owner.name}/{name}{rest}")
            yield from _numbers(item, entry, None)
        elif _are_names(keys):
            entry = place.then(_finder(keys[index]), "", f"[{index}]")
            entry = entry._replace(name=f"{_without_container(place.name)}/{keys[index]}")
            if hasattr(item, "header"):
                entry = entry._replace(stamp=_reader((*entry.steps, stamp_of)))
            yield from _numbers(item, entry, None)
        else:
            yield from _numbers(item, place.then(index, f"[{index}]"), names)


def _reader(steps: tuple[Any, ...]) -> Getter:
    if all(isinstance(step, str) for step in steps):
        return attrgetter(".".join(steps))
    if len(steps) == 2 and isinstance(steps[1], _Named):  # Joint states, which must be quick.
        array, (listed, joint) = attrgetter(steps[0]), steps[1]

        def get_joint(message: Any) -> Any:
            names, values = listed(message), array(message)
            if joint not in names:
                return None
            return float(values[names.index(joint)]) if len(values) == len(names) else math.nan

        return get_joint

    def get(message: Any) -> Any:
        value = message
        for step in steps:
            if isinstance(step, str):
                value = getattr(value, step)
            elif isinstance(step, int):
                if step >= len(value):
                    return math.nan
                value = value[step]
            elif isinstance(step, _Named):
                names = step.names(message)
                if not isinstance(names, list) or step.name not in names:
                    return None
                if len(value) != len(names):
                    return math.nan
                value = value[names.index(step.name)]
            elif (value := step(value)) is None:
                return None
        return value if isinstance(value, list) else float(value)

    return get


def _finder(key: str) -> Getter:
    return lambda items: next((item for item in items if _key_of(item) == key), None)


def _key_of(item: Any) -> str:
    """Return an entry's own name. A transform's is `parent/child`."""
    if child := getattr(item, "child_frame_id", ""):
        parent = item.header.frame_id if hasattr(item, "header") else ""
        return f"{parent.strip('/')}/{child.strip('/')}".lstrip("/")
    return next((key for field in _KEYS if isinstance(key := getattr(item, field, 0), str)), "")


def _are_names(value: Any) -> bool:
    is_text = isinstance(value, list) and value and all(isinstance(v, str) and v for v in value)
    return bool(is_text) and len(set(value)) == len(value)


def _without_container(name: str) -> str:
    stem, _, last = name.rpartition("/")
    return stem if last in _CONTAINERS else name


def _is_array(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _array_paths(value: Any, path: str) -> list[str]:
    if _is_array(value):
        return [path[1:]]
    fields = _field_names(value.__class__)
    return [each for f in fields for each in _array_paths(getattr(value, f), f"{path}.{f}")]


@lru_cache(maxsize=1024)
def _has_names(kind: Any) -> bool:
    return any(field in _KEYS or _NAME_LISTS.fullmatch(field) for field in _field_names(kind))


@lru_cache(maxsize=1024)
def _field_names(kind: Any) -> tuple[str, ...]:
    if hasattr(kind, "get_fields_and_field_types"):
        names = list(kind.get_fields_and_field_types())
    else:
        # A bag's message classes list their constants among their fields, with a value.
        fields = getattr(kind, "__dataclass_fields__", {})
        names = [name for name, field in fields.items() if field.default is MISSING]
    return tuple(name for name in names if name != "header")


def _roll(q: Any) -> float:
    return math.atan2(2 * (q.w * q.x + q.y * q.z), q.w * q.w - q.x * q.x - q.y * q.y + q.z * q.z)


def _pitch(q: Any) -> float:
    square = q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z
    return math.asin(min(max(2 * (q.w * q.y - q.z * q.x) / square, -1), 1)) if square else math.nan


def _yaw(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def _in_degrees(angle: Getter) -> Getter:
    return lambda quaternion: math.degrees(angle(quaternion))


# PlotJuggler gives the first three, and its earlier releases the others.
_ANGLES: dict[str, Getter] = {"roll": _roll, "pitch": _pitch, "yaw": _yaw}
_ANGLES |= {f"{name}_deg": _in_degrees(angle) for name, angle in _ANGLES.items()}
