"""Memory, more modes, the fit for the horizon, and the band."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import DT, INPUT, STATE, cart, feed, spring, write_csv

from benchmarks.prediction.rail import FITTED, rail, scores
from reno_ros import OnlineIdentifier, Recording, RenoError, SwitchedModel, identify
from reno_ros.physics.zoo.robots import KINDS, zoo_run
from reno_ros.physics.zoo.sensors import Sensors
from reno_ros.signals.cleaning import moving_steps
from reno_ros.signals.memory import Memory
from reno_ros.switched.dynamics import gradient, refinement
from reno_ros.switched.dynamics.holdout import deal_parts
from reno_ros.switched.model.band import adapted
from reno_ros.switched.model.follower import step_modes

AHEAD = round(0.1 / DT)


@cache
def leg(seed=0):
    """A trotting leg's run, a model of its first part, and a model of single steps."""
    run = zoo_run(KINDS.index("trot") + seed * len(KINDS), Sensors(rate=200), 30).recording
    return run[4000:], identify(run[:4000]), identify(run[:4000], horizon=0)


def misses(model, recording, ahead=AHEAD):
    found, width = model.predict(recording, ahead), recording.states.shape[1]
    return (found.states[:, :width] - recording.states)[100:], found.band[100:, :width]


def error(model, recording):
    return np.sqrt(np.mean((misses(model, recording)[0] / recording.states.std(axis=0)) ** 2))


@pytest.mark.parametrize("kind", ["lagging actuator", "filtered sensors", "second mass"])
def test_memory_makes_up_for_what_is_not_measured(kind):
    model, plain = identify(spring(kind)), identify(spring(kind), horizon=0)
    assert model.memory_names and not plain.memory_names
    assert error(model, spring(kind, 1)) < 0.5 * error(plain, spring(kind, 1))


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_second_order_system_gets_no_memory(seed):
    for recording in (spring("clean", seed), cart(seed=seed).recording):
        assert identify(recording).state_names == recording.channels.state


def test_more_modes_predict_a_leg_better_and_change_no_contact():
    later, model, plain = leg()
    assert len(model.modes) > len(plain.modes) and model.contact_states == plain.contact_states
    assert error(model, later) < 0.75 * error(plain, later)
    found, before = model.predict(later), plain.predict(later)
    np.testing.assert_array_equal(found.contacts, before.contacts)
    np.testing.assert_array_equal(found.probability, before.probability)
    assert "fitted for that horizon" in model.summary() and "horizon" not in plain.summary()


def test_noise_earns_no_mode():
    noise = np.random.default_rng(0).normal(size=(3000, 3))
    model = identify(Recording.from_arrays(DT * np.arange(3000), noise[:, :2], noise[:, 2]))
    assert len(model.modes) == 1 and not model.fit_for_control


def test_the_horizon_is_a_setting_in_seconds():
    assert identify(spring("second mass"), horizon=0.25).quality.horizon == 50
    with pytest.raises(RenoError, match="horizon"):
        identify(spring("clean"), horizon=10)


def test_a_rail_that_was_fitted_under_feedback_predicts_another_motion():
    share, gain, is_fit, _ = scores(0, 500, dither=1.0, filter_time=0.005)
    assert share < 0.2 and abs(gain - 1) < 0.1 and is_fit


def test_a_fit_that_reads_the_future_from_feedback_is_not_kept(monkeypatch):
    """An unmeasured force shakes the rail, and the servo's later commands tell of it."""
    random = np.random.default_rng(0)
    true = identify(rail(random, 200, FITTED, dither=1.0), horizon=0)
    steps = moving_steps([rail(random, 200, FITTED, dither=0.0, shaking=1.0)])[0]
    pairs, whole = true.sampling.pairs(steps)
    contacts = true.classes[step_modes(true, steps)[whole]]
    arguments = true, pairs.where(whole), deal_parts(whole.sum(), AHEAD), contacts, AHEAD
    assert true.fit_for_control and refinement.Refiner(*arguments).refine(True) is None
    monkeypatch.setattr(refinement, "SAME_RESPONSE", 1e9)
    assert refinement.Refiner(*arguments).refine(True), "the leak does predict better"


