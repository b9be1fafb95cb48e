"""Times a batch of 1,000 on one thread and on two, beside one sample alone. It needs two cores.

python benchmarks/operators/batches.py MODEL...
"""

import sys
import time
from functools import partial

import numpy as np
from timing import milliseconds, probe

from reno_ros import Surrogate
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.range_check import NO_LIMITS

SAMPLES, REPEATS = 1000, 3


def main() -> None:
    """Print each model's times for a sample: CPU time alone, and the best wall time in a batch."""
    for model in sys.argv[1:]:
        surrogate = Surrogate(ModelFile.read(model), NO_LIMITS)
        sample = probe(surrogate)
        alone = milliseconds({"alone": partial(surrogate.evaluate, sample)})["alone"]
        print(f"{model}: {alone:.3f} ms alone")
        batch = np.repeat(sample, SAMPLES, axis=0)
        for threads in (1, 2):
            shared, times = Surrogate(surrogate.file, NO_LIMITS, threads), []
            for _ in range(REPEATS):
                start = time.perf_counter()
                shared.evaluate(batch)
                times.append(1e3 * (time.perf_counter() - start) / SAMPLES)
            print(f"  {threads} threads: {min(times):.3f} ms, {min(times) / alone:.2f} of that")


if __name__ == "__main__":
    main()
