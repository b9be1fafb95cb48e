"""Reads a table of ten million rows, and a 2 GB bag of mostly images, each in a fresh process.

python -m benchmarks.reliability.size
"""

import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import duckdb
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from benchmarks.interfaces.measuring import megabytes
from reno_ros import read_log

ROWS, COLUMNS = 10_000_000, 20
IMAGES, IMAGE_BYTES, STATES_AN_IMAGE = 2000, 1 << 20, 30


def write_table(path: Path) -> Path:
    columns = ", ".join(f"round(sin(range * {i + 1}e-3), 4) AS q{i}" for i in range(COLUMNS))
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.sql(f"SELECT range / 1000 AS time, {columns} FROM range({ROWS})").write_csv(str(path))
    return path


def write_bag(path: Path) -> Path:
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    serialise, types = store.serialize_ros1 if is_ros1 else store.serialize_cdr, store.types
    if is_ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[path.name])
    pixels = np.random.default_rng(0).integers(256, size=IMAGE_BYTES, dtype=np.uint8)
    image, state = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/JointState"
    with writer:
        camera = writer.add_connection("/camera", image, typestore=store)
        joints = writer.add_connection("/joint_states", state, typestore=store)
        for row in range(1, 1 + IMAGES * STATES_AN_IMAGE):
            stamp = types["builtin_interfaces/msg/Time"](*divmod(row * 10**6, 10**9))
            header = types["std_msgs/msg/Header"](*[row] * is_ros1, stamp, "")
            message = types[state](header, ["knee"], *np.sin([[row * 1e-3]] * 3))
            writer.write(joints, row * 10**6, serialise(message, state))
            if row % STATES_AN_IMAGE == 0:
                frame = serialise(types[image](header, "png", pixels), image)
                writer.write(camera, row * 10**6, frame)
    return path


def read(path: Path, state: str) -> str:
    start = time.perf_counter()
    recording = read_log(path, state)
    seconds, (rows, channels) = time.perf_counter() - start, recording.states.shape
    stored = sum(file.stat().st_size for file in (path, *path.glob("*"))) / 1e9
    chosen = 8 * rows * (channels + 1) / 2**20
    cells = f"{stored:.1f} | {rows:,} × {channels} | {chosen:.0f} | {megabytes():.0f}"
    return f"| {path.name} | {cells} | {seconds:.1f} |"


def main() -> None:
    print("| Log | GB | Chosen | Their MB | Peak MB | Seconds |\n" + "|---" * 6 + "|")
    logs = {"table.csv": (write_table, ["q0", "q[0-2]", "q?"])}
    logs |= dict.fromkeys(["MCAP", "SQLITE3", "ros1.bag"], (write_bag, ["/joint_states/*"]))
    with get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for name, (write, choices) in logs.items():
            with tempfile.TemporaryDirectory() as folder:
                path = fresh.apply(write, [Path(folder, name)])
                for state in choices:
                    print(fresh.apply(read, (path, state)), flush=True)


if __name__ == "__main__":
    main()
