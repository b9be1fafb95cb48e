import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from systems import cart, linear

from reno_ros import Recording, RenoError
from reno_ros.switched.model.tracker import ModeStatus, Tracker

RECORDING = cart(600, seed=1).recording


def rows(recording, indices):
    return Recording(
        recording.channels,
        recording.times[indices],
        recording.states[indices],
        recording.inputs[indices],
    )


def statuses(model, recording):
    return (
        Tracker(model.channels, model)
        .push(recording.times, recording.states, recording.applied)[0]
        .statuses
    )


@settings(max_examples=15)
@given(st.integers(2, 599), st.integers(1, 30))
def test_no_answer_depends_on_later_rows(cart_model, cut, horizon):
    whole, early = (
        cart_model.predict(RECORDING, horizon),
        cart_model.predict(RECORDING[:cut], horizon),
    )
    np.testing.assert_array_equal(early.modes, whole.modes[:cut])
    np.testing.assert_array_equal(early.states, whole.states[:cut])


def test_a_state_comes_from_the_row_one_horizon_earlier(cart_model):
    found = cart_model.predict(RECORDING, 20)
    rollout = cart_model.rollout(RECORDING.states[100], RECORDING.inputs[100:120], found.modes[100])
    np.testing.assert_allclose(found.states[120], rollout.states[-1])
    assert np.isnan(found.states[:20]).all() and np.isfinite(found.states[20:]).all()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 600), max_size=20))
def test_batches_of_any_size_give_the_same_answers(cart_model, cuts):
    tracker = Tracker(cart_model.channels, cart_model)
    parts = (
        np.split(a, sorted(cuts)) for a in (RECORDING.times, RECORDING.states, RECORDING.applied)
    )
    modes = np.concatenate([tracker.push(*batch)[0].modes for batch in zip(*parts, strict=True)])
    np.testing.assert_array_equal(modes, cart_model.predict(RECORDING).modes)


def test_a_repeated_row_repeats_the_answer(cart_model):
    doubled = cart_model.predict(rows(RECORDING, np.repeat(np.arange(600), 2)))
    plain = cart_model.predict(RECORDING)
    for name in ("modes", "valid", "states"):
        np.testing.assert_array_equal(
            getattr(doubled, name), np.repeat(getattr(plain, name), 2, axis=0)
        )


def test_doubtful_rows_are_not_valid(cart_model):
    faulty = rows(RECORDING, np.r_[0:100, 50, 100:200, 250:400, 0:50])
    faulty.states[30, 1] += 0.5
    faulty.states[60, 0] = np.nan
    faulty.states[300] = 1e300
    found = statuses(cart_model, faulty)
    expected = {
        0: ModeStatus.NO_HISTORY,
        30: ModeStatus.UNEXPLAINED,
        60: ModeStatus.BAD_SAMPLE,
        100: ModeStatus.STALE,
        201: ModeStatus.NO_HISTORY,
        300: ModeStatus.UNEXPLAINED,
        351: ModeStatus.STALE,
        352: ModeStatus.NO_HISTORY,
    }
    assert {row: found[row] for row in expected} == expected
    assert (found[310:351] == ModeStatus.OK).all() and (found[353:] == ModeStatus.OK).all()
    assert (cart_model.predict(faulty).modes[[30, 60, 100, 201]] >= 0).all()


def test_lost_samples_do_not_look_like_a_contact(cart_model):
    free = cart(40, seed=1, walls=()).recording
    assert not cart_model.predict(rows(free, np.arange(40) % 7 != 3)).contacts[1:].any()


def test_other_channels_and_bad_horizons_are_refused(cart_model):
    with pytest.raises(RenoError, match="the model needs /joint_states/cart/position"):
        cart_model.predict(linear(2, 1, 50, 0))
    with pytest.raises(RenoError, match="horizon"):
        cart_model.predict(RECORDING, 0)
