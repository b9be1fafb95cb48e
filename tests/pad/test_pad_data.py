from dataclasses import replace

import numpy as np
import pytest

from reno_ros import RenoError
from reno_ros.array_files import read_arrays
from reno_ros.physics.pad.data import PART_SAMPLES, DataSettings, Tally, generate
from reno_ros.physics.pad.solver import PadSolver

pytest.importorskip("joblib")

SMALL = DataSettings(elements=8, layers=2, samples=2 * PART_SAMPLES + 5, deepest=0.15)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "whole.npz"
    assert generate(path, SMALL, workers=1) == Tally(SMALL.samples, 0, 0)
    return read_arrays(path)


def assert_same(path, expected):
    found = read_arrays(path)
    for name in "inputs", "failed":
        np.testing.assert_array_equal(found[name], expected[name])
    # Freshly compiled kernels round differently from cached ones, so a solve may stop a step apart.
    for outputs, wanted in zip(found["outputs"], expected["outputs"], strict=True):
        assert np.linalg.norm(outputs - wanted) <= 0.01 * np.linalg.norm(wanted) + 1e-4
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def interrupt_after(count):
    def progress(tally):
        if tally.solved >= count:
            raise KeyboardInterrupt

    return progress


def test_outputs_are_the_solvers(whole):
    solved = PadSolver(SMALL).solve(whole["inputs"][-1, 0])
    np.testing.assert_allclose(whole["outputs"][-1], solved.fields, atol=1e-6)


def test_an_interrupted_run_resumes_and_redoes_a_damaged_part(whole, tmp_path):
    path = tmp_path / "data.npz"
    with pytest.raises(KeyboardInterrupt):
        generate(path, SMALL, workers=1, progress=interrupt_after(2 * PART_SAMPLES))
    assert not path.exists()
    with pytest.raises(RenoError, match="other settings"):
        generate(path, replace(SMALL, seed=1), workers=1)
    (tmp_path / "data.npz.parts" / "0.npz").write_bytes(b"PK cut short")
    assert generate(path, SMALL, workers=1) == Tally(SMALL.samples, 0, resumed=PART_SAMPLES)
    assert_same(path, whole)


def test_two_processes_write_the_same_data(whole, tmp_path):
    generate(tmp_path / "data.npz", SMALL, workers=2)
    assert_same(tmp_path / "data.npz", whole)


def test_a_dask_cluster_writes_the_same_data(whole, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(2, 1, processes=False, **options) as cluster:
        generate(tmp_path / "data.npz", SMALL, scheduler=cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 3
    assert_same(tmp_path / "data.npz", whole)


def test_the_command_counts_failed_solves(reno, tmp_path):
    path = tmp_path / "data.npz"
    words = "pad-data", "--out", path, "--elements=8", "--layers=2", "--workers=1", "--samples=12"
    run = reno(*words, "--shallowest=-0.2", "--deepest=0.2", "--most-evaluations=2", "--json")
    arrays = read_arrays(path)
    assert run.status == 0 and "100%" in run.err
    assert 0 < run.data["failed"] == len(arrays["failed"]) == 12 - len(arrays["outputs"]) < 12
    run = reno(*words, "--shallowest=0.2", "--most-evaluations=2")
    assert run.status == 1 and "every solve failed" in run.err
    assert "beyond deepest" in reno(*words, "--shallowest=0.5").err
