"""Faults that robot logs really have. Live topics share this code: see also tests/ros."""

from dataclasses import replace

import numpy as np
import pytest
from bags import joint_state, write_bag
from systems import DT, INPUT, STATE, cart, write_csv

from reno_ros import Recording, RenoError, identify, read_log
from reno_ros.logs.reading import open_log
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.offline import run_identification
from reno_ros.switched.settings import IdentifySettings

CART = cart(1200).recording
ROWS = np.column_stack([100 + CART.times, CART.states, CART.inputs]).tolist()


def cart_messages(stamp_lead=0.0):
    for time, *values in ROWS:
        yield (
            "/joint_states",
            time,
            lambda types, t=time, v=values: joint_state(types, t + stamp_lead, {"cart": v}),
        )


def assert_same_model(path, state=STATE, input=INPUT):
    np.testing.assert_allclose(
        identify(path, state, input).matrices, identify(CART).matrices, atol=2e-3, rtol=2e-3
    )


def test_two_arms_merge_by_name(tmp_path):
    other = [
        (
            "/joint_states",
            time + 1e-3,
            lambda types, t=time: joint_state(types, t + 1e-3, {"arm": [t, 0, 0]}),
        )
        for time, *_ in ROWS
    ]
    found = read_log(write_bag(tmp_path / "a", [*cart_messages(), *other]), "*position")
    np.testing.assert_array_equal(found.states, np.array(ROWS)[:, :2])


@pytest.mark.parametrize(
    ("values", "cause"), [([0, 0, 0], "rows of zeros"), ([0, None, None], "second publisher")]
)
def test_a_second_publisher_is_named_and_fills_nothing(tmp_path, values, cause):
    placeholders = [
        (
            "/joint_states",
            time + 1e-3,
            lambda types, t=time: joint_state(types, t + 1e-3, {"cart": [0, *values[1:]]}),
        )
        for time, *_ in ROWS[5::10]
    ]
    recording = read_log(write_bag(tmp_path / "a", [*cart_messages(), *placeholders]), STATE, INPUT)
    found = run_identification([recording], IdentifySettings())
    assert cause in f"{found.dropped} {found.notes}"
    np.testing.assert_allclose(found.model.matrices, identify(CART).matrices, atol=2e-3, rtol=0.02)


@pytest.mark.parametrize("effort", [None, np.nan])
def test_a_missing_effort_matters_only_if_chosen(tmp_path, effort):
    messages = [
        ("/joint_states", t, lambda types, t=t: joint_state(types, t, {"cart": [t, 1, effort]}))
        for t in (1, 2, 3)
    ]
    bag = write_bag(tmp_path / "a", messages)
    assert len(read_log(bag, STATE)) == 3
    with pytest.raises(RenoError, match="/joint_states/cart/effort"):
        read_log(bag, STATE, INPUT)


def test_zero_stamps_give_way_to_receive_times(tmp_path):
    messages = [
        ("/joint_states", t, lambda types, v=v: joint_state(types, 0, {"cart": v}))
        for t, *v in ROWS
    ]
    found = read_log(write_bag(tmp_path / "a", messages), STATE)
    np.testing.assert_allclose(found.times, 100 + CART.times)
    assert found.notes == ("/joint_states has no stamps, so receive times are used",)


def test_headerless_commands_line_up_though_the_stamps_lead(tmp_path):
    commands = [
        ("/command", time + 5e-4, lambda types, u=effort: types["std_msgs/msg/Float64"](u))
        for time, *_, effort in ROWS
    ]
    assert_same_model(
        write_bag(tmp_path / "a", [*cart_messages(0.77), *commands]), input="/command/data"
    )


def test_a_looping_log_gives_the_same_model():
    twice = Recording(
        CART.channels, *(np.concatenate([a, a]) for a in (CART.times, CART.states, CART.inputs))
    )
    np.testing.assert_allclose(
        identify(twice).matrices, identify(CART).matrices, atol=2e-3, rtol=0.01
    )


def test_a_robot_at_rest_still_gets_answers(cart_model):
    resting = Recording(
        CART.channels, DT * np.arange(400), np.full((400, 2), [1e-6, 0]), np.zeros((400, 1))
    )
    found = cart_model.predict(resting)
    assert found.valid[200:].all() and not found.contacts[200:].any()


@pytest.mark.parametrize(("turn", "low"), [(2 * np.pi, -np.pi), (2 * np.pi, 0), (360, -180)])
def test_a_wrapping_angle_shows_no_jump(turn, low):
    swinging = replace(CART, states=(CART.states * 3 + [0.5, 0]) * turn + [low + 0.45 * turn, 0])
    wrapped = replace(swinging, states=swinging.states.copy())
    wrapped.states[:, 0] = (wrapped.states[:, 0] - low) % turn + low
    assert np.abs(np.diff(wrapped.states[:, 0])).max() > 0.9 * turn
    model = identify(wrapped)
    np.testing.assert_allclose(model.matrices, identify(swinging).matrices, rtol=1e-5, atol=1e-8)
    assert np.abs(model.predict(wrapped).states - wrapped.states)[1:, 0].max() < 1e-3 * turn


