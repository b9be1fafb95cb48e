"""The tables that `rostopic echo -p` and `ros2 topic echo --csv` write."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from reno_ros.errors import RenoError, unknown_name

# Neither command writes the topic's name, so channels get the one that is customary.
_TOPICS = {"JointState": "/joint_states", "Odometry": "/odom"}
_JOINT_FIELDS = ("position", "velocity", "effort")

Row = Sequence[str]


def looks_like_echo(row: Row) -> bool:
    """Whether a first row starts as a stamped message does, with seconds and nanoseconds."""
    return len(row) > 3 and row[0].isdigit() and row[1].isdigit()


def echo_header(rows: Sequence[Row], message_type: str) -> list[str]:
    """Return the header that `ros2 topic echo --csv` leaves out, for a stamped message type."""
    from rosbags.typesys import Stores, get_typestore

    definitions = get_typestore(Stores.LATEST).fielddefs
    package, _, kind = message_type.replace("/msg/", "/").partition("/")
    name = f"{package}/msg/{kind}"
    if name not in definitions:
        raise unknown_name("message type", message_type, definitions)
    fields = definitions[name][1]
    if not fields or fields[0][0] != "header":
        raise RenoError(f"{name} has no header, so its echo holds no time: record a bag instead")
    first = next((row for row in rows if looks_like_echo(row)), None)
    if first is None:
        raise RenoError(f"no row starts with seconds and nanoseconds, as an echo of {name} does")
    if kind == "JointState":
        body = list(_joint_state_header(first[3:]))
    else:
        topic = _TOPICS.get(
            kind, "/" + re.sub(r"(?<!^)(?=[A-Z])", "_", kind.removesuffix("Stamped")).lower()
        )
        body = [
            leaf
            for field, node in fields[1:]
            for leaf in _leaves(f"{topic}/{field}", node, definitions)
        ]
    header = ["sec", "nanosec", "frame_id", *body]
    if len(header) > len(first) or any(first[len(header) :]) or "..." in first:
        raise RenoError(
            f"the rows do not have the {len(header)} cells of {name}: "
            "check the type, and echo with --full-length"
        )
    return header


def _joint_state_header(cells: Row) -> Iterator[str]:
    """An array has one cell a joint, or a single empty cell."""
    joints = next((i for i, cell in enumerate(cells) if _is_value(cell)), len(cells))
    yield from (f"field.name{slot}" for slot in range(joints))
    at = joints
    for field in _JOINT_FIELDS:
        names = (
            [f"field.{field}{slot}" for slot in range(joints)] if any(cells[at : at + 1]) else [""]
        )
        at += len(names)
        yield from names


def _is_value(cell: str) -> bool:
    """Floats are echoed with a point or an exponent, so a joint may be named "1"."""
    return bool(re.fullmatch(r"|nan|-?inf|-?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)", cell))


def _leaves(path: str, node: Any, definitions: Any) -> Iterator[str]:
    kind, detail = node
    if kind.name == "BASE":
        yield path
    elif kind.name == "NAME":
        for field, child in definitions[detail][1]:
            yield from _leaves(f"{path}/{field}", child, definitions)
    elif kind.name == "ARRAY":
        for index in range(detail[1]):
            yield from _leaves(f"{path}[{index}]", detail[0], definitions)
    else:
        raise RenoError(f"an echo does not show how long {path} is: record a bag instead")
