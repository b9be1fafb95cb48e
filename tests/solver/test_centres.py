"""Each centre is the point that its name says, and each gives a checked proof of emptiness."""

import numpy as np
import pytest

from reno_ros.solver.centres.chebyshev import Chebyshev
from reno_ros.solver.centres.ellipsoid import ellipsoid_centre
from reno_ros.solver.centres.fallback import simplex_centre
from reno_ros.solver.centres.projection import Projection
from reno_ros.solver.centres.slabs import ACCEPTED_SHARE, Empty, Slabs

METHODS = {
    "projection": lambda slabs, anchor: Projection(slabs, None).centre(0, anchor),
    "chebyshev": lambda slabs, anchor: Chebyshev(slabs).centre(0, anchor),
    "simplex": lambda slabs, anchor: simplex_centre(slabs, 0, anchor, 60),
}


def slabs_of(x, y, widths, gamma=100.0):
    inner = np.broadcast_to(np.asarray(widths, float), len(x))[:, None].copy()
    return Slabs(np.array(x, float), np.array(y, float)[:, None], inner, inner / 100, gamma)


# a ≥ 0, b ≥ 0 and a + b ≤ 1. The other side of each slab is far away.
TRIANGLE = slabs_of([[1, 0], [0, 1], [1, 1]], [1, 1, 0], 1)


def test_the_projection_is_the_nearest_point():
    point = METHODS["projection"](slabs_of(np.eye(2), [0, 0], 1), np.array([5.0, 0.3]))
    assert point == pytest.approx([1, 0.3], abs=0.01)


def test_the_chebyshev_centre_of_a_triangle_is_its_incentre():
    point = METHODS["chebyshev"](TRIANGLE, np.zeros(2))
    assert point == pytest.approx([1 - 0.5**0.5] * 2, abs=0.005)


def test_the_ellipsoid_centre_of_a_triangle_is_its_centroid():
    pytest.importorskip("clarabel")
    assert ellipsoid_centre(TRIANGLE, 0, np.full(2, 0.1), 60) == pytest.approx(
        [1 / 3] * 2, abs=0.005
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_a_badly_scaled_polytope_is_decided_on_both_sides_of_empty(method, seed):
    random = np.random.default_rng(seed)
    x = np.repeat(random.normal(size=(15, 5)) * np.logspace(-1, 3, 5), 2, axis=0)
    y = x @ random.normal(size=5) + np.resize([1, -1], 30)
    wide, narrow = slabs_of(x, y, 1.02), slabs_of(x, y, 0.98)
    assert wide.share(0, METHODS[method](wide, np.zeros(5))) <= ACCEPTED_SHARE
    weights = METHODS[method](narrow, np.zeros(5)).weights
    assert abs(weights @ y) > 100 * np.abs(weights @ x).sum() + 0.98 * np.abs(weights).sum()


@pytest.mark.parametrize("method", METHODS)
def test_the_bound_on_entries_is_part_of_the_polytope(method):
    anchor = np.array([3.0, 0.0])
    point = METHODS[method](slabs_of([[1, 1]], [3], 0.1, gamma=1.6), anchor)
    assert np.abs(point).max() <= 1.6
    assert point.sum() == pytest.approx(3, abs=0.101)
    assert isinstance(METHODS[method](slabs_of([[1, 1]], [3], 0.1, gamma=1.4), anchor), Empty)
