"""Print the tables of docs/solver-benchmarks.md: `python -m benchmarks.solver.run [PART...]`."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.solver import compilation, large, recorded, refutations, streaming, sweeps, verdicts
from benchmarks.solver.timing import timed
from reno_ros.solver.incremental import compile_kernels

PARTS = {
    "verdicts": verdicts,
    "recorded": recorded,
    "sweeps": sweeps,
    "large": large,
    "refutations": refutations,
    "streaming": streaming,
    "compilation": compilation,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--data", type=Path, help="the folder of recordings")
    parser.add_argument("--plot", type=Path, help="where to write the picture of the sweeps")
    parser.add_argument("--seed", type=int, default=1_000_000, help="the first seed")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    compile_kernels(with_dwell=True)
    for name in options.parts or PARTS:
        print(f"\n## {name}")
        if name == "recorded" and options.data is None:
            print("Skipped: name the folder of recordings with --data.")
            continue
        with threadpool_limits(1):
            print(f"\n({timed(PARTS[name].run, options)[0]:.0f} s)")


if __name__ == "__main__":
    main()
