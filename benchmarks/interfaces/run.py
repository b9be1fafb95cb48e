"""`make bench`: every feature through each interface, at a usual size and at ten times that."""

import argparse
import tempfile
from multiprocessing import get_context
from pathlib import Path

from benchmarks.interfaces import commands

PARTS, SCALES = ("cli", "python", "ros"), (1, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parts, notes = parser.parse_args().parts, []
    print("| Feature | Input | ms | Floor | Its ms | Ratio | Peak MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # First, and before the imports below, while this process is still small.
        for scale in SCALES if "cli" in parts else ():
            for row in commands.measure(folder, scale):
                print(row, flush=True)
        if "python" in parts:
            from benchmarks.interfaces import library

            with get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
                for feature in library.CASES:
                    for scale in SCALES:
                        print(fresh.apply(library.measure, (feature, folder, scale)), flush=True)
        if "ros" in parts:
            from benchmarks.interfaces import nodes

            for row in nodes.measure(folder, notes):
                print(row, flush=True)
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
