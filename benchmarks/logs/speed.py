"""Times `read_log` on tables and a bag, in CPU seconds: `python -m benchmarks.logs.speed`.

With `--against FOLDER`, the `reno_ros` package in that folder is timed beside this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

_READ = """
import sys, time
from reno_ros import read_log
times = []
for _ in range(3):
    start = time.process_time()
    read_log(*sys.argv[1:])
    times.append(time.process_time() - start)
print(min(times), open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def write_table(path: Path, rows: int, cell: str = "{}", first: str = "range / 2000") -> Path:
    values = (cell.format(f"round(sin(range * {i + 1}e-3), 8)", i % 3) for i in range(21))
    columns = ", ".join(f"{value} AS q{i}" for i, value in enumerate(values))
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.sql(f"SELECT {first} AS time, {columns} FROM range({rows})").write_csv(str(path))
    return path


def write_bag(path: Path, rows: int) -> Path:
    store, kind = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/JointState"
    names, plugin = [f"j{i}" for i in range(7)], rosbag2.StoragePlugin.MCAP
    with rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        joints = writer.add_connection("/joint_states", kind, typestore=store)
        for row in range(1, rows + 1):
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(row * 10**6, 10**9))
            header = store.types["std_msgs/msg/Header"](stamp, "")
            message = store.types[kind](header, names, *np.sin(np.full((3, 7), row / 1e3)))
            writer.write(joints, row * 10**6, store.serialize_cdr(message, kind))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    packages = [Path(__file__).parents[2], *filter(None, [parser.parse_args().against])]
    with tempfile.TemporaryDirectory() as name:
        folder, sparse = Path(name), "CASE WHEN range % 3 = {1} THEN {0} END"
        dated = (
            "TIMESTAMP '2026-01-20' + to_microseconds(500 * range)",
            "'frame' AS frame, range / 2000",
        )
        large = write_table(folder / "large.csv", 1_000_000)
        cases = {
            "1,000 × 21": (write_table(folder / "tiny.csv", 1000), "q*"),
            "100,000 × 21": (write_table(folder / "small.csv", 100_000), "q*"),
            "The same, with dates": (write_table(folder / "a.csv", 100_000, first=dated[0]), "q*"),
            "The same, with text": (write_table(folder / "b.csv", 100_000, first=dated[1]), "q*"),
            "The same, as an export": (write_table(folder / "c.csv", 100_000, sparse), "q*"),
            "1,000,000 × 21": (large, "q*"),
            "3 channels of that": (large, "q[0-2]"),
            "A bag of 30,000 × 21": (write_bag(folder / "bag", 30_000), "/joint_states/*"),
        }
        print("| Log |" + " CPU ms | Peak MB |" * len(packages))
        for case, arguments in cases.items():
            cells = [case]
            for package in packages:
                environment = os.environ | {"PYTHONPATH": str(package)}
                command = [sys.executable, "-c", _READ, *arguments]
                seconds, peak = subprocess.check_output(
                    command, cwd=folder, env=environment
                ).split()
                cells += [f"{1e3 * float(seconds):,.0f}", f"{int(peak) / 1024:.0f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
