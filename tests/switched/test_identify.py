from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from systems import DT, cart, linear, wall_matrix
from threadpoolctl import threadpool_limits

from benchmarks.contact.plants import RAIL_LEG
from reno_ros import Recording, RenoError, identify
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Simulation
from reno_ros.switched.scoring import balanced_accuracy


def accuracy(model, run):
    return balanced_accuracy(run.contacts, model.predict(run.recording).contacts)


def test_finds_the_true_matrices_and_contacts(cart_model):
    assert cart_model.contacts.tolist() == [0, 1]
    assert cart_model.dt == pytest.approx(DT)
    assert cart_model.fit_for_control
    for found, true in zip(
        cart_model.matrices, [wall_matrix(), wall_matrix(1, 1500, 0.1)], strict=True
    ):
        np.testing.assert_allclose(found, true, rtol=0.02, atol=2e-4)
    assert accuracy(cart_model, cart(seed=9)) > 0.98


def test_standard_errors_cover_the_error_of_the_input_gain(cart_model):
    error = abs(cart_model.modes[0].B[1, 0] - wall_matrix()[1, 2])
    assert error < 5 * cart_model.standard_errors[0, 1, 2] < 0.01 * wall_matrix()[1, 2]


def test_opposite_walls_are_different_contact_states():
    model = identify(cart(walls=(0.1, -0.1)).recording)
    assert model.contact_states == [0, 1, 2]
    assert accuracy(model, cart(seed=5, walls=(0.1, -0.1))) > 0.98


@settings(max_examples=15)
@given(st.integers(1, 8), st.integers(0, 3), st.integers(300, 2000), st.integers(0, 10**6))
def test_a_linear_system_has_one_mode(states, inputs, steps, seed):
    model = identify(linear(states, inputs, steps, seed))
    assert len(model.modes) == 1
    assert model.certificate.verdict == "yes"


def test_modes_that_are_asked_for_may_be_switched_from_outside_every_few_steps():
    random = np.random.default_rng(0)
    matrices, modes = random.normal(0, 0.35, (2, 3, 3)), random.integers(2, size=300).repeat(10)
    inputs, states = random.normal(size=(3000, 1)), np.zeros((3000, 3))
    for t in range(2999):
        states[t + 1] = matrices[modes[t + 1]] @ states[t] + inputs[t] + random.normal(0, 0.01, 3)
    log = Recording.from_arrays(0.002 * np.arange(3000), states, inputs)
    assert balanced_accuracy(modes, identify(log, modes=2).predict(log).contacts) > 0.97


@pytest.mark.parametrize("walls", [(), (0.1,)])
def test_a_doubled_payload_is_no_contact_and_hides_none(walls):
    before = cart(2500, walls=walls)
    after, later = (cart(2500, seed, mass=2, walls=walls, start=before) for seed in (1, 2))
    model = identify([before.recording, after.recording])
    assert len(model.contact_states) == 1 + len(walls) and not model.fit_for_control
    assert accuracy(model, later) > 0.95


def test_smooth_nonlinear_motion_is_one_contact_state():
    far_walls = replace(PLANTS["acrobot"], bodies=PLANTS["acrobot"].bodies.replace("0.17", "3"))
    recording, contacts = Simulation(far_walls, 200, seed=3).record(10)
    assert not contacts.any()
    assert identify(recording).contact_states == [0]


def test_a_curved_robot_between_two_walls_has_three_contact_states():
    recording, contacts = Simulation(PLANTS["acrobot"], 200, seed=3).record(30)
    model = identify(recording[:4000])
    assert len(model.contact_states) == 3
    assert balanced_accuracy(contacts[4000:], model.predict(recording[4000:]).contacts) > 0.9


def test_a_contact_state_gets_more_modes_where_they_predict_better():
    recording = Simulation(RAIL_LEG, 100, seed=20_270).record(20)[0]
    model, plain = identify(recording), identify(recording, modes=2)
    assert len(model.modes) > len(model.contact_states) == 2
    assert model.quality.rollout_error < plain.quality.rollout_error


@settings(max_examples=8)
@given(st.lists(st.integers(-6, 6), min_size=3, max_size=3), st.floats(-100, 100))
def test_units_and_offsets_do_not_matter(cart_model, exponents, offset):
    recording, scales = cart().recording, 10.0 ** np.array(exponents)
    scaled = replace(
        recording,
        states=(recording.states + offset) * scales[:2],
        inputs=recording.inputs * scales[2],
    )
    found = identify(scaled).predict(scaled)
    assert (found.contacts == cart_model.predict(recording).contacts).mean() > 0.999


