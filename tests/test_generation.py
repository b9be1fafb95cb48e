import sys
from functools import partial

import numpy as np
import pytest

from reno_ros import RenoError
from reno_ros.array_files import read_arrays
from reno_ros.generation import Tally, generate

pytest.importorskip("joblib")

SOLVER = """
def sample(random):
    load = random.standard_normal((1, 5))
    if load[0, 0] > 1:
        raise ArithmeticError("it diverged")
    return {"inputs": load, "outputs": load.cumsum(axis=1) * (1 if load[0, 0] > -1 else 1e99)}
"""
LOADS = np.array([np.random.default_rng([0, i]).standard_normal((1, 5)) for i in range(30)])
KEPT = np.abs(LOADS[:, 0, 0]) < 1


@pytest.fixture
def solver(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("code") / "my_solver.py"
    path.write_text(SOLVER)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield path
    sys.modules.pop("my_solver", None)


def assert_whole(path):
    found = read_arrays(path)
    np.testing.assert_allclose(found["outputs"], LOADS[KEPT].cumsum(axis=2), rtol=1e-6)
    assert found["failed"].tolist() == np.flatnonzero(~KEPT).tolist()
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def scaled(random, gain=1.0):
    load = random.standard_normal((1, 5))
    return load, gain * load


def interrupt_after(count):
    def progress(tally):
        if tally.solved >= count:
            raise KeyboardInterrupt

    return progress


def test_two_processes_solve_a_users_file_and_leave_out_failures(reno, solver, tmp_path):
    path = tmp_path / "data.npz"
    run = reno("data", f"{solver}:sample", "--out", path, "--samples=30", "--workers=2")
    assert f"{KEPT.sum()} solved, {(~KEPT).sum()} failed" in run.out and "first failure" in run.out
    assert_whole(path)
    assert "choose from: sample" in reno("data", f"{solver}:sampel", "--out", path).err
    assert "no file" in reno("data", "absent.py:sample", "--out", path).err


def test_a_dask_cluster_writes_the_same_data(reno, solver, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(threads_per_worker=2, processes=False, **options) as cluster:
        words = "--samples=30", "--scheduler", cluster.scheduler_address
        assert reno("data", f"{solver}:sample", "--out", tmp_path / "data.npz", *words).status == 0
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 3
    assert_whole(tmp_path / "data.npz")


def test_an_interrupted_run_resumes_only_as_itself_and_redoes_a_damaged_part(tmp_path):
    path = tmp_path / "data.npz"
    run = partial(generate, out=path, samples=30, workers=1)
    for count in 8, 20:
        with pytest.raises(KeyboardInterrupt):
            run(scaled, progress=interrupt_after(count))
    assert not path.exists()
    for other in partial(run, scaled, seed=1), partial(run, partial(scaled, gain=2.0)):
        with pytest.raises(RenoError, match="other settings"):
            other()
    (tmp_path / "data.npz.parts" / "0.npz").write_bytes(b"PK cut short")
    assert run(scaled) == Tally(30, 0, resumed=12)
    np.testing.assert_allclose(read_arrays(path)["inputs"], LOADS, rtol=1e-6)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (lambda random: random.absent, "every solve failed.*AttributeError"),
        (lambda random: 3, "must return"),
        (lambda random: (1j, 2), "real numbers"),
        (lambda random: (np.ones(random.integers(1, 9)), 0), "others are"),
        (lambda random: (np.ones(10**6), 0), "8 GB"),
    ],
)
def test_a_faulty_function_is_named_at_once(sample, cause, tmp_path):
    with pytest.raises(RenoError, match=cause):
        generate(sample, tmp_path / "data.npz", samples=10_000, workers=1)
    assert not (tmp_path / "data.npz").exists()
