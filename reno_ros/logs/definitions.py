"""Finds the definition of a bag's message type: in the bag, in given files, or in a workspace."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from reno_ros.errors import RenoError
from reno_ros.signals.channels import split_patterns

Decoder = Callable[[bytes], Any]


class Definitions:
    """Each type is parsed when it is first wanted, and apart from the others.

    `paths` are .msg files, or folders that hold them at any depth.
    """

    def __init__(self, is_ros1: bool, paths: str) -> None:
        self._is_ros1, self._files = is_ros1, list[Path]()
        for path in map(Path, split_patterns(paths)):
            found = sorted(path.rglob("*.msg")) if path.is_dir() else [path] * path.is_file()
            if not found:
                raise RenoError(f"{path} is no .msg file, and no folder that holds one")
            self._files += found
        self._decoders: dict[tuple[str, str], Decoder] = {}

    def decoder(self, source: Connection) -> Decoder:
        """Return the function that turns a connection's bytes into a message."""
        key = source.msgtype, source.msgdef.data
        if key not in self._decoders:
            store, types, wanted = get_typestore(Stores.EMPTY), _own_types(source), [source.msgtype]
            needed: dict[str, Any] = {}
            for name in wanted:
                if name not in needed and name not in store.fielddefs:
                    needed[name] = types.get(name) or self._found(name)
                    wanted += [used for _, node in needed[name][1] for used in _used_types(node)]
            store.register(needed)
            decode = store.deserialize_ros1 if self._is_ros1 else store.deserialize_cdr
            self._decoders[key] = partial(decode, typename=source.msgtype)
        return self._decoders[key]

    @cached_property
    def _standard(self) -> Any:
        # Bags hold their types' definitions since Iron, so one without is Humble's or older.
        return get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_HUMBLE).fielddefs

    def _found(self, name: str) -> Any:
        package, kind = name.split("/")[0], name.rpartition("/")[2]
        alike = [file for file in self._files if file.stem == kind]
        files = [file for file in alike if package in file.resolve().parts]
        if not files and name in self._standard:
            return self._standard[name]
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        sourced = [Path(p, "share", package, "msg", f"{kind}.msg") for p in filter(None, prefixes)]
        for file in [*files, *alike, *filter(Path.is_file, sourced)]:
            return get_types_from_msg(file.read_text(), name)[name]
        raise RenoError(
            f"the bag holds no definition of {name}: give its .msg files with --msgs, "
            "or source the workspace that has them"
        )


def _own_types(source: Connection) -> dict[str, Any]:
    form, text = source.msgdef
    if form == MessageDefinitionFormat.IDL:
        parts = re.split(r"^={80}\nIDL: .*\n", text, flags=re.M)
        return {
            k: v for part in filter(str.strip, parts) for k, v in get_types_from_idl(part).items()
        }
    if form == MessageDefinitionFormat.MSG and text.strip():
        # Before 2011, the header was `roslib/Header`.
        return get_types_from_msg(text.replace("roslib/Header", "std_msgs/Header"), source.msgtype)
    return {}


def _used_types(node: Any) -> Iterator[str]:
    kind, detail = node
    if kind.name == "NAME":
        yield detail
    elif kind.name != "BASE":
        yield from _used_types(detail[0])
