import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from manual import snippets
from plates import GRID, MOST_HEATING, torch, write_plate

from reno_ros import Planner, RenoError, Surrogate, Target

COLD = np.zeros((1, *GRID))
BOX = [0.1, 0.1], [0.9, 0.9]


@pytest.fixture(scope="module")
def plate(tmp_path_factory):
    return Surrogate.load(write_plate(tmp_path_factory.mktemp("model") / "plate.onnx"))


def heated(plate, path, state=COLD):
    return plate.rollout(state[None], parameters=1.0, controls=torch(np.array(path))[None])[0]


def planner(plate, cost, box=BOX, **options):
    return Planner(plate, cost, *box, **{"controls": torch, "parameters": 1.0} | options)


def miss(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_a_path_reaches_its_target_and_reports_its_own_states(plate, seed):
    target = heated(plate, np.random.default_rng(seed).uniform(*BOX, (6, 2)))[-1]
    plan = planner(plate, Target(target), steps=6).plan(COLD)
    assert plan.finished and miss(plan.states[-1], target) < 0.08
    np.testing.assert_allclose(plan.states, heated(plate, plan.variables), atol=1e-5)
    assert plan.cost == pytest.approx(np.square(plan.states[-1] - target).mean(), rel=1e-3)


def test_a_plain_function_plans_one_step_by_controls_or_by_parameters(plate):
    def coolness(fields, variables):
        return -fields[:, 0, 6, 12]

    plan = planner(plate, coolness).plan(COLD)
    assert plan.variables == pytest.approx([6.5 / 16, 12.5 / 20], abs=0.02)

    inputs = np.concatenate([COLD, torch(np.array([[0.4, 0.6]]))[0]])
    target = Target(plate(inputs[None], 1.3)[0])
    assert Planner(plate, target, 0, 2).plan(inputs).variables == pytest.approx([1.3], abs=1e-3)


def test_parameters_for_each_step_follow_a_target_at_every_step(plate):
    inputs, gains = np.concatenate([COLD, torch(np.array([[0.4, 0.6]]))[0]]), [[1.5], [0.2], [1.0]]
    target = Target(plate.rollout(inputs[None], 3, [gains])[0], every_step=True)
    plan = Planner(plate, target, 0, 2, steps=3).plan(inputs)
    np.testing.assert_allclose(plan.variables, gains, atol=0.01)


def test_each_steps_bounds_hold_and_travel_shortens_the_path(plate):
    target = heated(plate, [[0.2, 0.2], [0.8, 0.8], [0.2, 0.3], [0.8, 0.7]])[-1]
    low, high = np.tile(BOX[0], (4, 1)), np.tile(BOX[1], (4, 1))
    low[0] = high[0] = 0.5, 0.1
    free, slow = (
        planner(plate, Target(target, travel=travel), (low, high), steps=4).plan(COLD).variables
        for travel in (0, 1)
    )
    assert all(((low <= each) & (each <= high)).all() for each in (free, slow))
    assert np.square(np.diff(slow, axis=0)).sum() < 0.5 * np.square(np.diff(free, axis=0)).sum()


@given(st.integers(0, 1000), st.booleans())
def test_a_targets_gradient_matches_differences(seed, every_step):
    random = np.random.default_rng(seed)
    cost = Target(*random.random((2, 2, 5)), every_step=every_step, effort=0.3, travel=0.7)
    states, moves = random.normal(size=(2, 1, 3, 2, 5))
    values, nudges = random.normal(size=(2, 1, 3, 4))
    by_state, by_value = cost.gradient(states, values)
    change = cost(states + moves, values + nudges) - cost(states - moves, values - nudges)
    assert (by_state * moves).sum() + (by_value * nudges).sum() == pytest.approx(change[0] / 2)


@pytest.mark.parametrize("max_error", [0, 0.2])
def test_a_plan_stays_where_the_model_is_sure(plate, max_error):
    box = [0.4, 0.4, 0], [0.6, 0.6, 4]
    bold, careful = (
        planner(plate, Target(9.0), box, steps=2, max_error=max_error, caution=caution).plan(COLD)
        for caution in (0, 3)
    )
    limit = max_error or MOST_HEATING
    assert 0.8 * limit < bold.error <= limit and bold.cost < careful.cost
    with pytest.raises(RenoError, match=r"no plan.*estimated error"):
        planner(plate, Target(9.0), ([0.4, 0.4, 3.5], box[1]), steps=2).plan(COLD)


def test_a_deadline_gives_the_best_so_far_and_the_next_plan_starts_from_the_last(plate):
    path = np.random.default_rng(1).uniform(*BOX, (6, 2))
    target = Target(heated(plate, path)[-1])

    def slow(states, variables):
        time.sleep(0.02)
        return target(states, variables)

    hurried, start = planner(plate, slow, steps=6), time.monotonic()
    first = hurried.plan(COLD, timeout=0.2)
    assert not first.finished and time.monotonic() - start < 1
    assert hurried.plan(COLD, timeout=0.1).cost <= first.cost
    assert hurried.plan(COLD, guess=path, timeout=0.1).cost < 1e-9

    ahead = heated(plate, [*path, path[-1]])
    hurried.cost = Target(ahead[1:], every_step=True)
    assert hurried.plan(ahead[0]).cost < 1e-9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"box": ([1, 0], [0, 1])}, "low ≤ high"),
        ({"box": ([0, 0], [1, np.inf])}, "finite"),
        ({"box": ([0, 0], [1, 1, 1])}, "bounds must be"),
        ({"steps": 4000}, "4096 variables"),
        ({"step": 3}, "unknown setting"),
        ({"controls": None}, "act on nothing"),
        ({"controls": np.sin}, "controls must map"),
        ({"cost": Target(np.zeros(7))}, "must broadcast"),
        ({"cost": lambda states, variables: states}, "one number a candidate"),
        ({"cost": lambda states, variables: np.nan * variables[:, 0]}, "cost is not finite"),
    ],
)
def test_a_bad_problem_is_named(plate, options, cause):
    with pytest.raises(RenoError, match=cause):
        planner(plate, **{"cost": Target(0.0)} | options).plan(COLD)


def test_the_snippet_of_the_docs(plate):
    (code,) = snippets("planning.md")
    wanted = heated(plate, np.linspace([0.2, 0.3], [0.8, 0.6], 15))[-1]
    names = {"model": plate, "torch": torch, "state": COLD, "wanted": wanted}
    exec(code.replace("controls=torch", "controls=torch, parameters=1.0"), names)
    assert miss(names["plan"].states[-1], wanted) < 0.08
