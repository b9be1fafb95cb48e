from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import DT, cart, wall_matrix

from reno_ros import SwitchedModel, identify
from reno_ros.signals.delay_line import MOST_CHANNELS, DelayLine
from reno_ros.switched.scoring import balanced_accuracy


def logged_early(run, steps):
    return replace(run.recording, inputs=np.roll(run.recording.inputs, -steps, axis=0))[:-steps]


@pytest.fixture(scope="module")
def late_model():
    return identify(logged_early(cart(), 3))


def test_the_delay_is_found_modelled_and_reported(late_model, tmp_path):
    late_model.save(tmp_path / "model.json")
    model, later = SwitchedModel.load(tmp_path / "model.json"), cart(seed=7)
    assert model.delay == pytest.approx(3 * DT) and "15 ms (3 steps) late" in model.summary()
    assert model.fit_for_control
    np.testing.assert_allclose(model.core[0], wall_matrix(), rtol=0.02, atol=2e-4)
    assert model.state_names[2:] == tuple(
        f"delayed(/joint_states/cart/effort, {k})" for k in (1, 2, 3)
    )
    assert (
        balanced_accuracy(later.contacts[:-3], model.predict(logged_early(later, 3)).contacts)
        > 0.98
    )


def test_the_published_matrices_hold_the_delay(late_model):
    log = logged_early(cart(300, seed=2), 3)
    found = late_model.predict(log, 30)
    start = np.r_[log.states[100], log.inputs[[99, 98, 97], 0]]
    along = late_model.linearise(start, log.inputs[100:130], found.modes[100])
    np.testing.assert_allclose(along.rollout.states[-1, :2], found.states[130], atol=1e-12)
    stepped = along.A[0] @ start + along.B[0] @ log.inputs[100] + along.c[0]
    np.testing.assert_allclose(stepped, along.rollout.states[1], atol=1e-12)


def test_a_rollout_may_start_from_the_measured_state_alone(late_model):
    inputs = np.linspace(1, 5, 20)[:, None]
    short, whole = (
        late_model.rollout(start, inputs) for start in ([0.05, 0.3], [0.05, 0.3, 1, 1, 1])
    )
    np.testing.assert_allclose(short.states, whole.states[:, :2], atol=1e-12)


@given(st.floats(0.05, 150), st.integers(1, 5))
def test_a_line_is_its_matrices_and_has_its_mean_delay(delay, inputs):
    line, ramp = DelayLine(delay, inputs), np.arange(900.0)[:, None] * np.arange(1, inputs + 1)
    acting = line(ramp, np.arange(900) == 0)
    np.testing.assert_allclose(acting[-1], (899 - delay) * np.arange(1, inputs + 1), rtol=1e-9)
    (onward, output), stages = line.matrices(), np.zeros(line.stages * inputs)
    for row in range(60):
        np.testing.assert_allclose(output @ np.r_[stages, ramp[row]], acting[row], atol=1e-9)
        stages = onward @ np.r_[stages, ramp[row]]
    assert len(stages) <= MOST_CHANNELS
