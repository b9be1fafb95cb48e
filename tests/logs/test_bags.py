import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from bags import joint_state, write_bag
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from systems import INPUT, STATE, cart

from reno_ros import RenoError, read_log
from reno_ros.logs.reading import open_log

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


def stamp(types, seconds, frame=""):
    return types["std_msgs/msg/Header"](
        types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9)), frame
    )


def storage_file(bag):
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    return file


@pytest.mark.parametrize(
    ("storage", "compression"), [("MCAP", "FILE"), ("SQLITE3", "FILE"), ("SQLITE3", "MESSAGE")]
)
def test_a_compressed_bag_with_no_metadata(tmp_path, storage, compression):
    file = storage_file(write_bag(tmp_path / "a", messages(), storage, compression))
    assert_is_the_recording(file)
    assert_is_the_recording(tmp_path / "a")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("fault", ["unknown encoding", "bad definition", "bad message", "char"])
def test_a_topic_that_was_not_asked_for_stops_nothing(tmp_path, storage, fault):
    store, plugin = get_typestore(Stores.ROS2_JAZZY), rosbag2.StoragePlugin[storage]
    text = {"bad definition": "float64[ x", "char": "char x"}.get(fault, "float64 x")
    form = "module odd {};" if fault == "unknown encoding" else text
    with rosbag2.Writer(tmp_path / "a", version=8, storage_plugin=plugin) as writer:
        joints = writer.add_connection(
            "/joint_states", "sensor_msgs/msg/JointState", typestore=store
        )
        odd = writer.add_connection("/odd", "rig/msg/Odd", msgdef=form, rihs01="RIHS01_" + "0" * 64)
        for _, time, make in messages():
            writer.write(odd, round(time * 1e9), b"\0\1\0\0\7")
            writer.write(
                joints, round(time * 1e9), store.serialize_cdr(make(store.types), joints.msgtype)
            )
    if fault == "unknown encoding":
        (file,) = (tmp_path / "a").glob("a.*")
        length = len("ros2msg") if storage == "MCAP" else 0
        content = file.read_bytes()
        at = (b"rig/msg/Odd" + length.to_bytes(4, "little")) if length else b"rig/msg/Odd"
        assert at + b"ros2msg" in content
        file.write_bytes(content.replace(at + b"ros2msg", at + b"unknown"))
    assert_is_the_recording(tmp_path / "a")
    assert len(read_log(tmp_path / "a", "*cart/position")) == len(RECORDING)
    if fault == "char":
        assert (read_log(tmp_path / "a", "/odd/x").states == 7).all()
    else:
        assert "/odd" in open_log(tmp_path / "a").survey().notes[0]
        with pytest.raises(RenoError, match=r"/odd.*rig/msg/Odd"):
            read_log(tmp_path / "a", "/odd/x")


def test_missing_definitions_are_named_and_can_be_supplied(tmp_path, monkeypatch):
    custom = {
        "rig/msg/Motor": "float32 q",
        "rig/msg/Low": "std_msgs/Header header\nMotor[2] motors",
    }

    def low(types):
        return types["rig/msg/Low"](stamp(types, 1), [types["rig/msg/Motor"](q) for q in (3, 4)])

    file = storage_file(write_bag(tmp_path / "a", [("/low", 1, low)], "SQLITE3", custom=custom))
    with closing(sqlite3.connect(file)) as database:
        database.execute("DROP TABLE message_definitions")
    for attempt in (lambda: read_log(file, "/low/motors[1]/q"), open_log(file).channel_names):
        with pytest.raises(RenoError, match=r"no definition of rig/msg/Low.*--msgs"):
            attempt()
    (folder := tmp_path / "install/share/rig/msg").mkdir(parents=True)
    for name, definition in custom.items():
        (folder / f"{name.rpartition('/')[2]}.msg").write_text(definition)
    with pytest.raises(RenoError, match="no definition of rig/msg/Motor"):
        read_log(file, "*q", msgs=folder / "Low.msg")
    assert read_log(file, "*q", msgs=tmp_path).states.tolist() == [[3, 4]]
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert read_log(file, "*q").states.tolist() == [[3, 4]]


def test_fields_in_capitals_and_booleans(tmp_path):
    custom = {"rig/msg/State": "uint8 IDLE=0\nfloat64[2] O_T_EE\nfloat64[2] O_T_EE_d\nbool[] touch"}

    def state(types):
        return types["rig/msg/State"](np.r_[1.0, 2], np.r_[3.0, 4], np.array([False, True]))

    bag = write_bag(tmp_path / "a.bag", [("/s", 1, state)], "ros1", custom=custom)
    assert read_log(bag, "/s/O_T_EE[1],/s/touch[1]").states.tolist() == [[2, 1]]
    assert len(open_log(bag).channel_names()) == 6