def test_gains_that_feedback_has_bent_are_not_fit_for_control():
    _, gain, is_fit, _ = scores(1, 500, dither=0.0, shaking=0.3)
    assert gain < 0.8 and not is_fit


def test_the_band_grows_and_holds_nine_in_ten():
    later, model, _ = leg()
    for ahead in (5, AHEAD, 3 * AHEAD):
        errors, band = misses(model, later, ahead)
        assert 0.85 < np.mean(np.abs(errors) <= band) < 0.95
    inputs = np.zeros((2, 300, len(model.input_names)))
    rollout = model.rollout(np.zeros(len(model.state_names)), inputs)
    band = rollout.band[0, :, : len(model.predicted_names)]
    assert rollout.band.shape == rollout.states.shape and not band[0].any()
    assert (np.diff(band[:200], axis=0) >= 0).all() and (band[AHEAD] > band[1]).all()
    assert np.isinf(band[-1]).all(), "nothing was measured so far ahead"
    inside = np.abs(misses(model, later)[0]) <= band[AHEAD, : later.states.shape[1]]
    assert 0.8 < inside.mean() < 0.97


def test_the_band_widens_on_a_noisier_log_from_past_errors_only(cart_model):
    log = cart(seed=3, noise=10).recording
    errors, band = misses(cart_model, log)
    assert np.mean(np.abs(errors) <= cart_model.band_at(AHEAD)) < 0.6
    assert 0.85 < np.mean(np.abs(errors) <= band) < 0.95
    spans, widths = np.c_[0:50, 5:55], np.ones((50, 1))
    calm, wild = (adapted(widths, widths * (np.c_[:50] >= 20) * size, spans, 5) for size in (0, 9))
    assert (calm[:25] == wild[:25]).all() and (calm[25:] < wild[25:]).all()


def test_the_command_line_and_the_report_give_the_band(reno, tmp_path):
    log, model = write_csv(tmp_path / "a.csv", spring("second mass")), tmp_path / "model.json"
    report, out = tmp_path / "report.html", tmp_path / "out.csv"
    reno(
        "identify",
        log,
        "--state",
        "*position,*velocity",
        "--input",
        "*effort",
        "--out",
        model,
        "--report",
        report,
    )
    assert "90% band" in report.read_text() and f"mean({INPUT[0]}, " in report.read_text()
    assert reno("predict", model, log, "--out", out, "--horizon", AHEAD).status == 0
    band = SwitchedModel.load(model).predict(log, AHEAD).band
    assert float(list(csv.DictReader(out.open()))[-1][f"{STATE[1]}/band"]) == band[-1, 1] > 0
    assert reno("verify", model, log).status == 0


@pytest.fixture(scope="module")
def remembering():
    """A model with memory and a delay, and a later run."""
    late = [spring("second mass", seed) for seed in (0, 1)]
    late = [replace(run, inputs=np.roll(run.inputs, -3, axis=0)) for run in late]
    model = identify(late[0])
    assert model.memory_names and model.delay
    return model, late[1][:600]


def test_an_answers_state_starts_the_rollout_that_predict_makes(remembering):
    model, log = remembering
    with OnlineIdentifier(model.channels.state, model.channels.input, model, False) as identifier:
        identifier.frozen = True
        answers = feed(identifier, log)
    assert not len(answers[0].state)
    state, inputs = answers[500].state, log.inputs[500 : 500 + AHEAD]
    states, _ = model.rollout(state, inputs)
    np.testing.assert_allclose(states[-1, :2], model.predict(log, AHEAD).states[500 + AHEAD])
    A, B, c, _ = model.linearise(state, inputs)
    stepped = (A @ states[:-1, :, None] + B @ inputs[..., None])[..., 0] + c
    np.testing.assert_allclose(stepped, states[1:], atol=1e-10)
    # The memory's and the delay's rows are exact, so they give the next answer's.
    np.testing.assert_allclose(states[1, 2:], answers[501].state[2:], atol=1e-10)


