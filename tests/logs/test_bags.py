import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from systems import INPUT, STATE, cart

from reno_ros import RenoError, read_log

TYPE = "sensor_msgs/msg/JointState"
RECORDING = cart(50).recording


def write_bag(path, storage):
    """Write the cart beside another joint, in an order that changes."""
    is_ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    types, serialise = store.types, store.serialize_ros1 if is_ros1 else store.serialize_cdr
    if is_ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    with writer:
        connection = writer.add_connection("/joint_states", TYPE, typestore=store)
        for row, values in enumerate(np.hstack([RECORDING.states, RECORDING.inputs])):
            stamp, order = 10**9 + row * 5_000_000, slice(None, None, (-1) ** row)
            time = types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = types["std_msgs/msg/Header"](*[row] * is_ros1, time, "")
            fields = (np.array([value, 9.0])[order].copy() for value in values)
            writer.write(
                connection,
                stamp,
                serialise(types[TYPE](header, ["cart", "x"][order], *fields), TYPE),
            )
    return path


@pytest.mark.parametrize(("name", "storage"), [("a.bag", "ros1"), ("a", "SQLITE3"), ("a", "MCAP")])
def test_each_kind_of_bag_gives_the_same_recording(tmp_path, name, storage):
    write_bag(tmp_path / name, storage)
    for path in (tmp_path / name, tmp_path):
        found = read_log(path, STATE, INPUT)
        np.testing.assert_array_equal(found.states, RECORDING.states)
        np.testing.assert_array_equal(found.inputs[:-1], RECORDING.inputs[:-1])
        np.testing.assert_allclose(found.times, 1 + RECORDING.times)


def test_a_damaged_bag_names_the_repair(tmp_path):
    (tmp_path / "cut.mcap").write_bytes(b"\x89MCAP0\r\n")
    with pytest.raises(RenoError, match="mcap recover"):
        read_log(tmp_path / "cut.mcap", STATE)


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
