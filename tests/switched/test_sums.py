import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reno_ros.signals.blocks import BLOCK, spread_blocks
from reno_ros.switched.sums import column_moments, weighted_gram


@given(st.integers(1, 400), st.integers(1, 9))
def test_a_weighted_gram_matrix_is_numpys(rows, columns):
    random = np.random.default_rng(rows)
    x, weights = random.normal(size=(rows, columns)), random.normal(size=rows).clip(0)
    np.testing.assert_allclose(weighted_gram(x, weights), x.T * weights @ x, atol=1e-9)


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
