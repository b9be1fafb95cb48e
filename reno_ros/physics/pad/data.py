"""Solves random presses in parallel, in parts that survive an interrupt."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reno_ros.array_files import read_arrays, write_arrays
from reno_ros.errors import RenoError, needs_extra
from reno_ros.files import PathLike
from reno_ros.physics.pad.problem import OUTPUTS, POINTS
from reno_ros.physics.pad.shapes import FAMILIES, random_press
from reno_ros.physics.pad.solver import NotConverged, PadSettings, PadSolver
from reno_ros.settings import setting

# A few seconds of work: little to lose, and much more than it costs to send.
PART_SAMPLES = 20
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class DataSettings(PadSettings):
    """Which presses to solve. Press i depends only on the seed, the family and the depths."""

    samples: int = setting(1600, "Presses to solve, at 80 kB each.", low=1, high=100_000)
    seed: int = setting(0, "Fixes the presses.", low=0, high=2**32)
    family: str = setting("mixed", "The indenters' shapes.", choices=tuple(FAMILIES))
    shallowest: float = setting(-0.02, "The least depth. Below 0 is a miss.", low=-1, high=0.9)
    deepest: float = setting(0.38, "The greatest depth, in thicknesses.", low=-1, high=0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shallowest > self.deepest:
            raise RenoError(f"shallowest, {self.shallowest}, is beyond deepest, {self.deepest}")


class Tally(NamedTuple):
    """Presses so far. `resumed` of them were found from an earlier run."""

    solved: int
    failed: int
    resumed: int


def generate(
    out: PathLike,
    settings: DataSettings,
    *,
    workers: int = 0,
    scheduler: str = "",
    progress: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """Write `inputs`, `outputs`, and the numbers of the `failed` presses, to a .npz file.

    The work runs in `workers` processes (0 is one a core), or on the Dask cluster whose
    `scheduler` address is given. Parts wait in `out` + ".parts", where a second call finds them.
    """
    with needs_extra("data"):
        import joblib
    folder, recipe = Path(f"{out}.parts"), json.dumps(asdict(settings))
    paths = {first: folder / f"{first}.npz" for first in range(0, settings.samples, PART_SAMPLES)}
    # A press does not depend on how many there are, so a run may resume with more or fewer.
    _claim(folder, json.dumps(asdict(settings) | {"samples": None}))
    parts = {first: _read_part(path, settings, first) for first, path in paths.items()}
    done = {first: part for first, part in parts.items() if part}
    solved, failed = (sum(len(p[name]) for p in done.values()) for name in ("inputs", "failed"))
    progress(tally := Tally(solved, failed, solved + failed))
    with _engine(joblib, workers, scheduler):
        jobs = (joblib.delayed(_part)(settings, first) for first in paths if not parts[first])
        for first, part in joblib.Parallel(return_as="generator_unordered", batch_size=1)(jobs):
            write_arrays(paths[first], part)
            done[first] = part
            solved, failed = solved + len(part["inputs"]), failed + len(part["failed"])
            progress(tally := Tally(solved, failed, tally.resumed))
    whole = {name: np.concatenate([done[first][name] for first in paths]) for name in done[0]}
    write_arrays(out, whole | {"recipe": recipe})
    for path in (*folder.glob("[0-9]*.npz"), folder / "recipe.npz"):
        path.unlink()
    with suppress(OSError):  # Whatever else is in the folder is not ours to delete.
        folder.rmdir()
    return tally


def _claim(folder: Path, recipe: str) -> None:
    """Mark the folder as this run's, before any work. This also finds an unwritable path."""
    mark = folder / "recipe.npz"
    if not mark.exists():
        write_arrays(mark, {"recipe": recipe})
    elif str(read_arrays(mark).get("recipe")) != recipe:
        raise RenoError(
            f"{folder} is from a run with other settings: "
            "repeat that run to finish it, or delete the folder"
        )


def _numbers(settings: DataSettings, first: int) -> range:
    return range(first, min(first + PART_SAMPLES, settings.samples))


def _read_part(path: Path, settings: DataSettings, first: int) -> dict[str, Any] | None:
    """Return a saved part, or None if it is absent or damaged, and so must be solved again."""
    try:
        part = read_arrays(path)
        solved = len(_numbers(settings, first)) - len(part["failed"])
        return part if len(part["inputs"]) == len(part["outputs"]) == solved else None
    except (RenoError, KeyError):
        return None


_solver = lru_cache(maxsize=1)(PadSolver)


def _part(settings: DataSettings, first: int) -> tuple[int, dict[str, Any]]:
    inputs, outputs, failed = [], [], []
    depths = settings.shallowest, settings.deepest
    for number in _numbers(settings, first):
        press = random_press([settings.seed, number], settings.family, depths).astype(np.float32)
        try:
            outputs.append(_solver(settings).solve(press).fields)
            inputs.append(press)
        except NotConverged:
            failed.append(number)
    return first, {
        "inputs": np.array(inputs, np.float32).reshape(-1, 1, POINTS, POINTS),
        "outputs": np.array(outputs, np.float32).reshape(-1, len(OUTPUTS), POINTS, POINTS),
        "failed": np.array(failed, np.int64),
    }


@contextmanager
def _engine(joblib: Any, workers: int, scheduler: str) -> Iterator[None]:
    if workers < 0:
        raise RenoError(f"workers must be at least 0, not {workers}")
    with ExitStack() as stack:
        if scheduler:
            with needs_extra("cluster"):
                from distributed import Client
            try:
                stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise RenoError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        backend = "dask" if scheduler else "loky"
        stack.enter_context(joblib.parallel_config(backend, n_jobs=workers or -1))
        yield
