import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper
from plates import foreign_network

from reno_ros import Planner, RenoError, Surrogate, Target
from reno_ros.operators.axes import Axis
from reno_ros.operators.model_file import sealed
from reno_ros.physics.random_fields import fourier_series, gaussian_amplitudes

node = helper.make_node
NOISE = np.random.default_rng(0).normal(size=(8, 1, 16, 16)).astype(np.float32)


def own_answers(model, inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"in": inputs})[0]


ANSWERS = own_answers(foreign_network(), NOISE)


@pytest.fixture
def imported(reno, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, *words, **arrays):
        (tmp_path / "net.onnx").write_bytes(getattr(model, "SerializeToString", lambda: model)())
        np.savez("data.npz", **{"inputs": NOISE, "outputs": ANSWERS} | arrays)
        return reno("import", "net.onnx", "--data", "data.npz", "--out", "model.onnx", *words)

    return run


@pytest.mark.parametrize("words", [[], ["--periodic"], ["--centring=node"]])
def test_it_is_its_own_file_on_its_grid_and_gives_one_answer_on_all(imported, reno, words):
    run = imported(foreign_network(), "--json", *words, outputs=1.1 * ANSWERS)
    assert run.data["imported"] and not run.data["exact"]
    assert run.data["certificate"]["shift"] > 0.01
    assert 0.05 < run.data["certificate"]["held_out_median"] < 0.2
    assert "NOT alias-free" in reno("verify", "model.onnx").out
    model = Surrogate.load("model.onnx")
    np.testing.assert_allclose(model(NOISE), ANSWERS, atol=1e-6)

    frame, points = (
        model.signature.geometry.input,
        [a.points(16) for a in model.signature.geometry.axes],
    )
    nodes = np.stack(np.meshgrid(*points, indexing="ij"), axis=-1).reshape(-1, 2)
    np.testing.assert_allclose(
        model.at_points(NOISE, nodes).values.ravel(), ANSWERS.ravel(), atol=1e-5
    )
    finer = frame.project(NOISE, (40, 27))
    np.testing.assert_allclose(model(finer, resolution=16), ANSWERS, atol=1e-5)


