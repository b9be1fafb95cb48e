"""Lets an interrupted run carry on where it stopped."""

import hashlib
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from reno_ros.array_files import read_arrays, write_arrays
from reno_ros.errors import RenoError
from reno_ros.training.dataset import Samples


class Checkpoint:
    """One run's tensors in a .npz file, marked with a digest of its data and its recipe."""

    def __init__(self, path: Path, samples: Samples, recipe: str) -> None:
        self.path = path
        digest = hashlib.sha256(recipe.encode())
        for array in samples.arrays:
            digest.update(np.ascontiguousarray(array).ravel().data)
        self._run = digest.hexdigest()

    def save(self, state: dict[str, Tensor]) -> None:
        """Replace the file atomically."""
        arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
        write_arrays(self.path, arrays | {"run": self._run})

    def restore(self, state: dict[str, Tensor]) -> None:
        """Copy the saved values into `state`, if there is a file. It must be this run's."""
        if not self.path.exists():
            return
        arrays = read_arrays(self.path)
        run = str(arrays.pop("run", ""))
        shapes = {name: array.shape for name, array in arrays.items()}
        if run != self._run or shapes != {name: tensor.shape for name, tensor in state.items()}:
            raise RenoError(
                f"{self.path} is from a run with other data or settings: "
                "repeat that run to finish it, or delete the file"
            )
        for name, tensor in state.items():
            tensor.copy_(torch.from_numpy(arrays[name]))


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Note SIGINT and SIGTERM in an event, so that a step is never cut in half."""
    interrupted = threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM] * (
        threading.current_thread() is threading.main_thread()
    )
    earlier = [signal.signal(number, lambda *_: interrupted.set()) for number in numbers]
    try:
        yield interrupted
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
