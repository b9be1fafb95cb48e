"""Streams: samples arrive and expire, and every answer is true of the window as it stands."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.solver.systems import EPS, GAMMA, TAU, switched_samples
from reno_ros.solver.checker import missed_samples, verify
from reno_ros.solver.incremental import IncrementalSolver


def solver_for(modes, **options):
    return IncrementalSolver(modes, EPS, TAU, gamma=GAMMA, **options)


@given(
    seed=st.integers(0, 10**6),
    modes=st.integers(1, 2),
    window=st.integers(4, 14),
    dwell=st.integers(1, 4),
    is_guided=st.booleans(),
    calls=st.lists(
        st.tuples(st.integers(1, 8), st.integers(0, 1), st.sampled_from([0, 3, 20, 20_000])),
        min_size=3,
        max_size=8,
    ),
)
def test_every_answer_of_a_stream_is_certified(seed, modes, window, dwell, is_guided, calls):
    x, y, matrices, _ = switched_samples(seed, 64, 2, 3, dwell=3)
    solver, end = solver_for(modes, window=window, dwell=dwell), 0
    if is_guided:
        solver.guide(matrices[:modes])
    for count, solver.outliers, nodes in calls:
        solver.add(x[end : end + count], y[end : end + count])
        end += count
        live = slice(max(end - window, 0), end)
        result = solver.solve(max_nodes=nodes)
        assert len(result.labels) == len(solver) == len(x[live])
        assert result.nodes <= nodes
        if dwell == 1:
            missed = missed_samples(x[live], y[live], result.matrices, TAU, EPS[1])
            assert np.array_equal(result.missed, np.flatnonzero(missed))
        if result.verdict == "yes":
            verify(result.certificate, x[live], y[live])
        elif result.verdict == "no":
            verify(result.certificate, x[:end], y[:end])
            assert min(result.refutation["witnesses"]["samples"]) >= live.start
            assert result.refutation["conditions"]["outliers"] >= solver.outliers
        else:
            assert nodes < 20_000


def test_samples_that_fit_cost_no_search():
    x, y, *_ = switched_samples(0, 4000, 4, 3)
    solver = solver_for(3, window=2000)
    solver.add(x[:2000], y[:2000])
    first = solver.solve()
    for start in range(2000, 4000, 100):
        solver.add(x[start : start + 100], y[start : start + 100])
        result = solver.solve()
        assert (result.verdict, result.nodes) == ("yes", 0)
        assert np.array_equal(result.matrices, first.matrices)


def test_a_new_mode_is_picked_up_in_mid_stream():
    x, y, matrices, labels = switched_samples(0, 3000, 6, 3)
    order = np.argsort(labels == 2, kind="stable")
    solver = solver_for(3, window=3000)
    for rows in np.array_split(order, 60):
        solver.add(x[rows], y[rows])
        result = solver.solve(max_nodes=2000)
        assert result.verdict == "yes"
    assert np.abs(result.matrices[result.labels] - matrices[labels[order]]).max() < 0.02


def test_a_no_stands_until_its_witnesses_expire():
    solver = solver_for(1, window=4)
    answers = []
    for value in (1, 1, 2, 2, 2, 2):
        solver.add([1.0], [value])
        result = solver.solve()
        answers.append(result.verdict)
    assert answers == ["yes", "yes", "no", "no", "no", "yes"]
    assert abs(result.matrices.item() - 2) < 0.021


def test_an_interrupted_refutation_resumes_and_is_then_remembered():
    x, y, *_ = switched_samples(0, 500, 4, 3)
    solver = solver_for(2)
    solver.add(x, y)
    results = [solver.solve(max_nodes=25) for _ in range(20)]
    assert (results[0].verdict, results[-1].verdict, results[-1].nodes) == ("unknown", "no", 0)


def test_the_callers_arrays_are_neither_kept_nor_changed():
    x, y = np.ones((3, 1)), np.ones((3, 1))
    solver = solver_for(1, window=3)
    solver.add(x, y)
    y[0] = 9
    result = solver.solve()
    result.matrices[:], result.labels[:] = 7, -1
    solver.add([1.0], [1.0])
    again = solver.solve()
    assert (again.verdict, again.nodes, again.missed.size) == ("yes", 0, 0)
    assert y.ravel().tolist() == [9, 1, 1]
