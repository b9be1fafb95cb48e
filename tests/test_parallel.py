import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reno_ros.parallel import CHUNK_ROWS, all_cores, by_chunks, each
from reno_ros.switched.model.misfits import misfits
from reno_ros.switched.regression import Standardiser

ROWS = st.integers(0, 3).flatmap(
    lambda n: st.integers(max(n * CHUNK_ROWS - 1, 0), n * CHUNK_ROWS + 1)
)


@given(ROWS)
def test_parts_join_up_whatever_the_number_of_rows(rows):
    table = np.arange(2.0 * rows).reshape(rows, 2)
    with all_cores(rows):
        np.testing.assert_array_equal(by_chunks(lambda part: -table[part], rows), -table)


def test_shared_work_may_share_out_more_and_its_errors_reach_the_caller():
    with all_cores(10**6):
        assert each(lambda n: sum(each(abs, range(n))), range(9))[-1] == 28
        with pytest.raises(ZeroDivisionError):
            each(lambda n: 1 / n, range(3))


@given(ROWS.filter(bool))
def test_a_spread_is_that_of_all_parts_and_a_constant_has_none(rows):
    table = np.c_[np.arange(rows) + 1e6, np.full(rows, 0.1)]
    found = Standardiser.of(table)
    np.testing.assert_allclose(found.spread, [table[:, 0].std(), 0], rtol=1e-9)
    assert found.mean[1] == 0.1


def test_a_prediction_that_overflows_fits_no_tolerance():
    dynamics, point = np.array([[[1e200, -1e200, 0], [0, 0, 0]]]), np.full((1, 2), 1e200)
    with np.errstate(all="ignore"):
        assert misfits(dynamics, point, np.zeros((1, 2)), np.ones(2)) == np.inf
