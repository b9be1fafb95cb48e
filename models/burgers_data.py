"""Writes the training data of burgers.onnx: `python models/burgers_data.py DATA.npz`."""

import sys

import numpy as np

from reno_ros.array_files import write_arrays
from reno_ros.physics import burgers

SEED, POINTS, SAMPLES = 1, 256, 8192
# These samples are weakened and shifted, so that the model also knows a calm or drifting flow.
VARIED, MOST_SHIFT = 2048, 0.4

if __name__ == "__main__":
    initial = burgers.initial_conditions(SEED, POINTS, SAMPLES)
    scales, shifts = np.random.default_rng(SEED).uniform(-1, 1, (2, VARIED, 1, 1))
    initial[:VARIED] = scales * initial[:VARIED] + MOST_SHIFT * shifts
    write_arrays(sys.argv[1], {"inputs": initial, "outputs": burgers.solve(initial)})