def test_transforms_go_by_frame_on_their_own_stamps(tmp_path):
    def transforms(time, child, x):
        def make(types):
            of = {name.rpartition("/")[2]: kind for name, kind in types.items() if "geom" in name}
            turn = of["Quaternion"](0, 0, np.sin(x / 2), np.cos(x / 2))
            pose = of["Transform"](of["Vector3"](x, 0, 0), turn)
            entry = of["TransformStamped"](stamp(types, time, "odom"), child, pose)
            return types["tf2_msgs/msg/TFMessage"]([entry])

        return "/tf", 100 + 2 * time, make

    times, positions = 1 + RECORDING.times, RECORDING.states[:, 0]
    both = [transforms(t, "cart", x) for t, x in zip(times, positions, strict=True)]
    bag = write_bag(tmp_path / "a", both + [transforms(t, "camera", 1) for t in times[3::5]])
    found = read_log(bag, "/tf/odom/cart/translation/x,/tf/odom/cart/rotation/yaw")
    np.testing.assert_allclose(np.c_[found.times, found.states], np.c_[times, positions, positions])
    assert len(read_log(bag, "/tf/odom/cart/rotation/*").channels.state) == 4
    assert read_log(bag, "*cart/rotation/w", time="receive").time_base.rate == pytest.approx(100)
    with pytest.raises(RenoError, match=r"holds /tf/odom/cart/translation/x in some.*camera"):
        read_log(bag, "/tf/transforms[0]/transform/translation/x")


def test_joints_go_by_name_in_every_message_that_names_them(tmp_path):
    custom = {
        "rig/msg/Values": "string[] interface_names\nfloat64[] values",
        "rig/msg/Dynamic": "string[] joint_names\nValues[] interface_values",
        "rig/msg/Control": "string[] joint_names\ntrajectory_msgs/JointTrajectoryPoint feedback",
    }

    def dynamic(types, order):
        names = ["position", "effort"][::order]
        values = [types["rig/msg/Values"](names, np.r_[q, 0.0][::order].copy()) for q in (1, 2)]
        return types["rig/msg/Dynamic"](["hip", "knee"][::order], values[::order])

    def point(types, order):
        none, duration = np.empty(0), types["builtin_interfaces/msg/Duration"](0, 0)
        kind = types["trajectory_msgs/msg/JointTrajectoryPoint"]
        return kind(np.r_[1.0, 2.0][::order].copy(), none, none, none, duration)

    def control(types, order):
        return types["rig/msg/Control"](["hip", "knee"][::order], point(types, order))

    def trajectory(types, order):
        kind = types["trajectory_msgs/msg/JointTrajectory"]
        return kind(stamp(types, 0), ["hip", "knee"][::order], [point(types, order)] * 2)

    makers = {"/dynamic": dynamic, "/control": control, "/goal": trajectory}
    entries = [
        (topic, time, partial(make, order=order))
        for topic, make in makers.items()
        for time, order in ((1, 1), (2, -1))
    ]
    bag = write_bag(tmp_path / "a", entries, custom=custom)
    for name in (
        "/dynamic/*/position",
        "/control/*/feedback/positions",
        "/goal/*/points[1]/positions",
    ):
        assert read_log(bag, name).states.tolist() == [[1, 2], [1, 2]]
    # The index of an entry still serves where the order never changes.
    steady = write_bag(tmp_path / "b", entries[::2], custom=custom)
    assert read_log(steady, "/control/feedback/positions[1]").states.tolist() == [[2]]


def test_a_glob_skips_a_joint_that_only_reports_nan(tmp_path):
    def joints(time):
        late = time if time > 30 else np.nan
        values = {"cart": [time, 1, late], "wheel": [0.1, np.nan, np.nan]}
        return "/joint_states", time, lambda types: joint_state(types, time, values)

    bag = write_bag(tmp_path / "a", map(joints, range(1, 40)))
    found = read_log(bag, "*/velocity", "*/effort")
    assert found.channels.all == (STATE[1], INPUT[0])
    assert "skips /joint_states/wheel/effort, /joint_states/wheel/velocity" in found.notes[0]
    with pytest.raises(RenoError, match=r"no finite value for /joint_states/wheel/velocity$"):
        read_log(bag, "*/position,/joint_states/wheel/velocity", INPUT)


def test_a_bag_is_joined_with_a_table_and_can_be_timed_by_a_channel(tmp_path):
    bag = write_bag(tmp_path / "a", messages())
    np.savez(tmp_path / "b.npz", time=1 + RECORDING.times, push=RECORDING.inputs)
    found = read_log([bag, tmp_path / "b.npz"], STATE, "push")
    np.testing.assert_array_equal(found.inputs[:-1], RECORDING.inputs[:-1])
    found = read_log(bag, STATE, time=INPUT[0], time_unit="ms")
    np.testing.assert_allclose(found.times, 1e-3 * RECORDING.inputs[:, 0])
