"""Reading and writing numpy's array files, with no pickle."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing

# Of all the arrays in one .npz, unpacked.
MAX_ARCHIVE_BYTES = 8 << 30


def read_array(path: PathLike) -> NDArray[Any]:
    """Map a .npy file into memory."""
    with _reading(path, ".npy"):
        return np.lib.format.open_memmap(path, mode="r")


def read_arrays(path: PathLike) -> dict[str, NDArray[Any]]:
    """Read every array of a .npz file."""
    with _reading(path, ".npz"):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise RenoError(f"{path} unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)


def write_array(path: PathLike, array: NDArray[Any]) -> None:
    """Write a .npy file atomically."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, array, allow_pickle=False)


def write_arrays(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """Write a .npz file atomically."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


@contextmanager
def _reading(path: PathLike, kind: str) -> Iterator[None]:
    try:
        yield
    except RenoError:
        raise
    except OSError as error:
        raise RenoError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # zipfile, zlib and numpy's header parser each have their own.
        raise RenoError(f"{path} is not a whole {kind} file of numbers: {error!s:.200}") from None
