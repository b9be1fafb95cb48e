"""Trains five problems from four seeds each, and counts the runs that end in a verified model.

python benchmarks/operators/repeats.py --darcy FOLDER --fields FOLDER --out OUT [--seconds S]
"""

import argparse
import time

from problems import PROBLEMS, Sources

from reno_ros import RenoError
from reno_ros.operators.verification import verify_operator
from reno_ros.training.api import train
from reno_ros.training.settings import TrainSettings

NAMES, SEEDS = ("front", "obstacle", "allen_cahn", "contact", "burgers"), (11, 12, 13, 14)


def main() -> None:
    """Print each run's certificate, or its fault."""
    parser = argparse.ArgumentParser(description=__doc__)
    Sources.add_arguments(parser)
    parser.add_argument("--seconds", type=float, default=TrainSettings.seconds)
    arguments = parser.parse_args()
    sources, written = Sources(arguments.out, arguments.darcy, arguments.fields), 0
    for seed in SEEDS:
        for name in NAMES:
            path, start = arguments.out / f"repeat.{name}.{seed}.onnx", time.process_time()
            options = {"periodic": name in PROBLEMS and PROBLEMS[name].periodic, "seed": seed}
            options |= {"seconds": arguments.seconds, "clock": time.process_time}
            try:
                held = train(*sources.training(name), path, **options).file.certificate
                took = time.process_time() - start
                verify_operator(path)
            except RenoError as error:
                print(name, seed, error, flush=True)
                continue
            written += 1
            figures = f"error {held.held_out_median:.2%}, aliasing {held.aliasing:.1e}"
            print(f"{name} {seed}: {figures}, {took:.0f} s in all", flush=True)
    print(f"{written} of {len(NAMES) * len(SEEDS)} runs wrote a model")


if __name__ == "__main__":
    main()
