import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from systems import DT, cart

from reno_ros import RenoError, SwitchedModel
from reno_ros.switched.model.affine import AffineMode
from reno_ros.switched.model.checksum import checksum
from reno_ros.switched.model.file import model_json


def test_rollouts_predict_through_contact(cart_model):
    recording, contacts = cart(seed=3)
    origins = np.flatnonzero(np.diff(contacts) > 0)[1:-1] - 10
    rows = origins[:, None] + np.arange(41)
    rollout = cart_model.rollout(recording.states[origins], recording.inputs[rows[:, :-1]])
    assert (
        np.abs(rollout.states - recording.states[rows]).max(axis=(0, 1))[0]
        < 0.1 * recording.states[:, 0].std()
    )
    assert (rollout.modes == contacts[rows[:, 1:]]).mean() > 0.97


def test_a_batch_broadcasts_and_equals_its_members(cart_model):
    inputs = np.random.default_rng(0).normal(5, 3, (2, 3, 30, 1))
    batch = cart_model.rollout([0.08, 0.5], inputs, last_mode=0)
    assert batch.states.shape == (2, 3, 31, 2)
    np.testing.assert_array_equal(
        batch.states[1, 2], cart_model.rollout([0.08, 0.5], inputs[1, 2], 0).states
    )


def test_the_linearisation_is_the_derivative_of_the_rollout(cart_model):
    start, inputs, nudge = np.array([0.08, 0.5]), np.full((30, 1), 4.0), np.array([1e-8, 0])
    along = cart_model.linearise(start, inputs)
    assert set(along.rollout.modes) == {0, 1}
    moved = cart_model.rollout(start + nudge, inputs).states[-1] - along.rollout.states[-1]
    np.testing.assert_allclose(np.linalg.multi_dot([*along.A[::-1], nudge]), moved, rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 0, 0], [[0]]), r"state must have the shape \(..., 2\)"),
        (([0, 0], [0, 0]), "inputs must have the shape"),
        (([0, np.nan], [[0]]), "NaN"),
        (([0, 0], [[0]], 2), "last_mode"),
        ((np.zeros((3, 2)), np.zeros((4, 5, 1))), "different batches"),
    ],
)
def test_a_bad_rollout_names_its_cause(cart_model, arguments, cause):
    with pytest.raises(RenoError, match=cause):
        cart_model.rollout(*arguments)


def test_continuous_time_discretises_back(cart_model):
    mode = cart_model.modes[1]
    again = mode.continuous().to_scipy().to_discrete(DT)
    np.testing.assert_allclose(np.hstack([again.A, again.B]), mode.matrix, atol=1e-9)
    with pytest.raises(RenoError, match="no continuous-time form"):
        AffineMode(np.array([[-0.5, 0.0]]), DT, ("x",), ()).continuous()


def test_scipy_and_python_control_simulate_the_same_mode(cart_model):
    import control

    inputs, mode = np.linspace(0, 1, 10)[:, None], cart_model.modes[0]
    expected = cart_model.rollout([0.0, 0.1], inputs).states[:-1]
    driven = np.column_stack([inputs, np.ones(10)])
    np.testing.assert_allclose(
        signal.dlsim(mode.to_scipy(), driven, x0=[0, 0.1])[1], expected, atol=1e-12
    )
    response = control.forced_response(mode.to_control(), None, driven.T, [0, 0.1])
    np.testing.assert_allclose(response.outputs.T, expected, atol=1e-12)


def test_prints_named_equations(cart_model):
    text = str(cart_model.named(1, "wall"))
    assert "Mode 1, contact state 1 (wall)" in text
    assert f"{cart_model.modes[1].A[1, 0]:+.5g}·/joint_states/cart/position" in text


def test_a_file_keeps_everything(cart_model, tmp_path):
    model, recording = cart_model.named(1, "wall"), cart(500, seed=2).recording
    model.save(tmp_path / "model.json")
    loaded = SwitchedModel.load(tmp_path / "model.json")
    assert model_json(loaded) == model_json(model)
    np.testing.assert_array_equal(
        loaded.predict(recording, 5).states, model.predict(recording, 5).states
    )


def test_layout_may_change_but_values_may_not(cart_model):
    content = json.loads(model_json(cart_model))
    assert (
        SwitchedModel.from_json(json.dumps(content, sort_keys=True, indent=4)).dt == cart_model.dt
    )
    content["modes"][0]["A"][0][0] += 1e-9
    with pytest.raises(RenoError, match="checksum"):
        SwitchedModel.from_json(json.dumps(content))


JUNK = st.sampled_from([None, "x", -1, 1e308, 10**400, [], {}, [[1]], [None], True, float("nan")])


@given(st.data())
def test_any_spoiled_field_is_refused_or_harmless(cart_model, data):
    holder = content = json.loads(model_json(cart_model))
    while True:
        key = data.draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
        if not isinstance(holder[key], dict | list) or not holder[key] or data.draw(st.booleans()):
            break
        holder = holder[key]
    holder[key] = data.draw(JUNK)
    content["sha256"] = checksum(content)
    try:
        model = SwitchedModel.from_json(json.dumps(content))
    except RenoError as error:
        assert "the text" in str(error)
    else:
        assert model.rollout([0, 0], np.zeros((3, 1))).states.shape == (4, 2)
