"""Each thing that a model claims, with a bad case that fails it."""

from dataclasses import replace

import numpy as np
import pytest
from systems import DT, INPUT, STATE, cart, feed, linear, write_csv

from reno_ros import OnlineIdentifier, Recording, identify, read_log
from reno_ros.physics.zoo.robots import KINDS, zoo_run
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.signals.cleaning import moving_steps
from reno_ros.switched.certification.certifier import left_out
from reno_ros.switched.offline import run_identification
from reno_ros.switched.settings import IdentifySettings

NO_SKILL = "it predicts little better than holding the last value"


def noise(seed, columns):
    return np.random.default_rng(seed).normal(size=(3000, columns))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape", [lambda steps: steps, lambda steps: steps.cumsum(axis=0)], ids=["white", "x+ = x"]
)
def test_a_stream_that_nothing_predicts_is_unfit(shape, seed):
    model = identify(
        Recording.from_arrays(DT * np.arange(3000), shape(noise(seed, 2)), noise(seed + 9, 1))
    )
    assert NO_SKILL in model.unfit_reasons and "its inputs were not excited" in model.unfit_reasons
    assert model.contact_states == [0] and "No contact was found" in model.summary()


def test_an_input_that_moves_nothing_has_no_real_gain():
    log = linear(2, 1, 2000, 3)
    idle = Recording.from_arrays(log.times, log.states, np.c_[log.inputs, noise(0, 1)[:2000]])
    assert identify(log).fit_for_control
    assert identify(idle).unfit_reasons == ["its inputs were not excited"]


@pytest.fixture
def verify(reno, tmp_path):
    def run(model, recording):
        model.save(tmp_path / "model.json")
        return reno("verify", tmp_path / "model.json", write_csv(tmp_path / "log.csv", recording))

    return run


def backwards(log):
    return replace(log, states=log.states[::-1])


def test_verify_fails_a_negated_input_that_the_tolerance_lets_through(verify):
    log = cart(noise=100, walls=()).recording
    model, later = identify(log), cart(seed=5, noise=100, walls=()).recording
    assert verify(model, later).status == 0
    failed = verify(model, replace(later, inputs=-later.inputs))
    assert failed.status == 1 and "lost its skill" in failed.err


def test_verify_fails_matrices_that_hold_the_last_value(verify):
    log = cart(noise=100, walls=()).recording
    model = identify(log)
    holding = replace(model, core=np.broadcast_to(np.eye(2, 4), model.core.shape))
    lax = replace(holding.certificate, tolerance=np.ones(2))
    assert "lost its skill" in verify(replace(holding, certificate=lax), log).err


def test_verify_fails_a_generated_gait_that_is_played_backwards(verify):
    log = zoo_run(KINDS.index("stride"), Sensors(200), seconds=30).recording
    model = identify(log[:3000])
    assert verify(model, log[3000:]).status == 0
    assert verify(model, backwards(log[3000:])).status == 1


@pytest.mark.parametrize("foot", ["left", "right"])
def test_verify_fails_a_recorded_gait_that_is_played_backwards(verify, recordings, foot):
    log = read_log(recordings / "gait_imu" / "walk_imu.csv", f"{foot}_acc_*,{foot}_gyr_*")
    model = identify(log)
    assert verify(model, log).status == 0
    assert "lost its skill" in verify(model, backwards(log)).err


def test_a_pose_that_the_model_does_not_describe_is_not_valid():
    """Its one-step errors are within the noise, but they all have one sign."""
    model = identify(cart(noise=100, walls=()).recording)
    states = [0.25, 0] + noise(1, 2)[:400] * [1e-3, 3e-2]
    stuck = Recording.from_arrays(DT * np.arange(400), states, np.full(400, -7.0), STATE, INPUT)
    pairs = model.sampling.whole_pairs(moving_steps([stuck])[0])
    assert left_out(model, model.dynamics, pairs) < 0.1 * len(pairs)
    assert not model.predict(stuck).valid[60:].any()


