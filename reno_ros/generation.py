"""Runs a solver many times in parallel, and keeps what it has solved through an interrupt."""

import inspect
import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reno_ros.array_files import MAX_ARCHIVE_BYTES, read_arrays, write_arrays
from reno_ros.errors import RenoError, needs_extra
from reno_ros.files import PathLike
from reno_ros.settings import Settings, from_keywords, setting

# The most work that a crash loses, beside the solves under way.
SAVE_SECONDS = 5.0
CONNECT_SECONDS = 10
# If so many fail before any succeeds, the fault is the function's.
HOPELESS_FAILURES = 50
_PAIR = "inputs", "outputs", "parameters"
_OWN_NAMES = "numbers", "failed", "recipe"

Arrays = dict[str, np.ndarray]
# Draws a problem and solves it. Returns named arrays, or (inputs, outputs[, parameters]).
Sampler = Callable[[np.random.Generator], Any]


@dataclass(frozen=True)
class GenerationSettings(Settings):
    """How many samples to make, and where."""

    samples: int = setting(1600, "Samples to solve.", low=1, high=1_000_000)
    seed: int = setting(0, "Fixes the samples.", low=0, high=2**32)
    workers: int = setting(0, "Processes. 0 is one a core.", low=0)
    scheduler: str = setting("", "Solve on the Dask cluster at this address instead.")


class Tally(NamedTuple):
    """Samples so far. `resumed` of them are from an earlier run. `cause` is the first failure's."""

    solved: int
    failed: int
    resumed: int
    cause: str = ""


def generate(
    sample: Sampler,
    out: PathLike,
    *,
    progress: Callable[[Tally], None] = lambda tally: None,
    **keywords: Any,
) -> Tally:
    """Stack the arrays of many calls `sample(random)` into the .npz file `out`.

    The keywords are those of `GenerationSettings`. Sample i depends only on the seed and on i.
    One that raises, or is not finite, is left out, and its number is listed in `failed`.
    Parts wait in `out` + ".parts", where a second call finds them.
    """
    settings = from_keywords(GenerationSettings, keywords)
    with needs_extra("data"):
        import joblib
    recipe = json.dumps({**_identity(sample, joblib), "seed": settings.seed})
    parts = _Parts(Path(f"{out}.parts"), recipe, settings.samples)
    wanted = [number for number in range(settings.samples) if number not in parts]
    progress(parts.tally)
    try:
        with _engine(joblib, settings, _source(sample)):
            jobs = (joblib.delayed(_solved)(sample, settings.seed, number) for number in wanted)
            for number, result in joblib.Parallel(return_as="generator_unordered")(jobs):
                parts.add(number, result)
                progress(parts.tally)
                if not parts.tally.solved and parts.tally.failed >= HOPELESS_FAILURES:
                    break
    finally:
        parts.save()
    if parts.tally.solved:
        write_arrays(out, parts.whole() | {"recipe": recipe})
    parts.delete()
    if not parts.tally.solved:
        raise RenoError(f"every solve failed. The first: {parts.tally.cause}")
    return parts.tally


def _solved(sample: Sampler, seed: int, number: int) -> tuple[int, Arrays | str]:
    """Return one sample's arrays, or why there are none."""
    try:
        result = sample(np.random.default_rng([seed, number]))
    except Exception as error:  # A user's solver may fail in any way.
        return number, f"{type(error).__name__}: {error!s:.300}"
    if isinstance(result, tuple) and 2 <= len(result) <= len(_PAIR):
        result = dict(zip(_PAIR, result, strict=False))
    if not isinstance(result, Mapping) or not result or result.keys() & _OWN_NAMES:
        raise RenoError(
            "the function must return (inputs, outputs), or a dict of arrays with other names "
            f"than {', '.join(_OWN_NAMES)}, not {result!r:.80}"
        )
    arrays = {}
    for name, value in result.items():
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise RenoError(f"{name} must hold real numbers, not {array.dtype}")
        with np.errstate(over="ignore"):
            arrays[name] = array.astype(np.float32)
        if not np.isfinite(arrays[name]).all():
            return number, f"{name} is not finite"
    return number, arrays


