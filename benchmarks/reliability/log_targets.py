"""The fuzzer's targets among the readers of logs."""

import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from benchmarks.logs.saving import Saved, save
from benchmarks.logs.ways import cart
from benchmarks.reliability.mutations import mutated_bytes, mutated_text
from reno_ros.logs.reading import open_log
from reno_ros.signals.period import measure_period
from reno_ros.signals.renaming import Renaming

Target = Callable[[Random], None]

_HEADERS = [
    "Rate,500 Hz\n\n,Name,cart,cart,push\n,,Position,Speed,Force\nFrame,Time (Seconds),X,X,X",
    "%time,field.name0,field.position0,field.velocity0,field.effort0",
    "header.stamp.secs,header.stamp.nsecs,x,v,u\ns,ns,m,m/s,N",
    "%time,field.transforms0.child_frame_id,field.transforms0.header.stamp,field.transforms0.x,u",
]
_CELLS = ["", "nan", "inf", "-1e308", "0", "time", "ms", "[1, 2]", "1/2/26 3:04", "a", '"', "1,000"]
_DEFINITION = "uint8 IDLE=0\nstd_msgs/Header header\nstring[] name\nfloat64[] q\nbool[2] on\nchar c"


def _read(random: Random, path: Path, state: str, input: str, **options: object) -> None:
    log = open_log(path, **options)
    if random.random() < 0.3:
        log.survey()
    recording = log.read(random.choice([state, state, "*"]), input * (random.random() < 0.5))
    assert len(recording.states) == len(recording) > 0 and np.isfinite(recording.times).all()


def _samples(folder: Path, count: int, is_text: bool) -> list[Saved]:
    found, recording = [], cart(120)
    for seed in range(count):
        (own := folder / f"way{seed}").mkdir(exist_ok=True)
        found.append(save(np.random.default_rng(seed), recording, own))
    return [s for s in found if s.path.is_file() and (s.path.suffix == ".csv") == is_text]


def text_tables(folder: Path) -> Target:
    samples, path = _samples(folder, 40, True), folder / "damaged.csv"
    texts = [(s.path.read_text()[:3000], s.state, s.options) for s in samples]
    rows = "".join(f"\n{i * 10**7},{i % 2},{i / 100},{i * i},{-i}" for i in range(40))
    texts += [(header + rows, "*", {}) for header in _HEADERS]

    def attempt(random: Random) -> None:
        text, state, options = random.choice(texts)
        cut, kind = random.choice([40, 200, len(text)]), random.randrange(3)
        if kind == 0:
            content = mutated_bytes(random, text[:cut].encode()) + text[cut:].encode()
        else:
            cells = text[:cut].split(",")
            cells[random.randrange(len(cells))] = random.choice(_CELLS)
            head = ",".join(cells) if kind == 1 else mutated_text(random, text[:cut])
            content = (head + text[cut:]).encode(errors="replace")
        path.write_bytes(content)
        given = random.choice(
            [{}, options, options, {"rate": 100}, {"time": "x"}, {"series": "name"}]
        )
        _read(random, path, state, "u", **given)

    return attempt


def binary_tables(folder: Path) -> Target:
    samples = _samples(folder, 40, False)

    def attempt(random: Random) -> None:
        # A .mat file is read by a process of its own, which takes ten times longer.
        (saved,) = random.choices(samples, [0.1 if s.path.suffix == ".mat" else 1 for s in samples])
        content, path = bytearray(saved.path.read_bytes()), folder / f"damaged{saved.path.suffix}"
        content[random.randrange(len(content))] = random.randrange(256)
        path.write_bytes(
            mutated_bytes(random, bytes(content)) if random.random() < 0.3 else content
        )
        _read(random, path, saved.state, "u", **saved.options)

    return attempt


def bags(folder: Path) -> Target:
    files = []
    for storage in ("MCAP", "SQLITE3", "a.bag"):
        is_ros1, path = storage == "a.bag", folder / storage
        shutil.rmtree(path, ignore_errors=True)
        store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
        store.register(get_types_from_msg(_DEFINITION, kind := "rig/msg/State"))
        if is_ros1:
            writer, serialise = rosbag1.Writer(path), store.serialize_ros1
        else:
            plugin, serialise = rosbag2.StoragePlugin[storage], store.serialize_cdr
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        with writer:
            topics = [writer.add_connection(name, kind, typestore=store) for name in ("/a", "/b")]
            for row in range(1, 30):
                stamp = store.types["builtin_interfaces/msg/Time"](1, row * 10**7)
                header = store.types["std_msgs/msg/Header"](*[row] * is_ros1, stamp, "")
                fields = ["hip", "knee"], np.sin([row, -row]), np.array([True, False]), 7
                raw = serialise(store.types[kind](header, *fields), kind)
                writer.write(topics[row % 2], row * 10**7, raw)
        files += [path] if is_ros1 else path.glob(f"{storage}.*")

    def attempt(random: Random) -> None:
        file = random.choice(files)
        content, path = bytearray(file.read_bytes()), folder / f"damaged{file.suffix}"
        # Most of a small database is empty space.
        content[random.choice(np.flatnonzero(content))] = random.randrange(256)
        path.write_bytes(
            mutated_bytes(random, bytes(content)) if random.random() < 0.2 else content
        )
        _read(random, path, "/a/*/q", "/b/on[0]")

    return attempt


def renamings(folder: Path) -> Target:
    names = [f"/js/{leg}_{joint}/q" for leg in ("FL", "FR") for joint in ("hip", "knee")] + ["q1"]

    def attempt(random: Random) -> None:
        rules = random.choice(["FR=FL", "q1=x,hip=knee", "FR:=FL,FL=RL"])
        renaming = Renaming(mutated_text(random, rules), names)
        renaming.check(names)
        assert len(set(map(renaming, names))) == len(names)

    return attempt


def stamps(folder: Path) -> Target:
    def attempt(random: Random) -> None:
        count, sizes = random.choice([1, 2, 5, 40, 300]), [0, 1e-9, 1, 1, 1.5, 2, 20, 1e9]
        elapsed = np.array(random.choices(random.choices(sizes, k=3), k=count), float)
        changes = np.array(random.choices([0, 1, -1, 1e30, np.nan], k=count))[:, None]
        assert 0 <= measure_period(elapsed, changes).length <= 1.0001 * elapsed.max()

    return attempt