def test_a_leg_that_lies_still_is_not_valid(recordings):
    log = read_log(recordings / "go1_trot" / "trot.csv", "/joint_states/FR_*/position")
    trots = (log.times > 45.1) & (log.times < 64.2)
    valid = identify(log[slice(*np.flatnonzero(trots)[[0, -1]])]).predict(log, 40).valid
    assert valid[trots].mean() > 0.9 and valid[log.times > 66].mean() < 0.05


@pytest.mark.parametrize("scale", [3, 10])
def test_a_linear_robot_that_moves_further_stays_valid(scale):
    model, clean = identify(cart(walls=()).recording), cart(seed=4, walls=(), noise=0).recording
    far = replace(
        clean, states=scale * clean.states + noise(2, 2) * [1e-5, 3e-4], inputs=scale * clean.inputs
    )
    assert model.predict(far, 20).valid[1:].mean() > 0.99


def test_a_prediction_that_has_diverged_is_not_valid(cart_model):
    log = cart(600, seed=2).recording
    loose = replace(cart_model.certificate, tolerance=np.full(2, 0.05), bias_limit=np.ones(2))
    unstable = replace(cart_model, core=cart_model.core * [1.03, 1.03, 1, 1], certificate=loose)
    found = unstable.predict(log, 300)
    wild = np.abs(found.states - log.states).max(axis=1) > 5
    assert (
        wild.sum() > 200 and not found.valid[wild].any() and unstable.predict(log).valid[wild].any()
    )


def test_modes_with_one_matrix_are_shown_as_one(cart_model):
    shared = replace(cart_model, core=cart_model.core[[0, 0]])
    assert shared.summary().startswith("1 mode(s) in 2 contact state(s)")
    assert str(shared).count("Mode ") == 1 and "Mode 0 and 1, contact state 0 and 1" in str(shared)


def test_the_summary_compares_the_tolerance_and_the_error(cart_model):
    text = cart_model.summary()
    assert "typical change in a step" in text and "for holding the last value" in text
    assert cart_model.quality.rollout_error < cart_model.quality.hold_error / 10


def test_the_test_part_has_no_say_in_the_matrices():
    log = cart(walls=()).recording
    found = run_identification([log], IdentifySettings(modes=1))
    test = found.draft.examiner.test
    log.inputs[test.origins + test.horizon // 2] *= 1.01
    again = identify(log, modes=1)
    np.testing.assert_allclose(again.core, found.model.core, rtol=1e-7, atol=1e-10)
    assert again.quality.rollout_error > 1.05 * found.model.quality.rollout_error


def test_a_first_contact_in_the_second_half_needs_no_option():
    free = cart(3000, walls=())
    model = identify([free.recording, cart(1500, 1, start=free).recording])
    assert (len(model.contact_states), model.certificate.verdict) == (2, "yes")


def test_a_tolerance_that_creeps_wider_is_counted_and_ends_control():
    log = cart(12_000).recording
    log.states[:, 0] += 5e-4 * np.maximum(log.times - 10, 0)
    identifier = OnlineIdentifier(STATE, INPUT, background=False)
    feed(identifier, log[:2000])
    first = identifier.model
    feed(identifier, log[2000:])
    last = identifier.model
    widened = (last.certificate.tolerance / first.certificate.tolerance).max()
    assert first.fit_for_control and widened > 10
    assert last.certificate.widening > widened / 2
    assert not last.fit_for_control and "has widened" in last.summary()


def test_the_tree_tightens_a_tolerance_that_least_squares_needs_wide(monkeypatch):
    logs = [zoo_run(seed, Sensors(200), 15).recording for seed in (40, 41, 51, 66)]
    tight = [identify(log) for log in logs]
    monkeypatch.setattr("reno_ros.switched.certification.certifier._TIGHTENING", 0.0)
    wide = [identify(log).certificate.tolerance for log in logs]
    shares = [
        (model.certificate.tolerance / other).max()
        for model, other in zip(tight, wide, strict=True)
    ]
    assert min(shares) < 0.81 and max(shares) <= 1
    assert all(model.certificate.verdict == "yes" for model in tight)
