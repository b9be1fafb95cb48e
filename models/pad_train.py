"""Trains pad.onnx: `python models/pad_train.py DATA.npz MODEL.onnx [STEPS]`."""

import sys

from reno_ros.array_files import read_arrays
from reno_ros.cli.progress import share_done
from reno_ros.training.pad.recipe import train_pad

if __name__ == "__main__":
    data, model, *steps = sys.argv[1:]
    arrays = read_arrays(data)
    given = arrays["inputs"], arrays["outputs"], model, *map(int, steps)
    with share_done() as show:
        train_pad(*given, progress=lambda now: show(now.share, str(now)))
