"""Opens the files of a bag through rosbags, so that no one topic can keep the others closed."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from heapq import merge
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1
from rosbags.interfaces import (
    Connection,
    ConnectionExtRosbag2,
    MessageDefinition,
    MessageDefinitionFormat,
)
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from reno_ros.errors import RenoError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_STORAGE = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_FORMATS = {
    "ros2msg": MessageDefinitionFormat.MSG,
    "ros2idl": MessageDefinitionFormat.IDL,
    "omgidl": MessageDefinitionFormat.IDL,
}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class BagStorage:
    """The open files of a bag, which `stack` closes."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        files = _files(path)
        self.is_ros1, self._readers = files[0].suffix.lower() == ".bag", list[Any]()
        for file in files:
            if file.suffix.lower() == ".zstd":
                packed, file = file, Path(stack.enter_context(TemporaryDirectory()), file.stem)
                with zstd.open(packed, "rb") as source, file.open("wb") as target:
                    shutil.copyfileobj(source, target)
            kinds: dict[str, Any] = {".bag": rosbag1.Reader, ".mcap": _McapReader}
            reader = kinds.get(file.suffix.lower(), _Sqlite3Reader)(file)
            reader.open()
            stack.callback(reader.close)
            self._readers.append(reader)
        self.connections: list[Connection] = [c for own in self._readers for c in own.connections]

    def messages(
        self, connections: Sequence[Connection]
    ) -> Iterator[tuple[Connection, int, bytes]]:
        """Yield the connections' messages, with the nanosecond at which each was received."""
        owned = ([c for c in connections if c.owner is reader] for reader in self._readers)
        streams = [r.messages(own) for r, own in zip(self._readers, owned, strict=True) if own]
        for source, received, raw in merge(*streams, key=lambda message: message[1]):
            is_packed = raw[:4] == _ZSTD_MAGIC and not self.is_ros1
            yield source, received, zstd.decompress(raw) if is_packed else raw


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.name.lower().endswith(_STORAGE))
    if (metadata := path / "metadata.yaml").exists():
        listed = metadata.read_text(errors="replace")
        files = [file for file in files if file.name in listed] or files
    # Playing a compressed bag leaves its unpacked files beside it.
    if files := [file for file in files if file.with_name(f"{file.name}.zstd") not in files]:
        return files
    bags = sorted([*path.glob("*.bag"), *(file.parent for file in path.glob("*/metadata.yaml"))])
    if len(bags) > 1:
        names = ", ".join(bag.name for bag in bags[:8])
        raise RenoError(f"{path} holds {len(bags)} bags: name one of {names}")
    if not bags:
        raise RenoError(f"{path} is not a bag: it has no .db3 or .mcap file, and no table")
    return _files(bags[0])


class _Schemas(dict[int, Any]):
    def __setitem__(self, key: int, schema: Any) -> None:
        known = schema.encoding in _FORMATS
        super().__setitem__(key, schema if known else schema._replace(encoding="", data=""))


class _McapReader(McapReader):
    """Takes a definition in an unknown encoding, as of an action's topics, for none."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.schemas = _Schemas()


class _Sqlite3Reader(Sqlite3Reader):
    """Does the same as `_McapReader`."""

    def _open(self) -> None:
        assert self.dbconn is not None
        query: Any = self.dbconn.execute
        definitions = {}
        if query("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchall():
            columns = "topic_type, encoding, encoded_message_definition"
            for kind, encoding, text in query(f"SELECT {columns} FROM message_definitions"):
                if encoding in _FORMATS:
                    definitions[kind] = MessageDefinition(_FORMATS[encoding], text)
        none, extra = (
            MessageDefinition(MessageDefinitionFormat.NONE, ""),
            ConnectionExtRosbag2("", []),
        )
        counts = dict(query("SELECT topic_id, count(*) FROM messages GROUP BY 1").fetchall())
        self.connections = [
            Connection(
                key, topic, kind, definitions.get(kind, none), "", counts.get(key, 0), extra, self
            )
            for key, topic, kind in query("SELECT id, name, type FROM topics").fetchall()
            if isinstance(topic, str) and isinstance(kind, str)
        ]
