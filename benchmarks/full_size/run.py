"""Prints the tables of docs/full-size-benchmarks.md.

python -m benchmarks.full_size.run DATA ROBOTS [--parts recorded robots new conditions] [--seed N]

ROBOTS is a folder with the URDFs of the package example-robot-data.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.full_size.runs import recorded, recordings, simulated, urdf_of
from benchmarks.full_size.scores import measured
from benchmarks.zoo.pool import in_parallel

# The method was developed on the first of each kind, and never tuned on the second.
ARMS = ("arm", "panda", "ur3_robot", "ur10_robot", "xarm7", "kinova", "z1")
NEW_ARMS = {
    "talos_left_arm": (),
    "baxter": ("left_gripper",),
    "so101": (),
}
QUADRUPEDS = (
    "quadruped",
    "go1",
    "a1",
    "solo12",
    "hyq_no_sensors",
    "b1",
    "anymal_c_simple_description/urdf/anymal",
)
NEW_QUADRUPEDS = ("laikago", "anymal_b_simple_description/robots/anymal")
SEEDS = 3

ARM_CONDITIONS = {
    "Hard table": {"hard": True},
    "Table and wall": {"surfaces": "table_and_wall"},
    "Measured torque": {"effort": "torque"},
    "Command without gravity": {"effort": "no_gravity"},
    "Motor current": {"effort": "current"},
    "Hard table, motor current": {"hard": True, "effort": "current"},
    "200 Hz": {"rate": 200.0},
    "1 kHz, 6 ms late, no velocities": {"rate": 1000.0, "delay": 6, "velocity": False},
    "14-bit encoders": {"encoder_bits": 14},
    "No contact": {"surfaces": "none"},
    "No contact, carries 1 kg": {"surfaces": "none", "pickup": 1.0},
    "Presses, and carries 1 kg": {"pickup": 1.0},
}
LEG_CONDITIONS = {
    "Legs, hard floor": {"hard": True, "effort": "torque"},
    "Legs, no IMU": {"imu": False, "effort": "torque"},
    "Legs, motor current": {"effort": "current"},
    "Legs, no effort": {"effort": "none"},
}
# A column's heading, its format, and how several runs make one figure.
COLUMNS = {
    "score": ("Score", "{:.3f}", np.min),
    "observer score": ("Observer's", "{:.3f}", np.min),
    "false": ("False contact", "{:.2%}", np.max),
    "valid": ("Valid", "{:.1%}", np.min),
    "force": ("Force error, N", "{:.1f}", np.mean),
    "observer force": ("Observer's, N", "{:.1f}", np.mean),
    "force share": ("Of the force", "{:.1%}", np.max),
    "weight": ("Weight off by", "{:.1%}", np.max),
    "right count": ("Right surfaces", "{:.0%}", np.mean),
    "normal": ("Normal off by", "{:.2f}°", np.max),
    "stiffness": ("Stiffness off by", "{:.1%}", np.max),
    "friction": ("Friction off by", "{:.1%}", np.max),
    "prediction": ("50 ms error over holding's", "{:.2f}", np.mean),
}


def table(rows: dict[str, list[dict]]) -> None:
    def values(runs, key):
        return [run[key] for run in runs if np.isfinite(run.get(key, np.nan))]

    every = [run for runs in rows.values() for run in runs]
    shown = {key: column for key, column in COLUMNS.items() if values(every, key)}
    print("\n| |", " | ".join(heading for heading, *_ in shown.values()), "|")
    print("|---" * (len(shown) + 1) + "|")
    for name, runs in rows.items():
        cells = (
            form.format(join(own)) if (own := values(runs, key)) else ""
            for key, (_, form, join) in shown.items()
        )
        print(f"| {name} |", " | ".join(cells), "|")
    for key in ("force ratio", "prediction", "right when sure"):
        if own := values(every, key):
            print(f"\nThe geometric mean of {key} is {np.exp(np.log(own).mean()):.3f}.")


def _recorded(paths):
    return measured(recorded(*paths), with_observer=True)


def _simulated(job):
    name, urdf, seed, tips, scenario, with_observer = job
    return measured(simulated(name, urdf, seed, tips, **scenario), with_observer)


def _simulated_table(jobs: dict[str, list]) -> None:
    found = iter(in_parallel(_simulated, [job for own in jobs.values() for job in own]))
    table({name: [next(found) for _ in own] for name, own in jobs.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("robots", type=Path)
    parser.add_argument("--parts", nargs="+", default=["recorded", "robots", "new", "conditions"])
    parser.add_argument("--seed", type=int, default=9000)
    arguments = parser.parse_args()
    seeds = iter(range(arguments.seed, 10**9))

    def job(name, scenario, with_observer=False):
        urdf = urdf_of(name, arguments.robots)
        return name, urdf, next(seeds), NEW_ARMS.get(name, ()), scenario, with_observer

    if "recorded" in arguments.parts:
        logs = recordings(arguments.data)
        table(
            {
                log.stem: [each]
                for (log, _), each in zip(logs, in_parallel(_recorded, logs), strict=True)
            }
        )
    for part, arms, legs in (("robots", ARMS, QUADRUPEDS), ("new", NEW_ARMS, NEW_QUADRUPEDS)):
        for names, scenario in ((arms, {}), (legs, {"effort": "torque"})) * (
            part in arguments.parts
        ):
            _simulated_table(
                {name: [job(name, scenario, True) for _ in range(SEEDS)] for name in names}
            )
    if "conditions" in arguments.parts:
        for names, conditions in ((ARMS, ARM_CONDITIONS), (QUADRUPEDS, LEG_CONDITIONS)):
            _simulated_table(
                {title: [job(name, own) for name in names] for title, own in conditions.items()}
            )


if __name__ == "__main__":
    main()
