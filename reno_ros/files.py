"""Writing files so that a crash or a full disk leaves the old content whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reno_ros.errors import RenoError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` atomically if the block succeeds.

    A file keeps its permissions. A pipe or a device is sent the content instead.
    """
    is_stream = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    try:
        with (_streaming if is_stream else _renaming)(Path(path)) as scratch:
            yield scratch
    except OSError as error:
        raise RenoError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _renaming(path: Path) -> Iterator[Path]:
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The folder is private, so the new content is never more open than the old.
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        yield (scratch := Path(folder, target.name))
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def _streaming(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield (scratch := Path(folder, path.name))
        with scratch.open("rb") as source, path.open("wb") as sink:
            shutil.copyfileobj(source, sink)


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
