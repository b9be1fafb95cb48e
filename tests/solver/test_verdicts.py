"""Verdicts against enumeration, and on data whose answer is known by construction."""

import numpy as np
import pytest

from benchmarks.solver.enumeration import FAMILIES, judged, small_problem
from benchmarks.solver.systems import switched_samples
from reno_ros import solve
from reno_ros.solver.checker import missed_samples, verify
from reno_ros.solver.fewest import fewest_modes


def checked(x, y, *arguments, **options):
    result = solve(x, y, *arguments, timeout=None, max_nodes=5000, **options)
    assert verify(result.certificate, x, y) == str(result)
    return result


@pytest.mark.parametrize("family", FAMILIES)
def test_verdicts_agree_with_enumeration(family):
    seeds = range(FAMILIES.index(family), 180, len(FAMILIES))
    outcomes = [judged(small_problem(seed)) for seed in seeds]
    assert not any(is_wrong for _, is_wrong in outcomes)
    assert {result.verdict for result, _ in outcomes} == {"yes", "no"}


@pytest.mark.parametrize("centre", ["chebyshev", "ellipsoid"])
def test_the_papers_centres_agree_with_enumeration(centre):
    if centre == "ellipsoid":
        pytest.importorskip("clarabel")
    outcomes = [judged(small_problem(seed), centre=centre) for seed in range(36)]
    assert not any(is_wrong for _, is_wrong in outcomes)
    assert {result.verdict for result, _ in outcomes} == {"yes", "no"}
    assert sum(result.centres for result, _ in outcomes) > 0


@pytest.mark.parametrize("dwell", [1, 40])
def test_the_true_modes_are_recovered(dwell):
    x, y, matrices, labels = switched_samples(0, 5000, 8, 4, dwell, inputs=3)
    result = checked(x, y, 4)
    assert result.verdict == "yes"
    assert np.abs(result.matrices[result.labels] - matrices[labels]).max() < 0.01


def test_a_mode_with_a_handful_of_samples_is_found():
    x, y, *_ = switched_samples(1, 20_000, 4, 2)
    rare = np.arange(500, 20_000, 1500)
    y[rare] = x[rare] @ np.diag([3.0, -2, 1, 2])
    result = checked(x, y, 3)
    assert result.verdict == "yes"
    assert np.array_equal(np.flatnonzero(result.labels == result.labels[rare[0]]), rare)


def test_too_few_modes_are_refuted_by_few_witnesses():
    x, y, *_ = switched_samples(0, 5000, 3, 3)
    result = checked(x, y, 2)
    assert result.verdict == "no"
    assert len(result.refutation["witnesses"]["samples"]) < 100


def test_a_dwell_time_makes_a_robot_sized_refutation_short():
    x, y, *_ = switched_samples(0, 2000, 14, 3, dwell=50, inputs=7)
    result = checked(x, y, 2, dwell=50)
    assert (result.verdict, result.nodes < 200) == ("no", True)
    assert "held for 50 samples" in str(result)
    assert checked(x, y, 3, dwell=50).verdict == "yes"


def test_a_run_shorter_than_the_dwell_time_is_refuted():
    x, y = np.ones(23), np.repeat([1.0, 2.0, 1.0], [10, 3, 10])
    assert [checked(x, y, 2, dwell=dwell).verdict for dwell in (3, 4)] == ["yes", "no"]


def test_the_outlier_budget_is_exact():
    x, y, *_ = switched_samples(0, 200, 2, 1)
    y[[7, 70, 170]] += [[5], [-7], [9]]
    assert checked(x, y, 1, outliers=2).verdict == "no"
    assert checked(x, y, 1, outliers=3).missed.tolist() == [7, 70, 170]


def test_gamma_bounds_the_entries():
    x = np.linspace(1, 2, 20)
    assert [checked(x, 5 * x, 2, gamma=gamma).verdict for gamma in (4.9, 5)] == ["no", "yes"]


def test_each_output_has_its_own_tolerance():
    x, y = np.ones(20), np.outer(np.resize([1, -1], 20), [0.001, 1])
    options = {"eps": (0, 0), "tau_gap": 1.25}
    assert checked(x, y, 1, tau=[0.001, 1], **options).verdict == "yes"
    assert checked(x, y, 1, tau=[1, 0.001], **options).verdict == "no"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: np.c_[x, np.ones(len(x)), np.zeros(len(x))],
        lambda x: np.c_[x, x],
        lambda x: x * [1e-3, 1e6],
        lambda x: np.c_[x + 1e3, np.ones(len(x))],
    ],
    ids=["constant", "duplicated", "badly scaled", "offset"],
)
def test_awkward_columns_do_not_change_the_verdict(spoil):
    x, y, *_ = switched_samples(2, 300, 2, 3)
    options = {"eps": (0, 0), "tau": 0.05, "tau_gap": 1.25, "gamma": 1e4}
    assert [checked(spoil(x), y, modes, **options).verdict for modes in (2, 3)] == ["no", "yes"]


def test_a_spent_budget_gives_the_best_fit_and_what_it_misses():
    x, y, *_ = switched_samples(0, 1000, 10, 2)
    y[123] += 5
    result = solve(x, y, 2, timeout=None, max_nodes=60)
    assert (result.verdict, result.nodes, result.certificate) == ("unknown", 60, None)
    assert result.missed.tolist() == [123]
    assert np.flatnonzero(missed_samples(x, y, result.matrices, 1e-3, 0.02)).tolist() == [123]
    assert "misses 1 of 1000" in str(result)


def test_the_best_fit_of_too_few_modes_explains_whole_modes():
    x, y, _, labels = switched_samples(0, 3000, 10, 3)
    result = solve(x, y, 2, timeout=None, max_nodes=200)
    assert result.verdict == "unknown"
    assert len(set(labels[result.missed])) == 1


def test_a_timeout_ends_a_hopeless_search():
    x, y = np.random.default_rng(0).normal(size=(2, 2000, 20))
    assert solve(x, y, 4, timeout=0.05).verdict == "unknown"


def test_a_node_budget_gives_the_same_answer_whatever_ran_before():
    x, y, *_ = switched_samples(0, 500, 6, 3)
    first = solve(x, y, 2, timeout=None, max_nodes=150)
    solve(3 * x[::-1], y, 2, timeout=None, max_nodes=150)
    second = solve(x, y, 2, timeout=None, max_nodes=150)
    assert first.centres == second.centres > 0
    assert np.array_equal(first.matrices, second.matrices)


def test_the_fewest_modes_are_found_and_proved():
    x, y, *_ = switched_samples(0, 500, 2, 3)
    found = fewest_modes(x, y, timeout=None)
    assert (found.modes, found.refuted, found.is_proved) == (3, 2, True)
    assert verify(found.results[2].certificate, x, y).startswith("no")


def test_a_hard_refutation_does_not_hide_the_fewest_modes():
    x, y, *_ = switched_samples(0, 2000, 12, 3)
    found = fewest_modes(x, y, timeout=None, max_nodes=300)
    assert (found.modes, found.refuted, found.is_proved) == (3, 1, False)


def test_no_number_of_modes_may_be_enough():
    found = fewest_modes(np.ones(5), np.arange(5.0), max_modes=4, timeout=None)
    assert (found.modes, found.refuted, found.is_proved) == (None, 4, False)
