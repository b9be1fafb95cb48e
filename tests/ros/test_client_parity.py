"""One set of tests, on a `Surrogate` and on a `SurrogateClient` of the node."""

import time

import numpy as np
import pytest
from plates import EXTENT, GRID, MOST_HEATING, torch, write_plate

from reno_ros import Planner, RenoError, Surrogate, Target
from reno_ros.operators.answers import Status

PATIENCE = 60.0
RANDOM = np.random.default_rng(0)
CONTROLS = torch(RANDOM.uniform(0.2, 0.8, (12, 2))).reshape(3, 4, 1, *GRID)
STATES = torch(RANDOM.uniform(0.2, 0.8, (3, 2)))
INPUTS = np.concatenate([STATES, CONTROLS[:, 0]], axis=1)
GAINS = RANDOM.uniform(0.5, 1.5, (3, 4, 1))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_plate(tmp_path_factory.mktemp("model") / "plate.onnx")


@pytest.fixture(scope="module", params=["library", "client"])
def model(request, path, tmp_path_factory):
    if request.param == "library":
        yield Surrogate.load(path)
        return
    from ros_graph import running_graph

    from reno_ros.nodes.surrogate_client import SurrogateClient

    with running_graph(tmp_path_factory.mktemp("graph")) as graph:
        graph.start("surrogate", models=[path])
        client = SurrogateClient(graph.node)
        client.describe(PATIENCE)
        yield client
        client.close()


def spoiled(array):
    """Make the first sample NaN, and the second one that the model is unsure of."""
    array = array.copy()
    array[0], array[1] = np.nan, 1.5 * MOST_HEATING
    return array


SPOILED = [Status.NOT_FINITE, Status.UNCERTAIN, Status.OK]


def test_each_sample_has_its_answer_status_and_estimate(model, path):
    answers = model.evaluate(spoiled(INPUTS), [1.0], resolution=(9, 30), centring="node")
    expected = Surrogate.load(path)(INPUTS[2:], 1.0, resolution=(9, 30), centring="node")
    assert answers.status == SPOILED and np.isnan(answers.fields[:2]).all()
    np.testing.assert_allclose(answers.fields[2:], expected, atol=1e-6)
    assert answers.error[1] > MOST_HEATING > answers.error[2] > 0
    assert model.evaluate(INPUTS[:0], 1.0).fields.shape == (0, 1, *GRID)
    assert model.signature == Surrogate.load(path).signature and model.has_gradients


def test_values_at_points_are_the_grids_and_gradients_are_their_slopes(model):
    axes = [np.linspace(0, extent, 5) for extent in EXTENT]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    coarse = INPUTS[:, :, ::2, ::2] / 4
    found = model.at_points(coarse, nodes, 1.0, centring="node")
    on_grid = model(coarse, 1.0, resolution=5, centring="node")
    np.testing.assert_allclose(found.values, on_grid.reshape(3, 1, -1), atol=1e-6)

    point, steps = np.array([0.77, 1.31]), 1e-2 * np.eye(2)
    found = model.at_points(spoiled(INPUTS), [point, *point + steps, *point - steps], 1.0)
    slopes = (found.values[2, 0, 1:3] - found.values[2, 0, 3:]) / 2e-2
    np.testing.assert_allclose(found.gradients[2, 0, 0], slopes, atol=2e-3)
    assert found.status == SPOILED and np.isnan(found.gradients[:2]).all()


def test_a_rollout_is_its_steps_and_a_refused_sample_spoils_no_other(model):
    controls = CONTROLS.copy()
    controls[:, 2] = spoiled(controls[:, 2])
    rollout, state = model.rollout(STATES, parameters=GAINS, controls=controls), STATES[2:]
    for step in range(4):
        state = model(np.concatenate([state, controls[2:, step]], axis=1), GAINS[2, step])
        np.testing.assert_allclose(rollout[2:, step], state, atol=1e-5)
    assert rollout.status == SPOILED and "at step 3" in rollout.reasons[1]
    assert np.isfinite(rollout[:, :2]).all() and np.isnan(rollout[:2, 2:]).all()
    assert rollout.error.shape == (3, 4)
    held = model.rollout(INPUTS, 2, 1.0)
    shared = model.rollout(STATES, 2, 1.0, controls=CONTROLS[:1, [0, 0]])
    np.testing.assert_allclose(held[0], shared[0], atol=1e-6)


