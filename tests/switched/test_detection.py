from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from systems import cart

from benchmarks.contact import datasets, scores
from benchmarks.zoo import calibration, faults
from benchmarks.zoo import run as zoo
from reno_ros import identify, read_log
from reno_ros.physics.zoo.robots import KINDS, WITHOUT_CONTACT, zoo_run
from reno_ros.switched.detection.boosting import boost
from reno_ros.switched.detection.markov import smoothed
from reno_ros.switched.scoring import balanced_accuracy


@pytest.fixture(scope="module")
def zoo_scores():
    """One robot of each entry of the zoo."""
    return [zoo.score(seed) for seed in range(len(KINDS))]


def test_most_contacts_in_the_zoo_are_found(zoo_scores):
    accuracies = [each.accuracy for each in zoo_scores if each.kind not in WITHOUT_CONTACT]
    assert np.median(accuracies) > 0.93 and np.mean(np.array(accuracies) >= 0.9) > 0.65


def test_curvature_and_payloads_are_not_contact(zoo_scores):
    assert sum(each.states > 1 for each in zoo_scores if each.kind in WITHOUT_CONTACT) <= 1


def test_a_model_that_is_fit_for_control_has_the_true_gains(zoo_scores):
    errors = [each.gain_error for each in zoo_scores if each.gain_error == each.gain_error]
    assert len(errors) >= 3 and max(errors) < 0.25


def test_probabilities_say_how_often_the_answer_is_right(zoo_scores):
    probabilities, right = np.vstack([each.outcomes for each in zoo_scores if each.states > 1]).T
    for low, high in calibration.BANDS.values():
        inside = (low <= probabilities) & (probabilities <= high)
        assert right[inside].mean() == pytest.approx(probabilities[inside].mean(), abs=0.1)


def test_the_zoo_is_seeded_and_a_third_of_it_touches_nothing():
    first, second = (zoo_run(3, seconds=5) for _ in range(2))
    np.testing.assert_array_equal(first.recording.states, second.recording.states)
    assert set(first.contacts) == {0, 1, 2}
    assert 3 * sum(kind in WITHOUT_CONTACT for kind in KINDS) == len(KINDS)


@pytest.mark.parametrize(
    "fault",
    [
        "10 µm encoder, differenced, 5000 Hz",
        "10 µm encoder, 8 ms filter",
        "20 ms of delay",
        "glitches of 1 to 5 rows",
        "a drift of 0.1 mm/s",
        "a redundant channel",
        "an irrelevant channel",
    ],
)
def test_a_sensor_fault_hardly_changes_the_rails_score(fault):
    clean, spoiled = (faults.score((name, "rail", 0))[0] for name in ("none, 500 Hz", fault))
    assert clean > 0.97 and spoiled > clean - 0.03


def test_weak_evidence_is_stated_with_what_would_help(cart_model):
    weak = replace(cart_model, evidence=replace(cart_model.evidence, strength=0.6))
    assert not cart_model.contact_doubt
    assert "weak" in weak.summary() and "labels" in weak.contact_doubt
    assert "weak" in identify(cart(walls=()).recording, modes=2).contact_doubt


@pytest.mark.parametrize(
    "name", ["franka d5", "peeling", "go1 FL", "go1 FR with gyro", "go1 RL with velocities"]
)
def test_recordings_that_the_first_release_missed(recordings, name):
    dataset = datasets.all_datasets(recordings)[name]()
    found = scores.contacts_of(identify(dataset.train), dataset)
    assert balanced_accuracy(scores.truth_of(dataset), found) >= 0.9


def test_an_arm_that_roams_and_touches_nothing(recordings):
    log = read_log(recordings / "full_size" / "ur5_no_contact.csv", *datasets.JOINTS)
    assert identify(log).contact_states == [0]


@given(st.integers(1, 3000), st.integers(1, 4), st.floats(0.1, 30))
def test_the_smoother_is_the_textbooks(rows, states, size):
    random, stay = np.random.default_rng(rows), 0.9 if states > 1 else 1.0
    evidence, starts = random.normal(0, size, (rows, states)), random.random(rows) < 0.01
    moves = np.log(np.where(np.eye(states), stay, (1 - stay) / max(states - 1, 1) + 1e-300))
    forward, backward = np.zeros((2, rows + 1, states))
    kernels = [
        np.full((states, states), -np.log(states)) if s or not t else moves
        for t, s in enumerate(starts)
    ]
    forward[0] = -np.log(states)
    for t in range(rows):
        forward[t + 1] = np.logaddexp.reduce(forward[t][:, None] + kernels[t]) + evidence[t]
    for t in reversed(range(rows)):
        backward[t] = np.logaddexp.reduce(kernels[t] + evidence[t] + backward[t + 1], axis=1)
    beliefs, total = smoothed(evidence, starts, stay)
    np.testing.assert_allclose(
        beliefs, np.exp(forward + backward - logsumexp(forward[-1]))[1:], atol=1e-3
    )
    assert total == pytest.approx(logsumexp(forward[-1]), abs=0.1)


def test_boosting_learns_three_classes_with_a_curved_border():
    points = np.random.default_rng(0).normal(size=(4000, 4))
    classes = (np.hypot(*points.T[:2]) > 1) * (1 + (points[:, 2] > 0))
    targets = np.eye(3)[classes[:3000], 1:]
    odds = boost(points[:3000], targets, np.ones(3000), 0 * targets, 150, 3, 0.3)(points[3000:])
    assert (np.insert(odds, 0, 0, axis=1).argmax(axis=1) == classes[3000:]).mean() > 0.95
