"""Identifies one recording as it is saved in random ways: `python -m benchmarks.logs.ways`.

Each way must give the clean file's model, or a message that names the option that settles it.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.logs.saving import save
from reno_ros import Recording, RenoError, identify, read_log

DT = 0.002
# Of the step, and of the free mode's input gain.
TOLERANCE = 0.03


def cart(rows: int, seed: int = 0) -> Recording:
    """A 1 kg cart that is pushed about between two soft walls."""
    random, times = np.random.default_rng(seed), DT * np.arange(rows)
    pushes = 5 * np.sin(13 * times) + 2 * np.sin(31 * times) + random.normal(0, 1, rows)
    states = np.zeros((rows, 2))
    for row, (x, v) in enumerate(states[:-1]):
        v += DT * (pushes[row] - 20 * x - v - 2000 * (x - np.clip(x, -0.03, 0.03)))
        states[row + 1] = x + DT * v, v
    return Recording.from_arrays(times, states + random.normal(0, [1e-6, 1e-4], (rows, 2)), pushes)


def outcome(recording: Recording, seed: int, folder: Path) -> tuple[str, str]:
    """Return "same", "asked" if it is the same once a question is answered, or what went wrong."""
    saved, result = save(np.random.default_rng(seed), recording, folder), "same"
    try:
        try:
            found = read_log(saved.path, saved.state, saved.input)
        except RenoError as error:
            if not any(f"--{name.replace('_', '-')}" in str(error) for name in saved.options):
                raise
            found, result = read_log(saved.path, saved.state, saved.input, **saved.options), "asked"
        model = identify(found, horizon=0.0)
    except RenoError as error:
        return f"refused: {error}", saved.ways
    if not np.array_equal(found.states, recording.states[saved.rows]):
        return "other values", saved.ways
    free = max(model.modes, key=lambda mode: mode.A[1, 0])
    figures = model.dt / DT, free.B[1].sum() / model.dt
    if np.abs(np.subtract(figures, 1)).max() > TOLERANCE or len(model.contact_states) != 3:
        result = f"another model: step and gain {np.round(figures, 3)}, {model.contact_states}"
    return result, saved.ways


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ways", type=int, default=500)
    parser.add_argument("--first", type=int, default=1000, help="The first way's seed.")
    arguments, recording, counts = parser.parse_args(), cart(4000), Counter[str]()
    for seed in range(arguments.first, arguments.first + arguments.ways):
        with tempfile.TemporaryDirectory() as folder:
            result, ways = outcome(recording, seed, Path(folder))
        counts[result.partition(":")[0]] += 1
        if result not in ("same", "asked"):
            print(f"seed {seed} ({ways}): {result}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
