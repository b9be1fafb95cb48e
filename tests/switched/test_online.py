import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from systems import DT, INPUT, STATE, cart, feed, gently_then_hard, wall_matrix

from benchmarks.zoo.tree import aftermath
from reno_ros import OnlineIdentifier, Recording, RenoError
from reno_ros.switched.model.tracker import ModeStatus
from reno_ros.switched.scoring import balanced_accuracy


def inline(**settings):
    return OnlineIdentifier(STATE, INPUT, background=False, **settings)


def contacts(answers):
    return np.array([answer.contact for answer in answers])


def resting(run, steps):
    """The cart standing at 0, with only its sensors' noise."""
    times = run.recording.times[-1] + 1 + DT * np.arange(steps)
    noise = np.random.default_rng(0).normal(0, [1e-5, 3e-4], (steps, 2))
    return run._replace(
        recording=Recording.from_arrays(times, noise, np.zeros(steps), STATE, INPUT)
    )


def until(condition, identifier):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end, identifier.fault
        identifier.poll()
        time.sleep(0.02)


def test_learns_from_nothing_and_keeps_its_numbers():
    identifier, run = inline(window=2000), cart(6000)
    answers = feed(identifier, run.recording)
    assert answers[0].status == ModeStatus.NO_MODEL and not answers[0].valid
    assert identifier.counts["proposals"] > 10
    assert balanced_accuracy(run.contacts[1000:], contacts(answers)[1000:]) > 0.98
    assert np.mean([answer.valid for answer in answers[1000:]]) > 0.98
    assert np.all(np.diff([answer.revision for answer in answers]) >= 0)
    assert identifier.counts["steps in the window"] < 2100


def test_a_new_contact_gets_a_new_state_and_the_old_ones_stay():
    identifier, before = inline(), cart(2000)
    feed(identifier, before.recording)
    identifier.name_contact(1, "right")
    after = cart(3000, 1, walls=(0.1, -0.1), start=before)
    answers = feed(identifier, after.recording)
    first_touch = np.flatnonzero(after.contacts == 2)[:20]
    assert any(answers[row].status == ModeStatus.UNEXPLAINED for row in first_touch)
    assert (contacts(answers)[1500:] == after.contacts[1500:]).mean() > 0.98
    assert identifier.model.contact_names == {1: "right"}


@pytest.mark.parametrize("change", [{"mass": 1.4}, {"stiffness": 800.0}])
def test_follows_drift(change):
    identifier, before = inline(window=1500), cart(2000)
    feed(identifier, before.recording)
    after = cart(4000, 1, start=before, **change)
    answers = feed(identifier, after.recording)
    assert (contacts(answers) == after.contacts).mean() > 0.95
    model, mode = identifier.model, answers[np.flatnonzero(after.contacts)[-5]].mode
    true = wall_matrix(change.get("mass", 1), change.get("stiffness", 1500), 0.1)
    np.testing.assert_allclose(model.matrices[mode, 1], true[1], rtol=0.05)


def test_a_long_rest_forgets_no_contact():
    identifier, before = inline(window=1500), cart(2000)
    feed(identifier, before.recording)
    rest = resting(before, 8000)
    feed(identifier, rest.recording)
    identifier.frozen, after = True, cart(1000, 2, start=rest)
    assert (contacts(feed(identifier, after.recording)) == after.contacts).mean() > 0.98


def test_a_stored_model_survives_a_start_at_rest(cart_model):
    identifier = inline(model=cart_model, window=1000)
    answers = feed(identifier, resting(cart(10), 3000).recording)
    assert all(answer.valid for answer in answers[1:])
    np.testing.assert_array_equal(identifier.model.matrices, cart_model.matrices)


def test_the_tree_repairs_a_model_that_new_samples_broke(cart_model):
    identifier = inline(model=cart_model, tolerance=[1e-4, 4e-3])
    for recording in gently_then_hard():
        feed(identifier, recording)
        identifier.poll()
    assert identifier.counts["tree repairs"] > 0 and identifier.counts["tree centres"] > 0
    assert identifier.counts["proposals"] == 0
    assert identifier.model.certificate.verdict == "yes"
    assert not np.array_equal(identifier.model.matrices[0], cart_model.matrices[0])


def test_a_repair_outlasts_a_refit_that_explains_fewer_steps():
    _, _, repairs, kept = np.sum([aftermath(seed) for seed in (0, 3, 6)], axis=0)
    assert repairs >= kept > 0


def test_a_wider_tolerance_comes_only_after_a_visible_failure():
    identifier, calm = inline(modes=1), cart(1500, walls=())
    feed(identifier, calm.recording)
    first, seen = identifier.model.certificate, []
    noisy = cart(1500, 1, walls=(), start=calm, noise=20).recording
    for start in range(0, 1500, 10):
        feed(identifier, noisy[start : start + 10])
        seen.append(identifier.model.certificate)
    widened = next(i for i, now in enumerate(seen) if (now.tolerance > first.tolerance).any())
    assert seen[widened - 1].verdict != "yes"
    assert seen[widened].tolerance_revision > first.tolerance_revision


def test_the_default_window_spans_seconds_of_a_fast_stream():
    log, identifier = cart(12_000).recording, inline()
    feed(identifier, replace(log, times=log.times / 10))
    assert identifier.counts["steps in the window"] > 11_000
    with pytest.raises(RenoError, match="window must be 0, or 500"):
        inline(window=20)


def test_freeze_and_reset():
    identifier, run = inline(), cart(2000)
    feed(identifier, run.recording[:1000])
    identifier.frozen, revision = True, identifier.revision
    assert {answer.revision for answer in feed(identifier, run.recording[1000:])} == {revision}
    identifier.reset()
    assert identifier.model is None and identifier.revision > revision


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_hung_worker_restarts_while_the_model_serves(fault, monkeypatch):
    run = cart(3000)
    with OnlineIdentifier(STATE, INPUT) as identifier:
        feed(identifier, run.recording[:1000])
        until(lambda: identifier.model and len(identifier.model.contact_states) == 2, identifier)
        identifier._worker.process.send_signal(fault)
        answers = feed(identifier, run.recording[1000:1500])
        assert np.mean([answer.valid for answer in answers]) > 0.95
        with monkeypatch.context() as impatient:
            impatient.setattr("reno_ros.switched.online.identifier.HANG_SECONDS", 0.5)
            until(lambda: identifier.counts["worker restarts"], identifier)
        revision = identifier.revision
        feed(identifier, run.recording[1500:])
        until(lambda: identifier.revision > revision, identifier)
        worker = identifier._worker.process
    assert worker.poll() is not None


def test_bad_use_names_its_cause(cart_model):
    with pytest.raises(RenoError, match="state must be 2 number"):
        inline().update(0.0, [1.0], [0.0])
    with pytest.raises(RenoError, match="the model is of the channels"):
        OnlineIdentifier("a,b", "c", model=cart_model)
    with pytest.raises(RenoError, match="no contact state 5"):
        inline(model=cart_model).name_contact(5, "foot")
