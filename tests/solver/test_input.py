"""Bad input names its cause, and unusual but valid input is answered."""

import numpy as np
import pytest

from reno_ros import RenoError, solve
from reno_ros.solver.checker import verify
from reno_ros.solver.fewest import fewest_modes
from reno_ros.solver.incremental import IncrementalSolver

ONES = np.ones((4, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.where(np.eye(4, 2, -2), np.nan, 1)}, r"x must be finite.*NaN at \[2, 0\]"),
        ({"y": ONES * np.inf}, "y must be finite"),
        ({"y": ONES * 1e200}, "y must be finite and within"),
        ({"x": ONES[:3]}, "x has 3 rows, but y has 4"),
        ({"x": np.ones((4, 2, 2))}, "x must have shape"),
        ({"x": np.ones((4, 0))}, "x must have shape"),
        ({"x": np.ones((4, 513))}, "1 to 512 columns"),
        ({"x": np.ones((4, 200)), "y": np.ones((4, 200))}, "at most 50,000, not 120,000"),
        ({"x": [[1, 2], [3]]}, "x must be a rectangular array"),
        ({"x": ONES * 1j}, "x must hold real numbers"),
        ({"x": None}, "x must hold real numbers"),
        ({"x": ONES[:0], "y": ONES[:0]}, "no samples"),
        ({"eps": (0.02, 0.02)}, r"eps\[0\] must be below eps\[1\]"),
        ({"eps": (0.02, 0.01), "tau_gap": 2}, r"eps\[0\] must be below eps\[1\]"),
        ({"eps": 0.01}, "eps must be a pair"),
        ({"modes": 0}, "modes must be at least 1"),
        ({"modes": 65}, "at most 64"),
        ({"modes": 2.5}, "modes must be a whole number"),
        ({"tau": -1}, "tau must be"),
        ({"tau": [1, 2, 3]}, "tau has 3 values, but y has 2 columns"),
        ({"tau_gap": 0.5}, "tau_gap must be"),
        ({"gamma": 0}, "gamma must be above 0"),
        ({"timeout": -1}, "timeout must be"),
        ({"max_nodes": -1}, "max_nodes must be"),
        ({"outliers": -1}, "outliers must be"),
        ({"dwell": 0}, "dwell must be"),
        ({"centre": "middle"}, "unknown centre 'middle'.*chebyshev"),
        ({"centre": "ellipsoid", "x": np.ones((4, 17))}, "up to 16 x columns"),
        ({"proposal": np.ones((2, 2, 2))}, "the proposal must have shape"),
        ({"proposal": np.ones((3, 2, 5))}, "2 x columns, not 2 and 5"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(RenoError, match=message):
        solve(**{"x": ONES, "y": ONES, **arguments})


def test_the_search_for_the_fewest_modes_checks_its_limit():
    with pytest.raises(RenoError, match="max_modes must be at least 1"):
        fewest_modes(ONES, ONES, max_modes=0)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((np.ones((4, 3)), ONES), "2 x columns, not 2 and 3"),
        ((ONES, ONES, [0, 0]), "labels must have shape"),
        ((ONES, ONES, [0, 0, 0, 1]), "from -1 to 0"),
    ],
)
def test_a_refused_batch_leaves_the_stream_as_it_was(batch, message):
    solver = IncrementalSolver(1, tau_gap=2)
    solver.add(ONES, ONES)
    with pytest.raises(RenoError, match=message):
        solver.add(*batch)
    assert (len(solver), solver.solve().verdict) == (4, "yes")


@pytest.mark.parametrize(
    ("x", "y", "options", "verdict"),
    [
        ([1], [2], {}, "yes"),
        (np.arange(8).reshape(2, 4).T, np.arange(4, dtype=np.float32), {}, "yes"),
        (np.broadcast_to(1.0, (4, 2)), ONES, {}, "yes"),
        (0 * ONES, 0 * ONES, {"tau": 0}, "yes"),
        (0 * ONES, ONES, {}, "no"),
        (ONES * 1e50, ONES * 1e50, {}, "yes"),
        (ONES * 1e-50, np.arange(4) * 1e-50, {"tau": 0}, "no"),
        ([1, 2, 3], [2, 4, 6], {"eps": (0, 1e-9), "tau": 0}, "yes"),
        (ONES * [1e-300, 1], ONES * 1e30, {}, "no"),
        (0 * ONES, ONES, {"outliers": 9}, "yes"),
        (ONES, [1, 1, 2, 2], {"dwell": 1000}, "yes"),
    ],
)
def test_unusual_input_is_answered(x, y, options, verdict):
    result = solve(x, y, timeout=None, **options)
    assert verify(result.certificate, x, y).startswith(verdict)
