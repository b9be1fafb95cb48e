"""Defaults of the libraries that would harm a robot's user, and what we do about each."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from reno_ros.solver.centres.quadratic import Quadratic


def test_onnxruntime_keeps_no_telemetry(tmp_path):
    code = "from reno_ros import Surrogate; Surrogate.load('burgers')([[[0.0] * 64]])"
    unset = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=unset | home, check=True, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_during_an_osqp_solve_is_not_lost():
    rows = np.random.default_rng(0).normal(size=(400, 60))
    endless = {"eps_abs": 1e-300, "eps_prim_inf": 1e-300, "max_iter": 10**6}
    program = Quadratic(np.ones(60), np.ones(60), rows, **endless)
    # A shell starts a background job with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    ctrl_c = subprocess.Popen(["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"])
    with pytest.raises(KeyboardInterrupt), ctrl_c:
        program.solve(-np.ones(400), np.ones(400))
    signal.signal(signal.SIGINT, before)
