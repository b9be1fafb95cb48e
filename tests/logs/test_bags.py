import sqlite3
from contextlib import closing

import numpy as np
import pytest
from bags import joint_state, write_bag
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from systems import INPUT, STATE, cart

from reno_ros import RenoError, read_log

RECORDING = cart(50).recording


def messages():
    """The cart beside another joint, in an order that changes."""
    for row, values in enumerate(np.hstack([RECORDING.states, RECORDING.inputs])):
        joints, time = (
            dict([("cart", values), ("x", [9, 9, 9])][:: (-1) ** row]),
            1 + RECORDING.times[row],
        )
        yield "/joint_states", time, lambda types, t=time, j=joints: joint_state(types, t, j)


def assert_is_the_recording(path):
    found = read_log(path, STATE, INPUT)
    np.testing.assert_array_equal(found.states, RECORDING.states)
    np.testing.assert_array_equal(found.inputs[:-1], RECORDING.inputs[:-1])
    np.testing.assert_allclose(found.times, 1 + RECORDING.times)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("ros1", compression) for compression in (None, "BZ2", "LZ4")),
        *(("SQLITE3", compression) for compression in (None, "FILE", "MESSAGE")),
        *(("MCAP", compression) for compression in (None, "STORAGE")),
    ],
)
def test_each_kind_of_bag_gives_the_same_recording(tmp_path, storage, compression):
    path = tmp_path / ("a.bag" if storage == "ros1" else "a")
    assert_is_the_recording(write_bag(path, messages(), storage, compression))
    assert_is_the_recording(tmp_path)


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_split_bag_with_no_metadata(tmp_path, storage):
    (tmp_path / "split").mkdir()
    for part in range(12):
        own = list(messages())[4 * part : 4 * part + 4 if part < 11 else None]
        (file,) = write_bag(tmp_path / f"run_{part}", own, storage).glob("run_*")
        file.rename(tmp_path / "split" / file.name)
    assert_is_the_recording(tmp_path / "split")


def test_a_custom_message_type(tmp_path):
    custom = {"rig/msg/Load": "float32[] cells\nint32 count"}
    loads = [
        ("/load", t, lambda types, t=t: types["rig/msg/Load"](np.float32([0, t]), 7))
        for t in (1, 2)
    ]
    found = read_log(write_bag(tmp_path / "a", loads, custom=custom), "/load/cells[1],/load/count")
    assert found.states.tolist() == [[1, 7], [2, 7]]


@pytest.mark.parametrize(("name", "storage"), [("a.bag", "ros1"), ("a", "SQLITE3"), ("a", "MCAP")])
def test_a_bag_that_was_cut_off_names_the_repair(tmp_path, name, storage):
    write_bag(tmp_path / name, messages(), storage)
    file = max(
        (path for path in tmp_path.rglob("a*") if path.is_file()), key=lambda p: p.stat().st_size
    )
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(RenoError, match="may repair it"):
        read_log(tmp_path / name, STATE)


def test_the_turtlebot_gives_one_contact_state(reno, recordings, tmp_path):
    twist = "twist/linear/x,{0}/twist/angular/z"
    state, commands = (f"{topic}/{twist.format(topic)}" for topic in ("/odom/twist", "/cmd_vel"))
    bag, out = recordings / "bag_turtlebot3", tmp_path / "model.json"
    found = reno(
        "identify", bag, "--state", state, "--input", commands, "--out", out, "--json"
    ).data
    assert (found["contact_states"], found["verdict"]) == (1, "yes")
    assert found["dt"] == pytest.approx(0.05, rel=0.05)
    assert found["dropped"]["steps at a spike"] >= 2


def test_a_bag_with_no_definitions_is_read_with_humbles(tmp_path):
    """A range gained a field in Iron, whose bags also began to hold their definitions."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    header = joint_state(store.types, 1.0, {"a": [0, 0, 0]}).header
    distance = store.types["sensor_msgs/msg/Range"](header, 0, 0.1, 0.0, 4.0, 1.5)
    with rosbag2.Writer(tmp_path / "a", version=8) as writer:
        sonar = writer.add_connection("/sonar", distance.__msgtype__, typestore=store)
        writer.write(sonar, 10**9, store.serialize_cdr(distance, distance.__msgtype__))
    with closing(sqlite3.connect(file := tmp_path / "a/a.db3")) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    assert read_log(file, "/sonar/range").states.tolist() == [[1.5]]
