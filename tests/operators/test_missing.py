import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reno_ros.operators.missing import fill_missing


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(2, 12), st.floats(0, 0.95))
def test_holes_are_filled_from_what_is_known_and_nothing_else_moves(seed, rows, columns, share):
    random = np.random.default_rng(seed)
    plane = random.normal(size=(rows, columns)).astype(np.float32)
    known = random.random(plane.shape) > share
    known.flat[random.integers(plane.size)] = True
    filled = np.where(known, plane, np.float32(np.inf))
    fill_missing(filled, np.flatnonzero(~known))
    assert (filled[known] == plane[known]).all()
    assert plane[known].min() - 1e-6 <= filled.min() <= filled.max() <= plane[known].max() + 1e-6


def test_a_lone_hole_in_a_slope_gets_its_own_value():
    plane = np.arange(20, dtype=np.float32).reshape(4, 5)
    fill_missing(plane, np.array([7]))
    assert plane[1, 2] == 7
