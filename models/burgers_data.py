"""Writes the training data of burgers.onnx: `python models/burgers_data.py DATA.npz`."""

import sys

from reno_ros.array_files import write_arrays
from reno_ros.physics import burgers

SEED, POINTS, SAMPLES = 0, 256, 8192

if __name__ == "__main__":
    initial = burgers.initial_conditions(SEED, POINTS, SAMPLES)
    write_arrays(sys.argv[1], {"inputs": initial, "outputs": burgers.solve(initial)})