@pytest.mark.parametrize("stride", [1, 2])
def test_gradients_match_differences(model, stride):
    given = [STATES[..., ::stride, ::stride], CONTROLS[..., ::stride, ::stride], GAINS]
    weights = RANDOM.normal(size=given[1].shape)
    found = model.rollout_vjp(given[0], weights, GAINS, controls=given[1])
    for index, gradient in enumerate([found.inputs, found.controls, found.parameters]):
        direction, totals = 0.05 * np.flip(given[index], axis=0), []
        for sign in 1, -1:
            state, controls, gains = (
                a + sign * direction if a is given[index] else a for a in given
            )
            totals.append((weights * model.rollout(state, 4, gains, controls=controls)).sum())
        assert (gradient * direction).sum() == pytest.approx(-np.diff(totals)[0] / 2, abs=1e-4)
    _, pull_back = model.linearise(given[0], 4, GAINS, controls=given[1])
    np.testing.assert_allclose(pull_back(weights).controls, found.controls, atol=1e-5)


def test_the_estimate_has_gradients_too(model):
    """This model's estimate is the heating's RMS."""
    weights = RANDOM.normal(size=(3, 4))
    found = model.rollout_vjp(STATES, 0 * CONTROLS, 1.0, controls=CONTROLS, error_cotangent=weights)
    expected = CONTROLS * (weights / found.error / np.prod(GRID))[..., None, None, None]
    np.testing.assert_allclose(found.controls, expected, atol=1e-6)
    one = model.vjp(INPUTS, 0 * STATES, 1.0, error_cotangent=weights[:, 0])
    np.testing.assert_allclose(one.inputs[:, 1], expected[:, 0, 0], atol=1e-6)


def test_gradients_are_refused_sample_by_sample(model):
    one = model.vjp(spoiled(INPUTS), STATES, 1.0)
    many = model.rollout_vjp(STATES, STATES[:, None], 1.0, controls=spoiled(CONTROLS[:, :1]))
    assert one.status == many.status == SPOILED and np.isnan(many.controls[:2]).all()
    np.testing.assert_allclose(one.inputs[2, 1], many.controls[2, 0, 0], atol=1e-6)
    np.testing.assert_allclose(one.parameters[2], many.parameters[2, 0], rtol=1e-5)
    assert model.vjp(INPUTS, spoiled(STATES), 1.0).valid.tolist() == [False, True, True]


def test_at_a_deadline_it_returns_what_it_has(model):
    def timed(timeout):
        start, cooled = time.monotonic(), np.zeros((1, 20, 1, *GRID))
        options = {"controls": cooled, "resolution": 4, "timeout": timeout}
        return model.rollout(STATES[[0] * 2000], 20, 1.0, **options), time.monotonic() - start

    for _ in range(5):  # The machine's speed may change between the two.
        rollout, _ = timed(timed(PATIENCE)[1] / 2)
        if 0 < rollout.valid.sum() < 2000:
            break
    done = rollout.valid.sum()
    assert rollout.status == [Status.OK] * done + [Status.EXPIRED] * (2000 - done)
    assert np.isfinite(rollout[:done]).all() and np.isnan(rollout[done:]).all()
    assert 0 < done < 2000
    for timeout in 0, 1e-9:
        options = {"parameters": 1.0, "timeout": timeout}
        for late in (
            model.evaluate(INPUTS, **options),
            model.at_points(INPUTS, [[1, 1]], **options),
            model.vjp(INPUTS, STATES, **options),
            model.rollout_vjp(STATES, CONTROLS, controls=CONTROLS, **options),
        ):
            assert late.status == [Status.EXPIRED] * 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m(STATES, 1.0), "inputs must be"),
        (lambda m: m(INPUTS), "parameters are: gain"),
        (lambda m: m(spoiled(INPUTS), 1.0), "sample 0 is refused"),
        (lambda m: m(INPUTS, 1.0, resolution=0), "resolution"),
        (lambda m: m(INPUTS, 1.0, centring="edge"), "centring"),
        (lambda m: m.at_points(INPUTS, [[1, 2.6]], 1.0), "outside the domain"),
        (lambda m: m.at_points(INPUTS, [1, 1, 1], 1.0), "points must be"),
        (lambda m: m.rollout(STATES, 3, 1.0, controls=CONTROLS), "3 steps"),
        (lambda m: m.vjp(INPUTS, INPUTS, 1.0), "cotangent must be shaped"),
        (lambda m: m.rollout_vjp(STATES, CONTROLS[:2], 1.0, controls=CONTROLS), "cotangent"),
    ],
)
def test_a_malformed_call_raises_with_its_cause(model, call, cause):
    with pytest.raises(RenoError, match=cause):
        call(model)


def test_a_planner_finds_a_path(model):
    target = model.rollout(STATES[:1], 4, 1.0, controls=CONTROLS[:1])[0, -1]
    planner = Planner(model, Target(target), [0, 0], [1, 1], steps=4, controls=torch, parameters=1)
    assert planner.plan(STATES[0]).cost < 0.05**2 * np.square(target).mean()
