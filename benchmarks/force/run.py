"""Prints the tables of docs/force-benchmarks.md, in simulated time.

python -m benchmarks.force.run ROBOTS [--parts effort position others] [--seed N] [--surfaces N]

ROBOTS is a folder with the URDFs of the package example-robot-data.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.force.cases import ARMS, WipeCase
from benchmarks.force.tune import TUNINGS
from benchmarks.zoo.pool import in_parallel
from reno_ros.errors import RenoError

OTHER_ARMS = ("ur10_robot", "ur3_robot", "xarm7", "kinova", "z1")
CONDITIONS = {
    "Hard table": ("effort", {"hard": True}),
    "Hard table, position commands": ("position", {"hard": True}),
    "Measured torque, 16 ms late": ("effort", {"effort": "torque", "delay": 3}),
    "Motor current, position commands": ("position", {"effort": "current"}),
    "14-bit encoders": ("effort", {"encoder_bits": 14}),
    "500 Hz, no velocities": ("effort", {"rate": 500.0, "velocity": False}),
}
HEADINGS = (
    "Finished",
    "Force error, N",
    "Path error, mm",
    "Overshoot",
    "To contact, s",
    "To 80% of the force, s",
)
FORMS = ("{:.2f}", "{:.2f}", "{:.1%}", "{:.2f}", "{:.2f}")


def scores(wipe) -> list[float]:
    times = wipe.time_to(0.0), wipe.time_to(0.8)
    return [wipe.force_error, 1e3 * wipe.path_error, wipe.overshoot, *times]


def measured(job) -> list[list[float] | None]:
    """Return the switched controller's scores, and then any baselines'."""
    case, baselines = WipeCase(*job[:-1]), job[-1]
    try:
        found = [scores(case.wipe())]
    except RenoError as error:
        print(f"{case.name}, seed {case.seed}, {case.interface}, {case.scenario}: {error}")
        return [None] * (1 + len(baselines))
    for is_calibrated in baselines:
        tuning = TUNINGS[case.name, is_calibrated]
        found.append(scores(case.baseline(is_calibrated).run(case.simulation(), tuning)))
    return found


def table(rows: dict[str, list]) -> None:
    """Each cell has the mean, and then the worst run."""
    print("\n| |", " | ".join(HEADINGS), "|\n" + "|---" * (len(HEADINGS) + 1) + "|")
    for name, runs in rows.items():
        done = np.array([run for run in runs if run]).reshape(-1, len(FORMS))
        cells = [
            f"{form.format(column.mean())} ({form.format(column.max())})" if len(done) else ""
            for form, column in zip(FORMS, done.T, strict=True)
        ]
        print(f"| {name} | {len(done)} of {len(runs)} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", type=Path)
    parser.add_argument("--parts", nargs="+", default=["effort", "position", "others"])
    parser.add_argument("--seed", type=int, default=8000)
    parser.add_argument("--surfaces", type=int, default=10)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--serial", action="store_true", help="Use one core.")
    arguments = parser.parse_args()

    def run(cases, first, interface, scenario, baselines=()):
        jobs = [
            (name, arguments.robots, arguments.seed + first + k, interface, scenario, baselines)
            for k, name in enumerate(cases)
        ]
        return list(zip(*(map if arguments.serial else in_parallel)(measured, jobs), strict=True))

    count, arms = arguments.surfaces, [(ARMS.index(name), name) for name in arguments.arms]
    for number, name in arms if "effort" in arguments.parts else ():
        found = run([name] * count, 100 * number, "effort", {}, (False, True))
        labels = (f"{name}{end}" for end in ("", ", baseline", ", calibrated baseline"))
        table(dict(zip(labels, found, strict=True)))
        shares = [own[0] / other[0] for own, other in zip(*found[:2], strict=True) if own]
        print("\nThe force error over the baseline's, run by run:", np.round(shares, 2))
    for number, name in arms if "position" in arguments.parts else ():
        table({f"{name}, position": run([name] * count, 300 + 100 * number, "position", {})[0]})
    if "others" in arguments.parts:
        rows = {
            f"Five other arms, {interface} commands": run(OTHER_ARMS, first, interface, {})[0]
            for interface, first in (("effort", 600), ("position", 650))
        }
        for number, (title, own) in enumerate(CONDITIONS.items()):
            rows[title] = run(ARMS, 700 + 10 * number, *own)[0]
        table(rows)


if __name__ == "__main__":
    main()
