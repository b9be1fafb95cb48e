"""Seeded fuzzing of our own parsers: `scripts/with-ros python -m benchmarks.reliability.fuzz`.

An input may be accepted or raise a `RenoError`. Any other error, or a slow one, is a finding.
"""

import argparse
import json
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import onnx
from threadpoolctl import threadpool_limits

from benchmarks.reliability import log_targets
from benchmarks.reliability.log_targets import Target
from benchmarks.reliability.mutations import INTEGERS, mutated_bytes, mutated_json, mutated_text
from reno_ros import RenoError, Surrogate, identify
from reno_ros.link.frames import FrameParser, Kind, SerialFrame, encode
from reno_ros.link.lines import LineParser
from reno_ros.operators.model_file import ModelFile, model_path, sealed
from reno_ros.physics.zoo.robots import KINDS, zoo_run
from reno_ros.signals.channels import Channels, split_patterns, topics_of
from reno_ros.switched.model.checksum import checksum
from reno_ros.switched.model.file import model_json
from reno_ros.switched.model.switched_model import SwitchedModel

MEMORY_BYTES, SECONDS_AN_INPUT = 4 << 30, 5
STORED_MODEL = Path(__file__).parents[2] / "tests/released/switched_with_names.json"


def channel_names(folder: Path) -> Target:
    names = [f"/joint_states/j{i}/{f}" for i in range(3) for f in ("position", "velocity")]
    names += ["/imu/angular_velocity/x", "/array/data[0]", "/array/data[12]", "q0", "Kraft (N)"]
    patterns = [*names, "/joint_states/*/position,q[0-6]", "/array/data[*]", "*"]

    def attempt(random: Random) -> None:
        state, given = (mutated_text(random, random.choice(patterns)) for _ in range(2))
        for pattern in split_patterns(state):
            topics_of(pattern, ["/joint_states", "/imu", given])
        chosen = Channels.choose(state, "", [*names, given])
        assert set(chosen.state) <= {*names, given}

    return attempt


def serial_frames(folder: Path) -> Target:
    frames, lines = FrameParser(), LineParser(3)

    def attempt(random: Random) -> None:
        values = tuple(float(random.randrange(99)) for _ in range(random.randrange(12)))
        frame = SerialFrame(Kind.STATE, random.randrange(2**16), random.randrange(2**32), 0, values)
        found = frames.feed(mutated_bytes(random, encode(frame))) + frames.feed(encode(frame))
        assert set(found) == {frame}
        for numbers in lines.feed(mutated_bytes(random, b"a:1.5, -2e3;b: .25\r\n")):
            assert len(numbers) == 3 and np.isfinite(numbers).all()

    return attempt


def switched_models(folder: Path) -> Target:
    run = zoo_run(KINDS.index("trot"), seconds=8)
    texts = STORED_MODEL.read_text(), model_json(identify(run.recording.labelled(run.contacts)))

    def attempt(random: Random) -> None:
        text = random.choice(texts)
        if random.random() < 0.2:
            changed = mutated_text(random, text)
        else:
            # A fresh checksum lets the change reach the checks behind it.
            content = mutated_json(random, json.loads(text))
            with suppress(ValueError):  # A number that is not finite has none.
                content["sha256"] = checksum(content)
            changed = json.dumps(content)
        model = SwitchedModel.from_json(changed)
        model.summary()
        SwitchedModel.from_json(model_json(model))

    return attempt


def operator_files(folder: Path) -> Target:
    whole, path = model_path("burgers").read_bytes(), folder / "model.onnx"
    model = onnx.ModelProto.FromString(whole)
    texts = [entry for entry in model.metadata_props if entry.value.startswith("{")]

    def attempt(random: Random) -> None:
        kind = random.random()
        if kind < 0.5:
            entry = random.choice(texts)
            kept = entry.value
            entry.value = json.dumps(mutated_json(random, json.loads(kept)))
            content, entry.value = sealed(model.SerializeToString()), kept
        else:
            content = mutated_bytes(random, whole)
            content = sealed(content) if kind < 0.6 else content
        path.write_bytes(content)
        file = ModelFile.read(path)
        # Starting a session takes a hundred times longer than the parser.
        if random.random() < 0.05:
            Surrogate(file).evaluate(np.zeros((1, 1, 64)))

    return attempt


