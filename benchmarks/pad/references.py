"""Presses that neither training nor any choice of model saw, solved on a finer mesh."""

from pathlib import Path

import numpy as np

from reno_ros.array_files import read_arrays
from reno_ros.generation import generate
from reno_ros.physics.pad.data import SolvedPresses
from reno_ros.physics.pad.shapes import DEPTHS

SEED = 2029
FINE = {"elements": 159, "layers": 18, "tolerance": 5e-4}
SAMPLES = {"mixed": 60, "pyramid": 15, "ribbed": 15}


def references(folder: Path, family: str, workers: int) -> dict[str, np.ndarray]:
    """Return the arrays of `reno pad-data`. They are solved once, and kept in the folder."""
    path = folder / f"{family}.npz"
    if not path.exists():
        presses = SolvedPresses(**FINE, family=family, shallowest=DEPTHS[0], deepest=DEPTHS[1])
        generate(presses, path, samples=SAMPLES[family], seed=SEED, workers=workers)
    return read_arrays(path)