def test_a_flipping_quaternion_shows_no_jump():
    halves = CART.states[:, 0]
    names = ["/imu/orientation/w", "/imu/orientation/z", "/imu/angular_velocity/z"]
    states = np.column_stack([np.cos(halves), np.sin(halves), CART.states[:, 1]])
    steady = Recording.from_arrays(CART.times, states, CART.inputs, names)
    signs = np.repeat(np.random.default_rng(0).choice([-1, 1], 24), 50)
    flipping = replace(steady, states=states * np.column_stack([signs, signs, np.ones(1200)]))
    model = identify(flipping)
    np.testing.assert_array_equal(model.matrices, identify(steady).matrices)
    assert np.abs(model.predict(flipping).states[:, :3] - flipping.states)[2:, :2].max() < 1e-2


def test_one_wild_sample_is_counted_and_makes_no_mode():
    free = cart(1200, walls=()).recording
    free.states[700, 1] = 143
    found = run_identification([free], IdentifySettings())
    assert (len(found.model.modes), found.dropped) == (1, {"steps at a spike": 2})


def test_a_plotjuggler_export(tmp_path):
    lines = [f"__time,{','.join(STATE)},/imu/x,/command/data"]
    for time, position, velocity, effort in ROWS:
        lines += [
            f"{time},{position},{velocity},,",
            f"{time + 5e-4},,,,{effort}",
            f"{time + 2e-3},,,1,",
        ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_same_model(tmp_path / "a.csv", input="/command/data")


def echoed_joints(row, values):
    """Names, then each field, with the order of the joints changing."""
    order = slice(None, None, (-1) ** row)
    return ",".join(
        ["cart", "o'ther"][order] + [str(x) for value in values for x in [value, 9.0][order]]
    )


def test_rostopic_echo(tmp_path):
    fields = [
        f"field.{name}{i}" for name in ("name", "position", "velocity", "effort") for i in (0, 1)
    ]
    lines = [",".join(["%time,field.header.seq,field.header.stamp,field.header.frame_id", *fields])]
    for row, (time, *values) in enumerate(ROWS):
        stamp = 1_700_000_000 * 10**9 + round(time * 1e9)
        lines.append(f"{stamp + row % 3 * 10**6},{row},{stamp},,{echoed_joints(row, values)}")
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_same_model(tmp_path / "a.csv")
    assert (read_log(tmp_path / "a.csv", "*ther/position").states == 9).all()


def test_ros2_topic_echo_needs_its_type(tmp_path):
    path = tmp_path / "a.csv"
    stamps = [divmod(round(time * 1e9), 10**9) for time, *_ in ROWS]
    path.write_text(
        "".join(f"{s},{n},,{echoed_joints(i, ROWS[i][1:])}\n" for i, (s, n) in enumerate(stamps))
    )
    with pytest.raises(RenoError, match="name its message type"):
        open_log(path)
    with pytest.raises(RenoError, match="do not have the 40 cells"):
        open_log(f"{path}@sensor_msgs/msg/Imu")
    assert_same_model(f"{path}@sensor_msgs/msg/JointState")
    path.write_text("5,0,base,1.0,2.0,3.0,4.0,5.0,6.0\n5,500,base,1.0,2.0,3.5,4.0,5.0,6.0\n")
    found = read_log(f"{path}@geometry_msgs/WrenchStamped", "*force/z")
    assert (found.times.tolist(), found.states.tolist()) == ([5, 5.0000005], [[3], [3.5]])
    path.write_text("5,0,,a,b,1.0,2.0,,3.0,4.0\n6,0,,a,b,1.0,2.0,,3.0,5.0\n")
    assert read_log(f"{path}@sensor_msgs/JointState", "*b/effort").states.tolist() == [[4], [5]]


def test_a_last_line_cut_short_is_dropped(tmp_path):
    path = write_csv(tmp_path / "a.csv", CART)
    path.write_text(path.read_text().rpartition(",")[0][:-9])
    found = read_log(path, STATE)
    np.testing.assert_array_equal(found.states, CART.states[:-1])
    assert "cut short" in found.notes[0]


def test_every_recording_opens(recordings):
    bags = [*recordings.rglob("*.bag"), *recordings.rglob("metadata.yaml")]
    tables = {path.parent: path for path in sorted(recordings.rglob("*.csv"))}
    for path in [*bags, *tables.values()]:
        names = open_log(path).channel_names()
        assert len(read_log(path, [names[0]])) > 1, path


def test_the_huskys_flipping_quaternion_is_continuous(recordings):
    state = "/imu/data/orientation/?"
    recording = read_log(recordings / "bag_husky", state)
    assert np.abs(np.diff(recording.states, axis=0)).max() > 1
    assert np.abs(np.diff(moving_steps([recording])[0].after, axis=0)).max() < 0.2


def test_a_reset_that_keeps_the_clock_running_makes_no_mode():
    runs = [cart(600, seed, walls=()).recording for seed in range(3)]
    states, inputs = (
        np.vstack([getattr(run, name) for run in runs]) for name in ("states", "inputs")
    )
    found = run_identification(
        [Recording.from_arrays(DT * np.arange(1800), states, inputs)], IdentifySettings()
    )
    assert (len(found.model.modes), found.dropped) == (1, {"lone jumps": 2})
