"""Writing files so that a crash or a full disk leaves the old content whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reno_ros.errors import RenoError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` atomically if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise RenoError(f"cannot write {path}: {error.strerror or error}") from error


def inside(folder: PathLike, name: str) -> Path:
    """Return the path of a file in `folder`, or raise if the name or a link leads out of it."""
    try:
        root = Path(folder).expanduser().resolve()
        path = (root / name).resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise RenoError(f"{name!r:.200} is not a usable path: {error}") from error
    if root not in path.parents:
        raise RenoError(f"{name!r:.200} is not inside the folder {root}")
    return path


def refuse_overwrite(output: PathLike, *inputs: PathLike) -> None:
    """Raise if writing `output` would destroy one of the files that the job reads."""
    target, sources = Path(output).resolve(), [Path(source).resolve() for source in inputs]
    is_in_a_bag = target.suffix in (".db3", ".mcap", ".yaml") and target.parent in sources
    if target in sources or is_in_a_bag:
        raise RenoError(f"{output} is also an input; choose another output path")
