"""A frame's round trip through the node, beside an echo and bare inference."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from sensor_msgs.msg import Image

from benchmarks.interfaces.measuring import cpu_seconds
from reno_ros import Surrogate
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.operators.graph import open_session
from reno_ros.physics.pad.shapes import sphere
from tests.frames import grid, image, values

CONFIGS = Path(__file__).parents[2] / "config"
ROUND_TRIPS, PAUSE, MISSING = 300, 0.002, 0.005


def _map_model(folder: Path) -> tuple[Path, np.ndarray]:
    """Train the default network on blurred maps. Its speed does not depend on how well."""
    from reno_ros.training.api import train

    noise = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(64, 1, 64, 64)), (0, 0, 3, 3)
    )
    maps = (noise > 0.08).astype(np.float32)
    train(maps, ndimage.gaussian_filter(maps, (0, 0, 2, 2)), folder / "map.onnx", steps=100)
    return folder / "map.onnx", maps[0, 0]


def _round_trips(folder: Path, config: str, model: str, frame, **parameters) -> str:
    surrogate, kind = Surrogate.load(model), type(frame)
    signature, session = surrogate.signature, open_session(surrogate.file.graph)
    feed = {"input": np.zeros((1, len(signature.inputs), *signature.geometry.grid), np.float32)}
    numbers = range(len(signature.outputs))
    with NodeLauncher(folder, CONFIGS / config) as launcher:
        node, heard = launcher.node, []
        echo = "benchmarks.surrogates.echo_node", "image" if kind is Image else "grid", len(numbers)
        launcher.processes["echo"] = subprocess.Popen([sys.executable, "-m", *map(str, echo)])
        topics = {"input_topics": ["ours/in"], "output_topics": [f"ours/out{i}" for i in numbers]}
        launcher.start("surrogate", models=[model], **topics, **parameters)
        sides = {side: node.create_publisher(kind, f"{side}/in", 1) for side in ("ours", "echo")}
        for topic in (f"{side}/out{i}" for side in sides for i in numbers):
            node.create_subscription(kind, topic, heard.append, 1)
        launcher.until(lambda: all(p.get_subscription_count() for p in sides.values()), "both")
        launcher.spin(2.0)
        pids = {"ours": launcher.processes["surrogate"].pid, "echo": launcher.processes["echo"].pid}
        times = np.empty((ROUND_TRIPS, 3, 2))
        for row in times:
            for column, (side, publisher) in enumerate(sides.items()):
                heard.clear()
                time.sleep(PAUSE)
                start = _clocks(pids[side])
                publisher.publish(frame)
                launcher.until(lambda: len(heard) == len(numbers), "the outputs")
                row[column] = _clocks(pids[side]) - start
                assert side == "echo" or (values(heard[-1]) >= 0).any(), "the frame was refused"
            time.sleep(PAUSE)
            start = _clocks()
            session.run(None, feed)
            row[2] = _clocks() - start
    cells = []
    for ours, echoed, bare in 1e3 * np.median(times, axis=0).T:
        cells.append(f"{ours:.2f} | {echoed:.2f} | {bare:.2f} | {ours / (echoed + bare):.2f}")
    return " | ".join(cells)


def _clocks(*others: int) -> np.ndarray:
    """Return the wall time, and the CPU time of this process and others."""
    return np.array([time.perf_counter(), time.process_time() + sum(map(cpu_seconds, others))])


def report() -> None:
    """Print medians in ms: of wall time and then of both ends' CPU time."""
    print("| Frame" + " | Node | Echo | Inference | Ratio" * 2 + " |\n" + "|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder, random = Path(name), np.random.default_rng(0)
        for shape in (64, 64), (120, 160):
            press = ndimage.zoom(
                sphere(2.5, 0.3), np.divide(shape, 64), grid_mode=True, mode="nearest"
            )
            depth = np.rint(100 - 20 * press).astype(np.uint16) * (random.random(shape) > MISSING)
            row = _round_trips(folder, "depth_image.yaml", "pad", image(depth, "16UC1"))
            print(f"| Depth, {shape[1]} × {shape[0]} | {row} |", flush=True)
        model, cells = _map_model(folder)
        for scale in 1, 4:
            frame = grid(100 * np.kron(cells, np.ones((scale, scale))), 0.1 / scale)
            row = _round_trips(
                folder, "occupancy_grid.yaml", str(model), frame, max_error=1e9, max_input_loss=1.0
            )
            print(f"| Occupancy, {64 * scale} × {64 * scale} | {row} |", flush=True)
