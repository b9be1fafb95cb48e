"""Reading and writing numpy's array files, and reading MATLAB's and HDF5, with no pickle."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reno_ros.errors import RenoError, needs_extra
from reno_ros.files import PathLike, replacing

# Of all the arrays in one file, unpacked.
MAX_ARCHIVE_BYTES = 8 << 30
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")


def read_array(path: PathLike) -> NDArray[Any]:
    """Map a .npy file into memory."""
    with _reading(path, ".npy"):
        return np.lib.format.open_memmap(path, mode="r")


def read_arrays(path: PathLike) -> dict[str, NDArray[Any]]:
    """Read every array of a .npz file."""
    with _reading(path, ".npz"):
        with zipfile.ZipFile(path) as archive:
            _require_size(path, sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)


def read_data(path: PathLike) -> dict[str, NDArray[Any]]:
    """Read the numeric arrays of a .mat, HDF5 or .npz file. One in a group is `group/name`."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".mat", *_HDF5_SUFFIXES):
        return read_arrays(path)
    from scipy import io

    with _reading(path, suffix), open(path, "rb") as file:
        if suffix != ".mat":
            return _read_hdf5(path)
        if io.matlab.matfile_version(file)[0] == 2:
            # MATLAB 7.3 writes HDF5, with each array's dimensions in reverse.
            return {name: array.T for name, array in _read_hdf5(path).items()}
        _require_size(path, sum(8 * math.prod(shape) for _, shape, _ in io.whosmat(file)))
        found = io.loadmat(file).items()
        return {n: a for n, a in found if isinstance(a, np.ndarray) and a.dtype.kind in "biufc"}


def _read_hdf5(path: PathLike) -> dict[str, NDArray[Any]]:
    with needs_extra("train"):
        import h5py
    datasets = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "biufc" and item.shape:
            if item.external or item.is_virtual:
                raise RenoError(f"{path} keeps {name} in other files, which are not opened")
            datasets[name] = item

    with h5py.File(path, "r") as file:
        file.visititems(note)  # This follows no link to another file.
        _require_size(path, sum(each.nbytes for each in datasets.values()))
        return {name: each[()] for name, each in datasets.items()}


def _require_size(path: PathLike, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise RenoError(f"{path} unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB")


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
