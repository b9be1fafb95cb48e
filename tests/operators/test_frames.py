import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reno_ros import RenoError
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame

AXES = [Axis(periodic, centring) for periodic in (True, False) for centring in ("cell", "node")]


@st.composite
def frames_and_grids(draw):
    axes = draw(st.lists(st.sampled_from(AXES), min_size=1, max_size=3))
    grid = [draw(st.integers(2, 14)) for _ in axes]
    frame = Frame.of_grid(axes, grid).narrowed([draw(st.integers(1, 14)) for _ in axes])
    return frame, grid, np.random.default_rng(draw(st.integers(0, 99)))


@given(frames_and_grids())
def test_the_frame_is_tight(case):
    frame, grid, rng = case
    coefficients = rng.standard_normal(frame.modes)
    samples = frame.synthesise(coefficients, grid)
    np.testing.assert_allclose(frame.analyse(samples), coefficients, atol=1e-12)
    assert frame.mean_square(samples) == pytest.approx(np.square(coefficients).sum())


@given(frames_and_grids())
def test_projection_splits_a_function_into_its_band_and_its_aliasing_error(case):
    frame, grid, rng = case
    samples = rng.standard_normal(grid)
    inside = frame.project(samples)
    np.testing.assert_allclose(frame.project(inside), inside, atol=1e-12)
    total = frame.mean_square(inside) + frame.aliasing_error(samples) ** 2
    assert total == pytest.approx(frame.mean_square(samples))


@given(frames_and_grids(), st.integers(2, 20))
def test_the_adjoints_are_transposes_on_any_grid(case, points):
    frame, _, rng = case
    grid = [points] * len(frame.axes)
    samples, coefficients = rng.standard_normal(grid), rng.standard_normal(frame.modes)
    assert np.vdot(frame.analyse(samples), coefficients) == pytest.approx(
        np.vdot(samples, frame.analyse_adjoint(coefficients, grid))
    )
    assert np.vdot(frame.synthesise(coefficients, grid), samples) == pytest.approx(
        np.vdot(coefficients, frame.synthesise_adjoint(samples))
    )


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("points", [5000, 5001])
def test_the_fft_of_a_large_grid_matches_the_modes_themselves(axis, points):
    frame, coefficients = Frame((axis,), (41,)), np.random.default_rng(0).standard_normal((2, 41))
    expected = coefficients @ axis.modes_at(axis.points(points), 41)
    np.testing.assert_allclose(frame.synthesise(coefficients, [points]), expected, atol=1e-10)
    np.testing.assert_allclose(frame.analyse(expected), coefficients, atol=1e-10)


def test_a_mixed_frame_resamples_a_known_function_and_measures_what_it_cannot_hold():
    axes = Axis(True), Axis(False, "node")

    def sampled(grid, detail=0.0):
        x, y = np.meshgrid(*map(Axis.points, axes, grid), indexing="ij")
        return np.sin(4 * np.pi * x) * np.cos(3 * np.pi * y) + detail * np.cos(14 * np.pi * x)

    frame = Frame(axes, (5, 4))
    np.testing.assert_allclose(
        frame.project(sampled((16, 9), 0.5), (7, 30)), sampled((7, 30)), atol=1e-12
    )
    assert frame.aliasing_error(sampled((16, 9), 0.5)) == pytest.approx(0.5 / np.sqrt(2))


def test_a_shift_moves_the_function():
    frame, x = Frame((Axis(True),), (7,)), Axis(True).points(20)
    moved = frame.synthesise(frame.shift(frame.analyse(np.sin(6 * np.pi * x)), [0.123]), [20])
    np.testing.assert_allclose(moved, np.sin(6 * np.pi * (x - 0.123)), atol=1e-12)


def test_impossible_frames_are_refused():
    with pytest.raises(RenoError, match="odd number"):
        Frame((Axis(True),), (8,))
    with pytest.raises(RenoError, match="centring"):
        Axis(True, "edge")
    with pytest.raises(RenoError, match="2 axes"):
        Frame((Axis(False),) * 2, (3, 3)).analyse(np.ones(5))
