"""Measures the memory of a 1024² request and of a batch of 4,096, each in a fresh process.

python benchmarks/operators/memory.py MODEL
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits
from timing import probe

from reno_ros import Surrogate
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import NO_LIMITS


def peak_megabytes() -> float:
    """Return this process's greatest resident size so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(model: str, samples: int, points: int) -> str:
    """Answer one request, and describe its cost."""
    threadpool_limits(1)
    surrogate = Surrogate(ModelFile.read(model), NO_LIMITS)
    one = probe(surrogate, [points] * len(surrogate.signature.geometry.axes))
    inputs = np.repeat(one, samples, axis=0)
    before, start = peak_megabytes(), time.process_time()
    answers = surrogate(inputs)
    return (
        f"{inputs.shape}: {time.process_time() - start:.3f} s; the peak rose from {before:.0f} MB "
        f"to {peak_megabytes():.0f} MB, of which the answers are {answers.nbytes >> 20} MB"
    )


if __name__ == "__main__":
    for request in (1, 1024), (4096, 64):
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(measure, sys.argv[1], *request).result())
