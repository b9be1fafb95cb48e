import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reno_ros import RenoError, Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame
from reno_ros.operators.model_file import model_path
from reno_ros.operators.scoring import relative_errors
from reno_ros.physics import burgers
from reno_ros.physics.pad.shapes import sphere


@pytest.fixture(scope="module")
def surrogate():
    return Surrogate.load("burgers")


def test_the_shipped_model_solves_burgers_and_accepts_ordinary_inputs(surrogate):
    initial = burgers.initial_conditions(11, 256, 64)
    errors = relative_errors(surrogate(initial), burgers.solve(initial), surrogate.signature)
    assert np.median(errors) <= 3e-3
    assert surrogate.evaluate(burgers.initial_conditions(12, 100, 2000)).valid.mean() > 0.99


@given(points=st.integers(33, 5000), centring=st.sampled_from(["cell", "node"]))
def test_every_grid_that_resolves_the_input_gives_the_same_answer(surrogate, points, centring):
    initial = burgers.initial_conditions(1, 256)
    there, here = (Frame((Axis(True, each),), (255,)) for each in (centring, "node"))
    answer = surrogate(there.synthesise(here.analyse(initial), [points]), centring=centring)
    expected = there.synthesise(here.analyse(surrogate(initial)), [points])
    assert np.linalg.norm(answer - expected) <= 1e-5 * np.linalg.norm(expected)


def test_plain_onnxruntime_gives_the_same_answers_for_any_batch(surrogate):
    session = onnxruntime.InferenceSession(model_path("burgers"))
    initial = burgers.initial_conditions(2, 256, 70).astype(np.float32)
    np.testing.assert_allclose(
        session.run(None, {"input": initial})[0], surrogate(initial), atol=1e-5
    )
    assert "initial_velocity" in session.get_modelmeta().custom_metadata_map["reno.signature"]
    assert surrogate(initial[:0], resolution=7).shape == (0, 1, 7)


@pytest.mark.filterwarnings("error")
def test_only_the_bad_samples_of_a_batch_are_refused(surrogate):
    good = burgers.initial_conditions(3, 64, 100)
    batch = good.copy()
    batch[1, 0, 5], batch[2, 0, 5], batch[3, 0, 5] = np.nan, -np.inf, 1e300
    batch[50] += 10
    batch[99, 0, ::2] += 0.2
    answers = surrogate.evaluate(batch)
    expected = dict.fromkeys([1, 2, 3], Status.NOT_FINITE) | {
        50: Status.OUT_OF_RANGE,
        99: Status.OUT_OF_BAND,
    }
    assert {index: why.status for index, why in answers.refusals.items()} == expected
    assert np.isnan(answers.fields[~answers.valid]).all()
    np.testing.assert_allclose(
        answers.fields[answers.valid], surrogate(good)[answers.valid], atol=1e-5
    )
    with pytest.raises(RenoError, match=r"sample 1 is refused \(and 4 more\).*not finite"):
        surrogate(batch)


def test_inputs_in_range_that_are_unlike_the_training_data_are_refused(surrogate):
    wave = np.sin(2 * np.pi * np.arange(64) / 64)
    answers = surrogate.evaluate([[1 + 0 * wave], [0.5 * wave - 0.9], [0 * wave], [0.5 * wave]])
    assert answers.status == [Status.UNCERTAIN] * 2 + [Status.OK] * 2
    assert "unlike the training data" in answers.reasons[0] and answers.error[0] > answers.error[3]


def test_a_sensors_noise_is_no_reason_to_refuse(surrogate):
    initial = burgers.initial_conditions(5, 256, 200)
    noise = 0.005 * np.ptp(initial) * np.random.default_rng(0).standard_normal(initial.shape)
    assert surrogate.evaluate(initial + noise).valid.mean() >= 0.98


def test_two_threads_give_the_same_answers(surrogate):
    initial = burgers.initial_conditions(6, 64, 901)
    initial[700] = np.nan
    alone, shared = (
        each.evaluate(initial) for each in (surrogate, Surrogate(surrogate.file, threads=2))
    )
    assert alone.refusals == shared.refusals and 700 in shared.refusals
    np.testing.assert_allclose(shared.fields, alone.fields, atol=1e-6)


def test_the_user_can_set_other_limits(surrogate):
    rough = burgers.initial_conditions(3, 64) + 0.1 * (-1) ** np.arange(64)
    answers = Surrogate.load("burgers", max_input_loss=0.5).evaluate(rough)
    assert answers.valid.all()
    assert answers.input_loss[0] == pytest.approx(
        0.1 / surrogate.signature.inputs[0].deviation, 1e-4
    )
    high = np.full((1, 1, 8), 1.5 * surrogate.signature.inputs[0].high)
    assert surrogate.evaluate(high).status == [Status.OUT_OF_RANGE]
    assert Surrogate.load("burgers", range_margin=100).evaluate(high).status == [Status.UNCERTAIN]
    assert Surrogate.load("burgers", range_margin=100, max_error=1e9).evaluate(high).valid.all()
    with pytest.raises(RenoError, match="unknown setting 'margin'"):
        Surrogate.load("burgers", margin=1)


