"""What a caller who brings a proposal can rely on."""

import numpy as np
import pytest

from benchmarks.solver.systems import EPS, GAMMA, TAU, switched_samples
from reno_ros.solver.checker import verify
from reno_ros.solver.incremental import IncrementalSolver


def guided(x, y, guide, labels=None, **options):
    solver = IncrementalSolver(len(guide), EPS, TAU, gamma=GAMMA, **options)
    solver.guide(guide)
    solver.add(x, y, labels)
    return solver.solve(max_nodes=400)


def test_a_guide_that_fits_is_returned_unchanged():
    x, y, matrices, _ = switched_samples(0, 2000, 6, 3)
    result = guided(x, y, matrices)
    assert (result.verdict, result.nodes) == ("yes", 0)
    assert np.array_equal(result.matrices, matrices)


@pytest.mark.parametrize("seed", range(4))
def test_a_repair_moves_only_the_row_at_fault_and_no_further_than_the_truth(seed):
    x, y, matrices, _ = switched_samples(seed, 2000, 6, 3)
    guide = matrices.copy()
    guide[1, 2] += 0.01
    result = guided(x, y, guide)
    assert verify(result.certificate, x, y).startswith("yes")
    assert np.argwhere((result.matrices != guide).any(axis=2)).tolist() == [[1, 2]]
    assert np.linalg.norm(result.matrices - guide) < np.linalg.norm(matrices - guide)


@pytest.mark.parametrize("is_labelled", [False, True])
def test_gross_outliers_are_left_out_while_a_mild_fault_is_repaired(is_labelled):
    x, y, matrices, labels = switched_samples(0, 2000, 6, 3)
    gross = np.arange(50, 2000, 200)
    y[gross] += 2
    guide = matrices.copy()
    guide[0] += 0.01
    result = guided(x, y, guide, labels if is_labelled else None, outliers=len(gross))
    assert result.verdict == "yes"
    assert np.array_equal(result.missed, gross)
    assert np.abs(result.matrices - matrices).max() < 0.015


def test_the_best_fit_is_not_bent_by_outliers_beyond_the_budget():
    x, y, matrices, labels = switched_samples(0, 2000, 8, 3)
    gross = np.arange(50, 2000, 200)
    y[gross] += 2
    result = guided(x, y, matrices, labels, outliers=3)
    assert result.verdict == "unknown"
    assert np.array_equal(result.missed, gross)
    assert np.array_equal(result.matrices, matrices)


def test_a_label_decides_between_modes_that_both_fit():
    labels = np.resize([0, 1, 1], 12)
    result = guided(np.ones(12), np.ones(12), [[[1.0]], [[1.01]]], labels)
    assert np.array_equal(result.labels, labels)


@pytest.mark.parametrize("doubted", [0, 1])
def test_a_doubted_sample_is_the_first_to_be_left_out(doubted):
    labels = np.where(np.arange(2) == doubted, -1, 0)
    result = guided(np.ones(2), [1.1, 0.9], [[[1.0]]], labels, outliers=1)
    assert result.missed.tolist() == [doubted]


def test_a_wrong_guide_still_ends_in_the_right_verdict():
    x, y, *_ = switched_samples(0, 100, 2, 2)
    assert guided(x, y, np.full((2, 2, 2), 50.0)).verdict == "yes"
    assert guided(x, y, np.full((1, 2, 2), 50.0)).verdict == "no"
