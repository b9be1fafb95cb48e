import numpy as np
import onnxruntime
import pytest

from reno_ros import Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.operators.scoring import relative_errors
from reno_ros.training.api import train


@pytest.fixture(scope="module")
def squaring(smooth_fields, small, tmp_path_factory):
    """A model of u → u² whose band fills its grid, its path, and the 1,200 inputs of its kind."""
    inputs, path = smooth_fields([True], [15], count=1200), tmp_path_factory.mktemp("m") / "m.onnx"
    train(inputs[:600], inputs[:600] ** 2, path, steps=300, periodic=True, modes=15, **small)
    return Surrogate.load(path), path, inputs.astype(np.float32)


def test_the_bound_holds_nine_times_in_ten_and_ordinary_inputs_pass(squaring):
    surrogate, _, inputs = squaring
    fresh = inputs[600:]
    answers = Surrogate(surrogate.file, NO_LIMITS).evaluate(fresh)
    errors = relative_errors(answers.fields, fresh**2, surrogate.signature)
    assert 0.83 < np.mean(errors <= answers.error) < 0.96
    noise = 0.002 * np.ptp(inputs) * np.random.default_rng(0).standard_normal(fresh.shape)
    assert min(surrogate.evaluate(each).valid.mean() for each in (fresh, fresh + noise)) > 0.98


def test_pure_noise_is_refused_though_all_of_it_is_inside_the_band(squaring):
    surrogate, _, inputs = squaring
    answers = surrogate.evaluate(np.random.default_rng(0).normal(0, inputs.std(), (50, 1, 15)))
    assert answers.input_loss.max() < 1e-4 and not answers.valid.any()
    assert answers.status.count(Status.UNCERTAIN) > 40


def test_plain_onnxruntime_gives_the_estimate_and_no_grid_changes_it(squaring):
    surrogate, path, inputs = squaring
    (plain,) = onnxruntime.InferenceSession(path).run(["error"], {"input": inputs[:5]})
    finer = Frame((Axis(True),), (15,)).project(inputs[:5], [50])
    np.testing.assert_allclose(surrogate.evaluate(finer).error, plain, rtol=1e-3)


def test_the_file_keeps_no_sample_and_its_probes_span_as_much(squaring):
    surrogate, _, inputs = squaring
    probes = surrogate.signature.geometry.input.synthesise(surrogate.file.probes.inputs, [15])
    distances = np.linalg.norm(probes[:, None, 0] - inputs[:600, 0], axis=2)
    assert distances.min() > 0.1 * np.linalg.norm(probes, axis=2).max()
    assert np.ptp(probes, axis=2).min() > np.median(np.ptp(inputs, axis=2))


def test_an_offset_does_not_flatter_a_useless_model(reno, smooth_fields, tmp_path):
    inputs, found = smooth_fields([False], [16]), []
    for offset in (0, 101_325):
        np.savez(tmp_path / "data.npz", inputs=inputs, outputs=offset + 50 * inputs)
        words = ["--out", tmp_path / "m.onnx", "--steps=1", "--json"]
        found.append(reno("train", tmp_path / "data.npz", *words).data)
    plain, raised = (each["certificate"] for each in found)
    assert raised["held_out_median"] == pytest.approx(plain["held_out_median"], rel=0.1)
    assert raised["held_out_median"] > 0.5 and raised["linear_error"] < 0.01
    assert "does as well" in found[1]["notes"][0]


def test_a_model_that_beats_the_simple_ones_has_no_note(reno, squaring):
    data = reno("verify", squaring[1], "--json").data
    assert data["notes"] == [] and data["has_estimate"] and data["horizon"] == 0
    assert "untested: it was trained on single steps" in reno("verify", squaring[1]).out
