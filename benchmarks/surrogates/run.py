"""Planning, topics and imports: `python -m benchmarks.surrogates.run PART`."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    for name, cases in ("plate", 10), ("flow", 4):
        plans = parts.add_parser(name)
        plans.add_argument("path", metavar="MODEL.onnx")
        plans.add_argument("--cases", type=int, default=cases)
        plans.add_argument("--seed", type=int, default=2031)
    parts.add_parser("topics")
    parts.add_parser("imports").add_argument("reference", type=Path, help="The CNO's repository.")
    arguments = vars(parser.parse_args())
    part = import_module(f"benchmarks.surrogates.{arguments.pop('part')}")
    with threadpool_limits(1):
        part.report(**arguments)


if __name__ == "__main__":
    main()