def test_a_state_without_its_memory_is_taken_to_have_always_held(remembering):
    model = remembering[0].undelayed
    state, inputs = np.array([0.01, 0.0]), np.linspace(1, 2, 10)[:, None]
    whole = np.r_[state, np.r_[state, 1][model.sampling.memory.columns]]
    A, B, c, (states, _) = model.linearise(state, inputs)
    np.testing.assert_allclose(states, model.rollout(whole, inputs).states[:, :2])
    stepped = (A @ states[:-1, :, None] + B @ inputs[..., None])[..., 0] + c
    np.testing.assert_allclose(stepped, states[1:], atol=1e-12)


def test_memory_survives_the_file_and_forgets_a_glitch(remembering, tmp_path):
    model, log = remembering
    model.save(tmp_path / "model.json")
    loaded = SwitchedModel.load(tmp_path / "model.json")
    assert loaded.state_names == model.state_names
    clean, again = model.predict(log, AHEAD), loaded.predict(log, AHEAD)
    np.testing.assert_array_equal([again.states, again.band], [clean.states, clean.band])
    states = log.states.copy()
    states[300, 0] = 65535
    valid = model.predict(replace(log, states=states)).valid
    assert not valid[300] and valid[360:].mean() > 0.95


def test_live_refits_keep_the_memory_and_the_state_runs_on():
    log = spring("second mass", steps=4500)
    with OnlineIdentifier(log.channels.state, log.channels.input, background=False) as identifier:
        rows = list(zip(log.times, log.states, log.applied, strict=True))
        answers = [identifier.update(*row) for row in rows[:4000]]
        identifier.name_contact(0, "free")
        answers += [identifier.update(*row) for row in rows[4000:]]
        model, counts = identifier.model, identifier.counts
    assert model.memory_names and counts["fits for the horizon"] < counts["proposals"] / 4
    assert error(model, spring("second mass", 1)) < 0.1
    memory, late = model.sampling.memory, answers[-2500:]
    assert len({answer.revision for answer in late}) > 1
    states = np.array([answer.state[: 2 + len(memory)] for answer in late])
    own = np.flatnonzero(memory.columns < 2)
    means, sources = states[:, 2 + own], states[:, memory.columns[own]]
    np.testing.assert_allclose(np.diff(means, axis=0), (memory.paces[own] * (sources - means))[:-1])


@given(st.integers(0, 1000), st.integers(1, 39))
def test_means_do_not_depend_on_how_the_stream_is_batched(seed, cut):
    random = np.random.default_rng(seed)
    points, starts = random.normal(size=(40, 2)), random.random(40) < 0.1
    memory = Memory((0, 1, 0), (0.5, 3.0, 20.0), (9.0,) * 3)
    means = memory.empty()
    parts = [memory(points[rows], starts[rows], means) for rows in (np.s_[:cut], np.s_[cut:])]
    np.testing.assert_array_equal(np.vstack(parts), memory(points, starts, memory.empty()))


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_rollouts(seed):
    """One rollout is never clipped, and a nearly flat guard has the true softmax."""
    random, single = np.random.default_rng(seed), np.float32
    table = np.c_[0.2 * random.normal(size=(7, 4)), np.ones(7)].astype(single)
    stacked = (random.normal(size=(6, 5)) * np.c_[[0.2] * 4 + [0.01] * 2]).astype(single)

    def loss(weights):
        point, total = table[0].astype(float), 0.0
        for row in table[1:6]:
            outputs = weights @ point
            shares = np.exp(outputs[4:]) / np.exp(outputs[4:]).sum()
            state = point[:2] + shares @ outputs[:4].reshape(2, 2)
            point = np.r_[state, row[2], point[3] + 0.3 * (point[1] - point[3]), 1]
            total += 36 * np.sqrt(1 + ((state - row[:2]) ** 2).sum() / 36)
        return total

    ones, two = np.ones(7, single), np.ones(2, single)
    data = gradient.RolloutData(
        table, ones, ones, np.full(7, -1), np.array([1]), single([0.3]), two, two
    )
    batch = gradient.Batch(np.array([0]), np.zeros((5, 2, 1), single), np.zeros((2, 1), single))
    nudges = 1e-5 * np.eye(30).reshape(30, 6, 5)
    expected = [(loss(stacked + nudge) - loss(stacked - nudge)) / 2e-5 for nudge in nudges]
    found = gradient.rollout_gradient(stacked, np.arange(2), data, batch, 1.0, 0.0)
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-2, atol=1e-3)