class _Parts:
    """The samples so far, in memory and in a folder. A failed one is None."""

    def __init__(self, folder: Path, recipe: str, samples: int) -> None:
        self._folder, self._count = folder, samples
        self._samples: dict[int, Arrays | None] = {}
        self._unsaved: list[int] = []
        self._due = time.monotonic() + SAVE_SECONDS
        for path in self._files():
            with suppress(RenoError, KeyError, ValueError):  # A damaged part is solved again.
                self._samples |= _unstacked(read_arrays(path))
        mark = folder / "recipe.npz"
        if self._samples and str(read_arrays(mark).get("recipe")) != recipe:
            raise RenoError(
                f"{folder} is from a run with other settings or other code: "
                "repeat that run to finish it, or delete the folder"
            )
        write_arrays(mark, {"recipe": recipe})  # This also finds a path that cannot be written.
        self._samples = {n: arrays for n, arrays in self._samples.items() if n < samples}
        solved = [arrays for arrays in self._samples.values() if arrays]
        self._shapes = _shapes(solved[0]) if solved else {}
        self.tally = Tally(len(solved), len(self._samples) - len(solved), len(self._samples))

    def __contains__(self, number: int) -> bool:
        return number in self._samples

    def add(self, number: int, result: Arrays | str) -> None:
        tally = self.tally
        if isinstance(result, str):
            self._samples[number] = None
            self.tally = tally._replace(failed=tally.failed + 1, cause=tally.cause or result)
        else:
            self._require_alike(number, result)
            self._samples[number] = result
            self.tally = tally._replace(solved=tally.solved + 1)
        self._unsaved.append(number)
        if time.monotonic() > self._due:
            self.save()

    def save(self) -> None:
        # Failures alone are not worth keeping: the function may be about to be mended.
        if self._unsaved and self.tally.solved:
            write_arrays(self._folder / f"{self._unsaved[0]}.npz", self._stacked(self._unsaved))
            self._unsaved = []
        self._due = time.monotonic() + SAVE_SECONDS

    def whole(self) -> Arrays:
        arrays = self._stacked(sorted(self._samples))
        del arrays["numbers"]
        return arrays

    def delete(self) -> None:
        for path in (*self._files(), self._folder / "recipe.npz"):
            path.unlink()
        with suppress(OSError):  # Whatever else is in the folder is not ours to delete.
            self._folder.rmdir()

    def _files(self) -> list[Path]:
        return list(self._folder.glob("[0-9]*.npz"))

    def _require_alike(self, number: int, arrays: Arrays) -> None:
        if not self._shapes:
            if self._count * sum(array.nbytes for array in arrays.values()) > MAX_ARCHIVE_BYTES:
                raise RenoError(f"{self._count} samples pass {MAX_ARCHIVE_BYTES >> 30} GB")
            self._shapes = _shapes(arrays)
        if _shapes(arrays) != self._shapes:
            raise RenoError(f"sample {number} is {_shapes(arrays)}, and others are {self._shapes}")

    def _stacked(self, numbers: list[int]) -> Arrays:
        solved = {number: arrays for number in numbers if (arrays := self._samples[number])}
        stacks = {name: np.array([each[name] for each in solved.values()]) for name in self._shapes}
        failed = [number for number in numbers if number not in solved]
        return stacks | {"numbers": np.array([*solved], int), "failed": np.array(failed, int)}


def _shapes(arrays: Arrays) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}


def _unstacked(part: Arrays) -> dict[int, Arrays | None]:
    numbers, failed = part.pop("numbers").tolist(), part.pop("failed").tolist()
    rows = zip(numbers, *part.values(), strict=True)
    solved = {number: dict(zip(part, row, strict=True)) for number, *row in rows}
    return {**dict.fromkeys(failed), **solved}


def _source(sample: Any) -> Path | None:
    """Return the file that defines a function or a callable object, if there is one."""
    while isinstance(sample, partial):
        sample = sample.func
    module = inspect.getmodule(sample)
    path = Path(getattr(module, "__file__", None) or "")
    return path if path.is_file() else None


def _identity(sample: Any, joblib: Any) -> dict[str, str]:
    """Say what a resumed run must share with the first, so that two solvers are never mixed."""
    bound: list[Any] = []
    while isinstance(sample, partial):
        bound, sample = [*bound, sample.args, sample.keywords], sample.func
    if inspect.isfunction(sample):
        bound += [sample.__defaults__, [cell.cell_contents for cell in sample.__closure__ or ()]]
    else:
        bound.append(sample)
    source = _source(sample)
    name = getattr(sample, "__qualname__", type(sample).__qualname__)
    try:
        arguments = joblib.hash(bound)
    except Exception:  # Only cloudpickle can carry them, and its bytes differ between runs.
        arguments = ""
    return {"function": name, "code": joblib.hash(source and source.read_bytes()), "of": arguments}


@contextmanager
def _engine(joblib: Any, settings: GenerationSettings, source: Path | None) -> Iterator[None]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    with ExitStack() as stack:
        if address := settings.scheduler:
            with needs_extra("cluster"):
                from distributed import Client
            try:
                client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise RenoError(f"cannot reach a Dask scheduler at {address}: {error}") from None
            if source and _is_lone_module(source):
                client.upload_file(str(source), load=False)
        backend = "dask" if address else "loky"
        stack.enter_context(joblib.parallel_config(backend, n_jobs=settings.workers or -1))
        try:
            yield
        except TerminatedWorkerError:
            raise RenoError("a solver's process crashed, or ran out of memory") from None


def _is_lone_module(source: Path) -> bool:
    """Whether workers must be sent the file. They install packages, and a script goes by value."""
    return getattr(sys.modules.get(source.stem), "__file__", "") == str(source)