@pytest.mark.parametrize("words", [[], ["--periodic"]])
def test_pooling_shows_as_aliasing_and_the_identity_does_not(imported, words):
    amplitudes = gaussian_amplitudes(np.random.default_rng(0), 8, np.ones((7, 7)))
    inputs = 3 + fourier_series(amplitudes, (32, 32))[:, None].astype(np.float32) / 14
    pooled = [
        node("MaxPool", ["y"], ["half"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Constant", [], ["two"], value_floats=[1.0, 1.0, 2.0, 2.0]),
        node("Resize", ["half", "", "two"], ["out"]),
    ]
    shifts = []
    for after in [node("Identity", ["in"], ["out"])], pooled:
        network = foreign_network(("batch", 1, "x", "y"), after=after)
        run = imported(
            network, "--json", *words, inputs=inputs, outputs=own_answers(network, inputs)
        )
        shifts.append(run.data["certificate"]["shift"])
    assert shifts[0] < 0.01 and shifts[1] > 0.1


def turned(source, target, *order):
    return [node("Transpose", [source], [target], perm=order)]


def reshaped(source, target, *shape):
    sizes = node("Constant", [], [f"{target} shape"], value_ints=shape)
    return [sizes, node("Reshape", [source, f"{target} shape"], [target])]


@pytest.mark.parametrize(
    "network",
    [
        foreign_network((5, 1, 16, 16), opset=9),
        foreign_network(
            (1, 16, 16, 1), 20, turned("in", "x", 0, 3, 1, 2), turned("y", "out", 0, 2, 3, 1)
        ),
        foreign_network(
            ("n", 16, 16), 17, reshaped("in", "x", -1, 1, 16, 16), reshaped("y", "out", -1, 16, 16)
        ),
    ],
    ids=["fixed batch", "channels last", "no channel axis"],
)
def test_other_layouts_give_the_same_model(imported, network):
    assert imported(network).status == 0
    np.testing.assert_allclose(Surrogate.load("model.onnx")(NOISE), ANSWERS, atol=1e-6)


def test_a_network_with_a_parameter_is_planned_with_though_it_has_no_gradients(imported):
    network = foreign_network(
        after=[*reshaped("gain", "gains", -1, 1, 1, 1), node("Mul", ["y", "gains"], ["out"])]
    )
    network.graph.input.insert(0, helper.make_tensor_value_info("gain", 1, ["batch", 1]))
    assert "must take one field" in imported(network).err
    gains = np.linspace(0.5, 2, 8)
    assert (
        imported(network, parameters=gains, outputs=ANSWERS * gains[:, None, None, None]).status
        == 0
    )
    model = Surrogate.load("model.onnx")
    plan = Planner(model, Target(1.2 * ANSWERS[0]), 0.5, 2).plan(NOISE[0])
    assert plan.variables == pytest.approx([1.2], abs=0.01)
    with pytest.raises(RenoError, match="no gradients"):
        model.vjp(NOISE, ANSWERS, 1.0)


def outside(name):
    tensor = numpy_helper.from_array(np.zeros(1, np.float32), name)
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value="secret.bin")
    tensor.ClearField("raw_data")
    return tensor


def test_a_file_that_could_read_another_is_refused_on_import_and_on_load(imported, tmp_path):
    (tmp_path / "secret.bin").write_bytes(bytes(4))
    constant = node("Constant", [], ["leak"], value=outside("value"))
    in_a_node = foreign_network(after=[constant, node("Add", ["y", "leak"], ["out"])])
    in_a_function = foreign_network()
    in_a_function.functions.append(helper.make_function("own", "f", [], ["leak"], [constant], []))
    in_a_branch = foreign_network()
    branch = helper.make_graph([], "branch", [], [], [outside("leak")])
    in_a_branch.graph.node.append(node("If", ["flag"], ["unused"], then_branch=branch))
    for network in in_a_node, in_a_function, in_a_branch:
        assert "other files" in imported(network).err
    assert not (tmp_path / "model.onnx").exists()

    assert imported(foreign_network()).status == 0
    model = onnx.load("model.onnx")
    model.graph.initializer.append(outside("leak"))
    (tmp_path / "model.onnx").write_bytes(sealed(model.SerializeToString()))
    with pytest.raises(RenoError, match="other files"):
        Surrogate.load("model.onnx")


def test_a_false_claim_fails_verification(imported, reno, tmp_path):
    shift = imported(foreign_network(), "--json").data["certificate"]["shift"]
    whole = (tmp_path / "model.onnx").read_bytes()
    for claim, false, cause in (
        (f'"shift": {shift}', '"shift": 0', "claims aliasing"),
        ('"imported": true', '"imported":false', "cannot be certified"),
        ('"products_only": false', '"products_only": true', "every nonlinearity"),
    ):
        altered = whole.replace(claim.encode(), false.ljust(len(claim)).encode())
        (tmp_path / "model.onnx").write_bytes(sealed(altered))
        assert cause in reno("verify", "model.onnx").err
    assert NOISE[0].tobytes() not in whole


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (b"", "not an ONNX file"),
        (foreign_network().SerializeToString()[:-30], "not a whole ONNX file"),
        (foreign_network(("batch", 3, 16, 16)), "each of the data's inputs is"),
        (foreign_network(after=[node("Op", ["y"], ["out"], domain="custom")]), "not standard"),
        (foreign_network(after=[node("RandomNormalLike", ["y"], ["out"])]), "cannot be imported"),
        (foreign_network(after=[node("GlobalMaxPool", ["y"], ["out"])]), "on the same grid"),
        (foreign_network(after=[node("Log", ["y"], ["out"])]), "finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_network_that_cannot_be_served_is_named(imported, network, cause):
    run = imported(network)
    assert run.status == 1 and cause in run.err


@given(st.booleans(), st.sampled_from(["cell", "node"]), st.sampled_from([2, 7, 12, 400]))
def test_with_the_nyquist_mode_a_band_passes_through_every_sample(periodic, centring, count):
    axis, (values, weights) = (
        Axis(periodic, centring, True),
        np.random.default_rng(0).random((2, count)),
    )
    coefficients = axis.analyse(values, modes := axis.capacity(count))
    np.testing.assert_allclose(axis.synthesise(coefficients, count), values, atol=1e-9)
    pulled = axis.synthesise_adjoint(weights, modes)
    np.testing.assert_allclose(axis.analyse_adjoint(pulled, count), weights, atol=1e-9)
