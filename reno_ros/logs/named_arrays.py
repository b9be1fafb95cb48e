"""The arrays of a MATLAB or numpy file, with the fields of a struct under dotted names."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from reno_ros.array_files import read_array, read_arrays, write_arrays
from reno_ros.errors import RenoError
from reno_ros.signals.messages import MAX_ARRAY_LENGTH


def named_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read a .mat, .npz or .npy file."""
    if path.suffix.lower() == ".npz":
        return dict(_flattened("", read_arrays(path)))
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        return dict(_flattened("" if array.dtype.names else "data", array))
    # One damaged byte can crash scipy's reader, so it gets a process of its own.
    with TemporaryDirectory() as folder:
        command: list[str | Path] = [
            sys.executable,
            "-m",
            __name__,
            path.resolve(),
            copy := Path(folder, "a.npz"),
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        ended = subprocess.run(command, capture_output=True, cwd=folder, env=environment)
        if not ended.returncode:
            return {name[1:]: array for name, array in read_arrays(copy).items()}
    cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if cause.startswith("NotImplementedError"):
        raise RenoError(f"{path} is in MATLAB's format 7.3: save it again with -v7")
    raise RenoError(f"cannot read {path} as a MATLAB file: {cause or 'it is damaged':.200}")


def _flattened(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    fields = (
        value if isinstance(value, Mapping) else getattr(getattr(value, "dtype", 0), "names", ())
    )
    if fields:
        for field in fields:
            yield from _flattened(f"{name}.{field}".lstrip("."), value[field])
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        items = value if isinstance(value, list) else np.ravel(value)
        for index, item in enumerate(items if len(items) <= MAX_ARRAY_LENGTH else ()):
            yield from _flattened(f"{name}[{index}]", item)
    elif isinstance(value, np.ndarray | np.generic | str | int | float):
        yield name, np.squeeze(value)


def _convert(source: str, target: str) -> None:
    from scipy.io import loadmat

    variables = loadmat(source, simplify_cells=True, appendmat=False)
    own = {name: value for name, value in variables.items() if not name.startswith("__")}
    # The mark keeps a variable called `file` from being taken for numpy's argument.
    write_arrays(target, {f"_{name}": array for name, array in _flattened("", own)})


if __name__ == "__main__":
    _convert(*sys.argv[1:])
