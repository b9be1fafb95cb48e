import numpy as np
import pytest

from reno_ros.array_files import read_arrays
from reno_ros.physics.pad.shapes import random_press
from reno_ros.physics.pad.solver import PadSettings, PadSolver

pytest.importorskip("joblib")


def test_the_command_writes_the_solvers_answers_and_counts_failed_solves(reno, tmp_path):
    path = tmp_path / "data.npz"
    words = "pad-data", "--out", path, "--elements=8", "--layers=2", "--workers=1", "--samples=12"
    assert reno(*words, "--deepest=0.15").status == 0
    arrays, press = read_arrays(path), random_press([0, 11], depths=(-0.02, 0.15))
    np.testing.assert_allclose(arrays["inputs"][-1, 0], press, rtol=1e-6)
    solved = PadSolver(PadSettings(elements=8, layers=2)).solve(arrays["inputs"][-1, 0])
    np.testing.assert_allclose(arrays["outputs"][-1], solved.fields, atol=1e-6)

    run = reno(*words, "--shallowest=-0.2", "--deepest=0.2", "--most-evaluations=2", "--json")
    arrays = read_arrays(path)
    assert run.status == 0 and "100%" in run.err
    assert 0 < run.data["failed"] == len(arrays["failed"]) == 12 - len(arrays["outputs"]) < 12
    run = reno(*words, "--shallowest=0.2", "--most-evaluations=2")
    assert run.status == 1 and "every solve failed" in run.err
    assert "beyond deepest" in reno(*words, "--shallowest=0.5").err