def test_an_answer_far_beyond_the_training_outputs_is_refused(surrogate):
    (velocity,) = surrogate.signature.outputs
    calm = replace(surrogate.signature, outputs=(replace(velocity, low=-0.2, high=0.2),))
    answers = Surrogate(replace(surrogate.file, signature=calm)).evaluate(
        [[[0.1] * 8], [[0.6] * 8]]
    )
    assert answers.status == [Status.OK, Status.OUT_OF_RANGE]
    assert answers.reasons[1].startswith("the answer's velocity reaches")


def test_a_coarse_answer_has_the_right_values_and_reports_its_loss(surrogate):
    initial = burgers.initial_conditions(4, 256)
    fine, coarse = surrogate(initial), surrogate.evaluate(initial, resolution=8)
    np.testing.assert_allclose(coarse.fields, fine[..., ::32], atol=1e-5)
    lost = (
        Frame((Axis(True),), (7,)).aliasing_error(fine) / surrogate.signature.outputs[0].deviation
    )
    assert coarse.output_loss[0] == pytest.approx(lost.item(), 1e-4)


def test_samples_past_the_timeout_are_refused(surrogate):
    answers = surrogate.evaluate(burgers.initial_conditions(0, 40, 3), timeout=0)
    assert answers.status == [Status.EXPIRED] * 3 and np.isnan(answers.fields).all()


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        (np.zeros(64), {}, r"must be \(samples, 1, points\)"),
        (np.zeros((1, 2, 64)), {}, r"each sample here is \(2, 64\)"),
        (np.zeros((1, 1, 0)), {}, "inputs must be"),
        (np.zeros((1, 1, 8), complex), {}, "real numbers"),
        ([[[1, 2]], [[1]]], {}, "rectangular"),
        (np.zeros((1, 1, 8)), {"resolution": 2.5}, "whole numbers"),
        (np.zeros((1, 1, 8)), {"resolution": (8, 8)}, "2 entries"),
        (np.zeros((1, 1, 8)), {"resolution": 10**12}, "whole numbers from 1 to"),
        (np.zeros((999, 1, 8)), {"resolution": 10**6}, "pass the limit"),
        (np.broadcast_to(0.0, (10**6, 1, 10**6)), {}, "pass the limit"),
        (np.zeros((1, 1, 8)), {"centring": "edge"}, "unknown centring"),
        (np.zeros((1, 1, 8)), {"parameters": [1]}, "parameters are: none"),
    ],
)
def test_a_malformed_batch_raises_its_cause(surrogate, inputs, options, cause):
    with pytest.raises(RenoError, match=cause):
        surrogate.evaluate(inputs, **options)


def test_serving_and_gradients_import_no_torch():
    code = (
        "import sys, numpy, reno_ros; x = numpy.zeros((1, 1, 40));"
        "assert reno_ros.Surrogate.load('burgers').vjp(x, x + 1).inputs.any();"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_reno_infer_writes_answers_and_fails_on_a_refusal(reno, surrogate, tmp_path):
    given, out, initial = (
        tmp_path / "in.npy",
        tmp_path / "out.npy",
        burgers.initial_conditions(0, 50, 2),
    )
    np.save(given, initial)
    result = reno("infer", "burgers", given, "--out", out, "--resolution", 77, "--json")
    assert result.data["status"] == ["OK", "OK"]
    assert result.data["error"] == pytest.approx(surrogate.evaluate(initial).error)
    np.testing.assert_array_equal(np.load(out), surrogate(initial, resolution=77))

    initial[1] *= 100
    np.save(given, initial)
    result = reno("infer", "burgers", given, "--out", out)
    assert result.status == 1 and "sample 1 is refused" in result.err
    assert np.load(out).shape == (2, 1, 77)
    assert reno("infer", "burgers", given, "--out", out, "--partial").status == 0
    assert np.isnan(np.load(out)).all(axis=(1, 2)).tolist() == [False, True]

    np.save(given, np.array([{}]), allow_pickle=True)
    assert "not a whole .npy file" in reno("infer", "burgers", given, "--out", out).err
    assert "also an input" in reno("infer", "burgers", given, "--out", given).err


def test_the_gradient_of_the_estimate_matches_differences():
    pad, press = Surrogate.load("pad"), sphere(2, 0.2)[None, None]
    direction = 1e-3 * sphere(3, 0.5, (0.5, 0.2))
    found = pad.vjp(press, np.zeros((1, 4, 64, 64)), error_cotangent=1.0)
    lower, higher = pad.evaluate(np.concatenate([press - direction, press + direction])).error
    assert higher != lower
    assert (found.inputs * direction).sum() == pytest.approx((higher - lower) / 2, rel=0.05)
