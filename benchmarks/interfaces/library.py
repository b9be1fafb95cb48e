"""Features through Python."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from cobs import cobs

from benchmarks.interfaces import bodies
from benchmarks.interfaces.arm import INPUT, STATE, arm, arm_csv
from benchmarks.interfaces.measuring import Case, Row, megabytes, side_by_side
from reno_ros import OnlineIdentifier, Surrogate, identify, read_log, solve
from reno_ros.link.frames import FrameParser, Kind, SerialFrame, encode
from reno_ros.operators.graph import open_session
from reno_ros.physics.burgers import initial_conditions
from reno_ros.physics.pad.shapes import random_press


def batch(model: str, samples: int) -> np.ndarray:
    if model == "burgers":
        return initial_conditions(7, 256, samples).astype(np.float32)
    # One press in a thousand falls away further than the model accepts.
    return np.array([[random_press([7, i]).clip(-30)] for i in range(samples)], np.float32)


def bare(model: str, inputs: np.ndarray) -> Callable[[], object]:
    return partial(open_session(Surrogate.load(model).file.graph).run, None, {"input": inputs})


def reading(folder: Path, scale: int) -> Case:
    import pandas

    path = arm_csv(folder, 100_000 * scale)
    ours = partial(read_log, path, STATE, INPUT)
    return f"{100_000 * scale:,} × 21", ours, "pandas", partial(pandas.read_csv, path)


def solving(folder: Path, scale: int) -> Case:
    random, rows = np.random.default_rng(7), 10_000 * scale
    x, labels = random.normal(size=(rows, 4)), random.integers(3, size=rows)
    y = np.einsum("tij,tj->ti", random.normal(size=(3, 4, 4))[labels], x)
    y += random.uniform(-5e-4, 5e-4, y.shape)
    ours = partial(solve, x, y, modes=3, eps=(0.01, 0.02), tau=1e-3, gamma=10, timeout=30)
    return f"{rows:,} × 4, 3 modes", ours, "one least squares", partial(np.linalg.lstsq, x, y)


def identifying(folder: Path, scale: int) -> Case:
    run = arm(20_000 * scale)
    floor = partial(np.linalg.lstsq, np.hstack([run.states, run.inputs])[:-1], run.states[1:])
    return f"{len(run):,} × 21", partial(identify, run), "one least squares", floor


def predicting(folder: Path, scale: int) -> Case:
    model, run = identify(arm(20_000)), arm(100_000 * scale, seed=1)
    points, matrices = np.hstack([run.states, run.inputs]), model.matrices[..., :-1]
    floor = partial(np.matmul, points, np.concatenate(matrices).T)
    return f"{len(run):,} × 21", partial(model.predict, run), "each mode's product", floor


def updating(folder: Path, scale: int) -> Case:
    model, run = identify(arm(20_000)), arm(1000 * scale, seed=1)
    identifier = OnlineIdentifier(model.state_names, model.input_names, model, background=False)
    identifier.frozen = True
    rows = list(zip(run.times.tolist(), run.states.tolist(), run.applied.tolist(), strict=True))
    return (
        f"{len(run):,} × 21",
        lambda: [identifier.update(*row) for row in rows],
        "a product a sample",
        lambda: [model.matrices @ np.array([*state, *applied, 1]) for _, state, applied in rows],
    )


def rolling(folder: Path, scale: int) -> Case:
    model, run = identify(arm(20_000)), arm(20_000, seed=1)
    starts = run.states[:: 20 // scale]
    inputs, mode = np.tile(run.inputs[:20], (len(starts), 1, 1)), model.modes[0]

    def floor() -> None:
        states = starts
        for step in range(20):
            states = states @ mode.A.T + inputs[:, step] @ mode.B.T + mode.c

    return f"{len(starts):,} × 20 steps", partial(model.rollout, starts, inputs), "one mode", floor


def inferring(model: str, folder: Path, scale: int) -> Case:
    inputs = batch(model, scale)
    ours = partial(Surrogate.load(model), inputs)
    return f"{scale} × {model}", ours, "onnxruntime", bare(model, inputs)


def stepping(folder: Path, scale: int) -> Case:
    inputs = batch("burgers", scale)
    once, ours = bare("burgers", inputs), partial(Surrogate.load("burgers").rollout, inputs, 3)
    return f"{scale} × burgers, 3 steps", ours, "onnxruntime", lambda: [once() for _ in range(3)]


def pulling_back(folder: Path, scale: int) -> Case:
    inputs = batch("burgers", scale)
    ours = partial(Surrogate.load("burgers").vjp, inputs, inputs)
    return f"{scale} × burgers", ours, "onnxruntime, forward", bare("burgers", inputs)


def sampling(folder: Path, scale: int) -> Case:
    inputs, points = batch("pad", 1), np.random.default_rng(7).uniform(0.1, 0.9, (100 * scale, 2))
    ours = partial(Surrogate.load("pad").at_points, inputs, points)
    return f"pad, {len(points):,} points", ours, "onnxruntime", bare("pad", inputs)


def parsing(folder: Path, scale: int) -> Case:
    frames = (SerialFrame(Kind.STATE, i, i, 0, (0.5, i, -i) * 2) for i in range(10_000 * scale))
    stream = b"".join(map(encode, frames))
    return (
        f"{10_000 * scale:,} frames",
        lambda: FrameParser().feed(stream),
        "COBS and CRC",
        lambda: [zlib.crc32(cobs.decode(piece)) for piece in stream.split(b"\0") if piece],
    )


CASES = {
    "`read_log`": reading,
    "`solve`": solving,
    "`identify`": identifying,
    "`predict`": predicting,
    "`update`": updating,
    "`rollout`": rolling,
    "`identify`, URDF": bodies.identifying,
    "`predict`, URDF": bodies.predicting,
    "`update`, URDF": bodies.updating,
    "Force control": bodies.pressing,
    "`Surrogate`, 1D": partial(inferring, "burgers"),
    "`Surrogate`, 2D": partial(inferring, "pad"),
    "`Surrogate.rollout`": stepping,
    "`Surrogate.vjp`": pulling_back,
    "`Surrogate.at_points`": sampling,
    "`FrameParser`": parsing,
}


def measure(feature: str, folder: Path, scale: int) -> Row:
    """Call this in a fresh process, so that the peak memory is this case's."""
    given, ours, floor_name, floor = CASES[feature](folder, scale)
    ours()
    peak = megabytes()
    time, floor_time = side_by_side(ours, floor)
    return Row(feature, given, time, floor_name, floor_time, peak)