def field_messages(folder: Path) -> Target:
    from reno_interfaces import srv
    from reno_interfaces.msg import Field
    from reno_ros.nodes.surrogate_calls import Call

    surrogate = Surrogate.load("burgers")
    sizes = [n for n in INTEGERS if 0 <= n < 2**32]

    def attempt(random: Random) -> None:
        def mostly(usual: Any, odd: Callable[[], Any]) -> Any:
            return usual if random.random() < 0.85 else odd()

        def some(choices: list[Any]) -> Callable[[], list[Any]]:
            return lambda: random.choices(choices, k=random.randrange(5))

        points = random.choice([1, 2, 33, 64, 100])
        values = np.sin(2 * np.pi * np.arange(points) / points).astype("<f4").tobytes()
        values = mostly(values, lambda: mutated_bytes(random, values))
        field = Field(
            samples=mostly(1, lambda: random.choice(sizes)),
            channels=mostly(1, lambda: random.choice(sizes)),
            shape=mostly([points], some(sizes)),
            extent=mostly([1.0], some([0.0, 1.0, -1.0, np.nan, np.inf])),
            periodic=mostly([True], some([False, True])),
            centring=mostly([], some([0, 1, 2, 255])),
            data=np.frombuffer(values[: len(values) // 4 * 4], "<f4").tolist(),
        )
        steps, places = mostly(1, lambda: random.choice(sizes)), some([0.5, -3.0, 1e300, np.nan])
        kind, begin, more = random.choice(
            [
                (srv.Evaluate, Call.evaluate, {}),
                (srv.EvaluatePoints, Call.evaluate_points, {"points": mostly([0.5], places)}),
                (
                    srv.Rollout,
                    Call.rollout,
                    {"steps": steps, "controls": mostly(Field(), lambda: field)},
                ),
                (srv.Gradients, Call.gradients, {"steps": steps, "cotangent": field}),
            ]
        )
        call, response = kind.Request(**more), kind.Response()
        call.request.input, call.request.resolution = field, mostly([], some(sizes))
        call.request.parameters = mostly([], some([1.0, np.nan]))
        job, pack = begin(Call(surrogate, call.request, response.answer, 10_000), call, response)
        job.finish()
        pack(job.done)
        assert response.answer.valid == np.isfinite(response.answer.output.data).all()

    return attempt


# These open a file for each input, which takes a hundred times longer.
FILE_TARGETS = log_targets.text_tables, log_targets.binary_tables, log_targets.bags
_QUICK_TARGETS = channel_names, log_targets.renamings, log_targets.stamps, serial_frames
TARGETS = {
    target.__name__: target
    for target in (*_QUICK_TARGETS, switched_models, operator_files, field_messages, *FILE_TARGETS)
}


def fuzz(name: str, seeds: range, folder: Path) -> tuple[Counter[str], float]:
    """Return how many inputs were accepted, refused or a finding, and the slowest one's seconds."""
    attempt, outcomes, slowest = TARGETS[name](folder), Counter[str](), 0.0
    for seed in seeds:
        start = time.process_time()
        try:
            attempt(Random(seed))
            outcomes["accepted"] += 1
        except RenoError:
            outcomes["refused"] += 1
        except Exception:
            outcomes["findings"] += 1
            print(f"{name}, seed {seed}: {traceback.format_exc(-2)}", file=sys.stderr)
        slowest = max(slowest, time.process_time() - start)
        if signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
            signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_AN_INPUT)
    return outcomes, slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=100_000, help="A fiftieth of it for logs.")
    parser.add_argument("--first", type=int, default=0, help="The first input's seed.")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    arguments = parser.parse_args()
    threadpool_limits(1)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # Unhandled, this timer's signal ends the process, even inside a library.
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_AN_INPUT)
    findings = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.targets:
            count = arguments.inputs // (50 if TARGETS[name] in FILE_TARGETS else 1)
            seeds = range(arguments.first, arguments.first + count)
            outcomes, slowest = fuzz(name, seeds, Path(folder))
            findings += outcomes["findings"]
            print(f"{name}: {dict(outcomes)}, slowest {1e3 * slowest:.0f} ms", flush=True)
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
