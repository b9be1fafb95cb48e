"""Features through the command line. Both sides are whole processes, start-up included."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.interfaces.measuring import Row, finished, side_by_side

# The inputs are made in a process of their own, since a child's peak memory starts at its parent's.
_MAKE = """
import sys, numpy
from pathlib import Path
from benchmarks.interfaces import arm, bodies, library
folder, scale = Path(sys.argv[1]), int(sys.argv[2])
for joints in 2, 7:
    arm.arm_csv(folder, 100_000 * scale, joints)
bodies.run_of(20 * scale).write_csv(folder / "body.csv")
(folder / "arm.urdf").write_text(bodies.URDF)
numpy.save(folder / "in.npy", library.batch("pad", 100 * scale))
"""
_PANDAS = "import pandas, sys; pandas.read_csv(sys.argv[1])"
_BARE = """
import numpy, onnxruntime, sys
model, given, out = sys.argv[1:]
numpy.save(out, onnxruntime.InferenceSession(model).run(None, {"input": numpy.load(given)})[0])
"""


def _row(words: list[object], given: str, floor_name: str, *floor: object) -> Row:
    peaks = []
    time, floor_time = side_by_side(
        lambda: peaks.append(finished([sys.executable, "-m", "reno_ros", *words])),
        lambda: finished([sys.executable, "-c", *floor]),
    )
    return Row(f"`reno {words[0]}`", given, time, floor_name, floor_time, peaks[-1])


def measure(folder: Path, scale: int) -> Iterator[Row]:
    finished([sys.executable, "-c", _MAKE, folder, scale])
    model, rows = folder / "model.json", 100_000 * scale
    if scale == 1:
        yield _row(["--help"], "", "`import numpy`", "import numpy")
    for joints in 2, 7:
        log = folder / f"arm_{joints}_{rows}.csv"
        floor = f"{rows:,} × {3 * joints}", "pandas", _PANDAS, log
        channels = ["--state", "*/position,*/velocity", "--input", "*/effort"]
        yield _row(["identify", log, *channels, "--out", model], *floor)
    yield _row(["channels", log], *floor)
    yield _row(["predict", model, log, "--out", folder / "out.csv"], *floor)
    yield _row(["verify", model, log], *floor)
    log, urdf = folder / "body.csv", ["--urdf", folder / "arm.urdf"]
    floor = f"{10_000 * scale:,} × 6 joints, URDF", "pandas", _PANDAS, log
    yield _row(["identify", log, *urdf, "--out", model], *floor)
    yield _row(["predict", model, log, "--out", folder / "out.csv"], *floor)
    files = Path(__file__).parents[2] / "models/pad.onnx", folder / "in.npy", folder / "out.npy"
    words = ["infer", files[0], files[1], "--out", files[2]]
    yield _row(words, f"{100 * scale:,} × pad", "onnxruntime", _BARE, *files)