def test_position_alone_gains_a_rate():
    def positions(run):
        return Recording.from_arrays(
            run.recording.times, run.recording.states[:, 0], run.recording.inputs
        )

    model, later = identify(positions(cart(noise=0.1))), cart(seed=4, noise=0.1)
    assert model.state_names == ("x0", "rate(x0)")
    assert balanced_accuracy(later.contacts, model.predict(positions(later)).contacts) > 0.95


def test_the_certificate_fails_when_later_samples_are_noisier():
    calm = cart(1500, walls=())
    model = identify([calm.recording, cart(1400, 1, walls=(), noise=30).recording], modes=1)
    assert model.certificate.verdict != "yes"
    assert not model.fit_for_control


def test_too_few_modes_are_refuted():
    model = identify(cart().recording, modes=1, tolerance=[1e-4, 3e-3], outlier_budget=0)
    assert model.certificate.verdict == "no"
    assert model.certificate.tolerance.tolist() == [1e-4, 3e-3]


def test_an_input_that_only_follows_the_state_is_reported():
    recording = linear(2, 0, 1000, 0)
    followed = Recording.from_arrays(recording.times, recording.states, -2 * recording.states[:, 0])
    model = identify(followed)
    assert "its inputs were not excited" in model.unfit_reasons
    assert "x0" in model.quality.unexcited[0] and "u0" in model.quality.unexcited[0]


def test_a_constant_channel_does_no_harm():
    run = cart()
    states = np.column_stack([run.recording.states, np.zeros(3000), np.full(3000, 7.0)])
    recording = Recording.from_arrays(run.recording.times, states, run.recording.inputs)
    model = identify(recording)
    assert model.quality.unexcited == ("x2", "x3")
    assert balanced_accuracy(run.contacts, model.predict(recording).contacts) > 0.98


@pytest.mark.parametrize("modes", [2, 3, 6])
def test_gives_as_many_modes_as_asked_even_if_there_are_fewer(modes):
    model = identify(linear(2, 1, 400, 1), modes=modes)
    assert model.contacts.tolist() == list(range(modes))
    assert np.isfinite(model.matrices).all()


@pytest.mark.parametrize(
    ("logs", "keywords", "cause"),
    [
        (cart(20).recording, {}, "only 19 steps"),
        (Recording.from_arrays(np.arange(500), np.ones(500)), {}, "only 0 steps.*rest"),
        (Recording.from_arrays(np.zeros(500), np.arange(500)), {}, "time stands still"),
        ([cart(99).recording, linear(2, 1, 99, 0)], {}, "log 2 has the channels"),
        (np.zeros((9, 2)), {}, "Recording.from_arrays"),
        (cart(99).recording, {"mode": 2}, "unknown setting 'mode'"),
        (cart(99).recording, {"modes": 17}, "modes must be 0 to 16"),
        (cart(99).recording, {"tolerance": [1, 2, 3]}, "tolerance has 3 values"),
    ],
)
def test_bad_input_names_its_cause(logs, keywords, cause):
    with pytest.raises(RenoError, match=cause):
        identify(logs, **keywords)


def test_a_contact_that_is_rare_in_a_long_log_is_found():
    free, touching = cart(5000, seed=1, walls=()).recording, cart(900, seed=2)
    model = identify([*[free] * 7, touching.recording, *[free] * 100])
    assert len(model.contact_states) == 2
    assert balanced_accuracy(touching.contacts, model.predict(touching.recording).contacts) > 0.95


def test_a_long_log_gives_the_same_model_on_any_number_of_threads():
    recording = cart(26_000, seed=4).recording
    shared = identify(recording)
    with threadpool_limits(1):
        alone = identify(recording)
    np.testing.assert_array_equal(shared.matrices, alone.matrices)
    np.testing.assert_allclose(shared.matrices[0], wall_matrix(), rtol=0.02, atol=2e-4)
    whole, end = shared.predict(recording, 3), shared.predict(recording[-300:], 3)
    np.testing.assert_allclose(whole.states[-200:], end.states[-200:], atol=1e-12)
    assert shared.certificate.left_out == (~whole.valid[1:]).sum()


@pytest.mark.parametrize("hold", [1, 4])
def test_a_weak_inputs_gain_is_found_through_noise_and_a_weaker_ones_is_not_trusted(hold):
    def fitted(efforts, gain=0.01):
        states = lfilter([0, gain], [1, -0.95], efforts)
        states += np.random.default_rng(1).normal(0, 0.02, len(states))
        return identify(Recording.from_arrays(DT * np.arange(4000), states, efforts), modes=1)

    dither = np.random.default_rng(0).normal(size=4000 // hold).repeat(hold)
    for efforts in (dither, np.sin(0.02 * np.arange(4000))):
        model = fitted(efforts)
        assert model.fit_for_control and model.modes[0].B.item() == pytest.approx(0.01, rel=0.25)
    assert "its inputs were not excited" in fitted(dither, 2e-4).unfit_reasons
