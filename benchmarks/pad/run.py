"""The pad's benchmarks: `python -m benchmarks.pad.run`."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.pad import accuracy, planning, speed
from benchmarks.pad.references import SAMPLES, references
from reno_ros import Surrogate

PARTS = ("accuracy", "speed", "planning")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pad")
    parser.add_argument("--out", type=Path, default="out/pad", help="Keeps the fine solutions.")
    parser.add_argument("--workers", type=int, default=0, help="Processes that solve those.")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    surrogate, folder, workers = Surrogate.load(arguments.model), arguments.out, arguments.workers
    with threadpool_limits(1):
        if "accuracy" in arguments.parts:
            accuracy.report(
                surrogate, {each: references(folder, each, workers) for each in SAMPLES}
            )
        if "speed" in arguments.parts:
            speed.report(speed.measure(surrogate, references(folder, "mixed", workers)))
        if "planning" in arguments.parts:
            planning.report(surrogate)


if __name__ == "__main__":
    main()
