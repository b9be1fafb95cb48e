"""Times calls side by side, so that a busy machine slows them alike."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from reno_ros import Surrogate

ROUNDS = 40
# Each call repeats for this long in a round, and so mostly runs with a warm cache.
ROUND_SECONDS = 0.02


def milliseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Return each call's median CPU time, over interleaved rounds."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()
            in_round: list[float] = []
            while sum(in_round) < ROUND_SECONDS:
                start = time.thread_time()
                call()
                in_round.append(time.thread_time() - start)
            times[name].append(np.median(in_round))
    return {name: 1e3 * float(np.median(each)) for name, each in times.items()}


def probe(surrogate: Surrogate, grid: Sequence[int] = ()) -> np.ndarray:
    """Return a batch of one made-up input, by default on the model's own grid."""
    geometry = surrogate.signature.geometry
    values = geometry.input.synthesise(surrogate.file.probes.inputs[:1], grid or geometry.grid)
    return values.astype(np.float32)
