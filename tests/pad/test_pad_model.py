import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reno_ros import RenoError, Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.model_file import model_path
from reno_ros.physics.pad.problem import cell_centres, relative_errors, total_force
from reno_ros.physics.pad.shapes import random_press, sphere
from reno_ros.physics.pad.solver import PadSettings, PadSolver
from reno_ros.physics.pad.units import Pad


@pytest.fixture(scope="module")
def surrogate():
    return Surrogate.load("pad")


def test_the_certificate_holds_and_is_labelled_as_measured(reno):
    run = reno("verify", "pad", "--json")
    certificate = run.data["certificate"]
    assert run.status == 0 and not run.data["exact"]
    assert certificate["cross_grid"] <= 1e-5 and certificate["refinement"] <= 1e-3
    assert model_path("pad").stat().st_size < 2e6


def test_fresh_presses_match_the_solver(surrogate):
    presses, solver = np.array([random_press([77, i]) for i in range(9)]), PadSolver()
    truth = np.array([solver.solve(press).fields for press in presses])
    errors = relative_errors(surrogate(presses[:, None]), truth)
    limits = {"normal": 0.013, "tangential": 0.015, "pressure": 0.01, "force": 0.004}
    assert all(np.median(errors[name]) < limit for name, limit in limits.items()), errors


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_squares_symmetries_are_exact(surrogate, seed):
    press = random_press([seed])
    plain, mirrored, swapped = surrogate(np.array([press, press[::-1], press.T])[:, None])
    signs = np.reshape([-1, 1, 1, 1], (4, 1, 1))
    expected = np.array([signs * plain[:, ::-1], plain[[1, 0, 2, 3]].swapaxes(1, 2)])
    errors = relative_errors(np.array([mirrored, swapped]), expected)
    assert np.max(list(errors.values())) < 1e-3


@pytest.mark.parametrize("points", [48, 100])
def test_a_paraboloid_far_below_zero_is_answered_on_any_grid(surrogate, points):
    def force(count):
        x = cell_centres(count)
        return total_force(surrogate([[0.2 - ((x[:, None] - 0.5) ** 2 + x**2) / 1.5]]))

    assert force(points) == pytest.approx(force(64), rel=3e-3)


def test_a_miss_gives_nothing_and_a_deep_press_is_refused(surrogate):
    answers = surrogate.evaluate([[sphere(2, depth)] for depth in (-0.2, 0.36, 0.45)])
    assert answers.status == [Status.OK, Status.OK, Status.OUT_OF_RANGE]
    assert np.abs(answers.fields[0]).max() < 1e-4


def test_a_flat_plate_is_refused_as_unlike_the_training_presses(surrogate):
    plates = np.reshape([0.05, 0.2], (2, 1, 1, 1)) * np.ones((64, 64))
    assert surrogate.evaluate(plates).status == [Status.UNCERTAIN] * 2


def test_si_units_follow_the_pads_size_and_modulus(surrogate):
    def contact(pad):
        return pad.contact(surrogate(pad.inputs(pad.ball(2 * pad.thickness, pad.thickness / 5))))

    small, large = contact(Pad(1e-3, 1e4)), contact(Pad(3e-3, 2e4))
    np.testing.assert_allclose(large.displacement, 3 * small.displacement, atol=1e-8)
    assert small.displacement[0, 2].min() == pytest.approx(-2e-4, rel=0.05)
    assert large.peak_pressure == pytest.approx(2 * small.peak_pressure, rel=1e-4)
    assert large.force == pytest.approx(large.pressure.sum() * (18e-3 / 64) ** 2)
    with pytest.raises(RenoError, match="thickness"):
        Pad(thickness=0)
    with pytest.raises(RenoError, match="fields are"):
        Pad().contact(np.zeros((3, 8, 8)))


def test_the_recipe_trains_a_certified_model_that_beats_zero(tmp_path):
    pytest.importorskip("torch")
    from reno_ros.training.pad.recipe import train_pad

    presses = np.array([random_press([3, i], depths=(0.06, 0.2)) for i in range(12)])
    solver = PadSolver(PadSettings(23, 3, tolerance=1e-2))
    fields = np.array([solver.solve(press).fields for press in presses])
    train_pad(presses[:, None], fields, tmp_path / "pad.onnx", steps=30)
    assert Surrogate.load(tmp_path / "pad.onnx").certificate.held_out_median < 0.7
    with pytest.raises(RenoError, match="not those of"):
        train_pad(presses[:, None], fields[:, :3], tmp_path / "pad.onnx")


def test_a_folder_of_the_same_name_does_not_hide_a_shipped_model(reno, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "burgers").mkdir()
    assert reno("verify", "burgers").status == 0
