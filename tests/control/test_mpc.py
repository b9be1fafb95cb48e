from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from benchmarks.control import tracking
from benchmarks.control.rig import CHANNELS, RATE, Rig
from reno_ros import RenoError
from reno_ros.control.goal import Goal
from reno_ros.control.layout import Layout
from reno_ros.control.program import Program
from reno_ros.control.reference import Reference
from reno_ros.demo import baseline
from reno_ros.demo.presses import presses
from reno_ros.physics import padded_finger
from reno_ros.physics.pad.table import force_table

DEPTH = 1.2e-3


def pressing(model=None, **changes):
    """Return a rig half a second before a press."""
    rig = Rig(1, **changes)
    rig.enable(model or tracking.identified(0))
    rig.follow(presses(rig.time + 0.4, DEPTH, 1))
    rig.run(0.4)
    return rig


@given(st.integers(0, 10_000), st.sampled_from([1e-4, 1.0, 1e4]))
def test_the_program_agrees_with_another_solver_in_any_unit(seed, unit):
    random = np.random.default_rng(seed)
    root, constraints = random.normal(size=(8, 5)), random.normal(size=(7, 5))
    hessian, gradient = root.T @ root + np.eye(5), 10 * random.normal(size=5)
    lower, upper = -random.uniform(0.2, 1, 7), np.append(random.uniform(0.2, 1, 6), np.inf)
    expected = minimize(
        lambda v: v @ hessian @ v / 2 + gradient @ v,
        np.zeros(5),
        constraints={
            "type": "ineq",
            "fun": lambda v: np.append(constraints @ v - lower, (upper - constraints @ v)[:6]),
        },
        tol=1e-10,
    ).x
    found = Program(7, 5).solve(
        hessian / unit**2, gradient / unit, constraints / unit, lower, upper
    )
    assert found / unit == pytest.approx(expected, abs=0.01)


def test_a_warm_start_saves_iterations():
    random, program = np.random.default_rng(0), Program(60, 20)
    constraints, gradient = random.normal(size=(60, 20)), 10 * random.normal(size=20)
    best = program.solve(np.eye(20), gradient, constraints, -np.ones(60), np.ones(60))
    cold, reached = program.iterations, constraints @ best
    change = program.solve(np.eye(20), gradient + best, constraints, -1 - reached, 1 - reached)
    assert program.iterations <= cold / 3 and np.abs(change).max() < 0.01


def test_the_plants_table_is_the_solvers():
    (solved,) = force_table(padded_finger.PAD, padded_finger.BALL_RADIUS, [1.23e-3])
    assert padded_finger.force(1.23e-3) == pytest.approx(solved, rel=3e-3)


def test_it_lands_and_holds_the_force_without_a_steady_error():
    trace = pressing().run(1.0)
    wanted = padded_finger.force(DEPTH)
    assert trace.forces[:20].max() == 0 and trace.forces.max() < 1.2 * wanted
    assert trace.forces[100:135].mean() == pytest.approx(wanted, rel=0.02)


def test_the_switched_model_beats_one_linear_model():
    linear, switched = Rig(1, **baseline.TUNING), Rig(1)
    linear.enable(baseline.single_linear(tracking.explored(0).recording()))
    switched.enable(tracking.identified(0))
    assert tracking.score(linear, 0, 1).error > 2 * tracking.score(switched, 0, 1).error


def test_inputs_and_their_changes_keep_to_tight_limits():
    trace = pressing(input_max=(0.1, 0.4), slew=(1.5, 1.0)).run(1.0)
    changes = np.abs(np.diff(trace.efforts, axis=0)).max(axis=0) * RATE
    assert trace.efforts[:, 0].max() == pytest.approx(0.1, abs=1e-3)
    assert (trace.efforts <= [0.1, 0.4]).all() and (changes <= np.array([1.5, 1.0]) + 1e-9).all()
    assert changes[0] > 1.49


@pytest.mark.parametrize(
    ("column", "channel", "most"), [(0, "position", 0.14), (2, "velocity", 0.1)]
)
def test_a_state_limit_overrules_the_reference(column, channel, most):
    limits = {"limited": (f"*/knuckle/{channel}",), "state_min": (-9.0,), "state_max": (most,)}
    free, limited = (pressing(**given).run(0.33).states[:, column].max() for given in ({}, limits))
    assert free > 1.1 * most and limited == pytest.approx(most, rel=0.15 if column else 0.005)


def test_a_new_model_gives_no_bump():
    """The new model believes in a load of 0.05 N·m that is not there."""
    model = tracking.identified(0)
    matrices = model.core.copy()
    matrices[..., -1] += 0.05 * matrices[..., 4]
    rig = Rig(1)
    rig.enable(model)
    rig.follow(Reference(padded_finger.JOINTS, [rig.time + 0.3], [padded_finger.pose(-0.003)]))
    before = rig.run(0.6).efforts[-40:]
    rig.supervisor.offer(replace(model, core=matrices))
    after = rig.run(1.2).efforts
    assert rig.supervisor.law.loop.model.source.core is matrices
    assert np.abs(after - before.mean(axis=0)).max() < 0.005


def test_a_reference_between_and_beyond_its_points():
    straight = Reference(["a"], [1, 3], [[0], [4]])
    positions, velocities = straight.at([0, 2, 9])
    assert positions.ravel().tolist() == [0, 2, 4] and velocities.ravel().tolist() == [0, 2, 0]
    smooth = Reference(["a"], [1, 3], [[0], [4]], [[0], [0]])
    assert np.ravel(smooth.at(1.5)) == pytest.approx([0.625, 2.25])


def test_a_goal_leads_in_leaves_other_joints_alone_and_stops():
    goal = Goal(Layout(CHANNELS, padded_finger.JOINTS), np.array([1.0, 2, 3, 4, 5, 6, 7, 8]))
    goal.follow(Reference(["tip"], [12, 14], [[4], [8]], [[0], [0]]), 10)
    expected = [[1, 3, 0, 1], [1, 4.625, 0, 2.25], [1, 8, 0, 0]]
    assert goal.at([11, 12.5, 99])[:, :4] == pytest.approx(np.array(expected))
    goal.follow(None, 13)
    assert goal.at(20).tolist() == [1, 6, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("joints", "times", "positions", "cause"),
    [
        (["a"], [1, 1], [[0], [1]], "must increase"),
        (["a"], [1, 2], [[0], [np.nan]], "finite position"),
        (["a", "b"], [1, 2], [[0, 1], [1]], "for every joint"),
        (["a", "a"], [1], [[0, 1]], "each once"),
    ],
)
def test_a_bad_reference_is_refused(joints, times, positions, cause):
    with pytest.raises(RenoError, match=cause):
        Reference(joints, times, positions)
