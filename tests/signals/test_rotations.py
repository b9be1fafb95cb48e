import numpy as np
import pytest
from systems import cart

from reno_ros import Recording
from reno_ros.signals.cleaning import moving_steps
from reno_ros.signals.rotations import Unwrapper, may_wrap
from reno_ros.signals.wraps import wrap_notes

SWING = cart(1500).recording.states[:, :1]


@pytest.mark.parametrize(
    ("turn", "low"), [(4096, 0), (1024, 0), (65536, -32768), (4000, 0), (2**32, 0)]
)
def test_a_counter_that_wraps_is_made_continuous(turn, low):
    ticks = np.round(SWING * min(turn, 10**4) * 2) + low + turn - 100
    wrapped = (ticks - low) % turn + low
    assert np.abs(np.diff(wrapped, axis=0)).max() > 0.9 * turn
    np.testing.assert_array_equal(Unwrapper(["x"])(wrapped), ticks)


def test_a_flag_and_a_glitch_are_no_wrap():
    ticks = np.round(SWING * 1000) + 500
    ticks[700] = 65535
    rows = np.c_[255.0 * (SWING > 0), ticks]
    np.testing.assert_array_equal(Unwrapper(["flag", "x"])(rows), rows)


def test_a_quaternion_of_numbered_entries_keeps_its_sign():
    steady = np.c_[0 * SWING, 0 * SWING, np.sin(SWING), np.cos(SWING)]
    flipping = steady * np.repeat([-1, 1, -1], 500)[:, None]
    np.testing.assert_array_equal(
        Unwrapper([f"imu/quaternion[{i}]" for i in range(4)])(flipping), steady
    )
    np.testing.assert_array_equal(Unwrapper([f"q[{i}]" for i in range(4)])(flipping), flipping)


def test_whole_words_tell_an_angle_from_a_rate():
    angles = ["/joint_states/swivel_joint/position", "swivel", "wrist", "twist_joint/pos", "door"]
    rates = ["/joint_states/swivel_joint/velocity", "dq0", "vx", "yaw_rate", "jointVel", "qvel[1]"]
    assert all(map(may_wrap, angles)) and not any(map(may_wrap, rates))


def test_a_wrap_that_is_not_undone_is_named():
    turns = np.c_[(10 * SWING + 0.7) % 1, SWING]
    steps = moving_steps([Recording.from_arrays(np.arange(len(turns)) / 200, turns)])[0]
    (note,) = wrap_notes(steps, ["wheel", "cart"])
    assert note.startswith("wheel seems to wrap")
