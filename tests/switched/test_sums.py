import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reno_ros.signals.blocks import BLOCK, spread_blocks
from reno_ros.switched.sums import column_moments, fit_modes


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 5), st.integers(1, 3))
def test_each_mode_gets_its_weighted_ridge_regression(rows, columns, states, modes):
    random, ridge = np.random.default_rng(rows), 1e-3
    x, y = random.normal(size=(rows, columns)), random.normal(size=(rows, states))
    shares, trust = random.uniform(0.1, 1, (2, rows, modes))
    shares[random.random(shares.shape) < 0.3] = 0
    matrices, squares, counts = fit_modes(x, y, shares, trust, ridge)
    for matrix, left, weights in zip(matrices, squares, (shares * trust).T, strict=True):
        wanted = np.linalg.solve(x.T * weights @ x + ridge * np.eye(columns), x.T * weights @ y)
        np.testing.assert_allclose(matrix, wanted.T, atol=1e-8)
        np.testing.assert_allclose(left, weights @ (y - x @ wanted) ** 2, atol=1e-8)
    np.testing.assert_allclose(counts, shares.sum(axis=0), atol=1e-8)


def test_a_large_offset_costs_the_deviation_no_digits():
    rows = np.random.default_rng(0).normal(size=(1000, 3)) * [1e-3, 1, 0] + [1e9, 0, 0.1]
    mean, deviation = column_moments(rows)
    np.testing.assert_allclose(mean, rows.mean(axis=0), rtol=1e-12)
    np.testing.assert_allclose(deviation, (rows - rows[0]).std(axis=0), rtol=1e-6)


@given(st.integers(1, 60_000), st.floats(0, 1, exclude_max=True))
def test_a_bounded_sample_keeps_the_most_surprising_block(count, place):
    surprise, most = np.zeros(-(-count // BLOCK)), 8 * BLOCK
    surprise[int(place * count) // BLOCK] = 1
    chosen = spread_blocks(count, most, surprise)
    assert chosen[int(place * count)] and min(count, most) - BLOCK < chosen.sum() <= most
