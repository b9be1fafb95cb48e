import json
import os
import re
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from reno_ros import RenoError, Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.axes import Axis
from reno_ros.operators.frames import Frame
from reno_ros.training.api import train


def flags(settings):
    return [f"--{name.replace('_', '-')}={','.join(map(str, v))}" for name, v in settings.items()]


def test_a_model_learns_channels_and_a_parameter_and_steps_in_time(smooth_fields, small, tmp_path):
    """One step of u ← u / 2 + rate · source, where the source stays as it is."""
    inputs, path = smooth_fields([True], [24], count=200, channels=2), tmp_path / "model.onnx"
    rates = np.random.default_rng(1).uniform(0.1, 0.4, 200)
    outputs = inputs[:, :1] / 2 + rates[:, None, None] * inputs[:, 1:]
    names = {"input_names": ("u:K", "source:W"), "parameter_names": ("rate",)}
    file, _ = train(inputs, outputs, path, rates, steps=500, periodic=True, **names, **small)
    assert file.certificate.held_out_median < 0.03 and file.certificate.held_out_samples == 20
    surrogate = Surrogate.load(path)
    assert [(c.name, c.unit) for c in surrogate.signature.inputs] == [("u", "K"), ("source", "W")]

    states = surrogate.rollout(inputs[:4], 3, rates[:4], resolution=12)
    expected = inputs[:4, :1] / 8 + 1.75 * rates[:4, None, None] * inputs[:4, 1:]
    assert np.linalg.norm(states[:, 2] - expected[..., ::2]) < 0.1 * np.linalg.norm(
        expected[..., ::2]
    )
    statuses = surrogate.evaluate(inputs[:3], [0.2, 5, np.nan]).status
    assert statuses == [Status.OK, Status.OUT_OF_RANGE, Status.NOT_FINITE]
    with pytest.raises(RenoError, match="parameters are: rate"):
        surrogate(inputs)


def test_an_interrupted_run_resumes_to_the_same_model(smooth_fields, small, tmp_path):
    inputs = smooth_fields([False], [16])

    def run(name, seed=0, **options):
        return train(inputs, inputs**2, tmp_path / name, steps=14, seed=seed, **small, **options)

    def interrupt(progress):
        if progress.steps == 5:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        run("resumed.onnx", progress=interrupt)
    with pytest.raises(RenoError, match="other data or settings"):
        run("resumed.onnx", seed=1)
    seen = []
    resumed = run("resumed.onnx", progress=seen.append).file
    assert [progress.steps for progress in seen] == list(range(7, 15))
    assert resumed.graph == run("whole.onnx").file.graph != run("other.onnx", seed=1).file.graph
    assert not list(tmp_path.glob("*.checkpoint"))


def test_training_stops_when_the_time_is_spent(smooth_fields, small, tmp_path):
    inputs, clock = smooth_fields([False], [16]), iter(range(100)).__next__
    file, _ = train(inputs, inputs, tmp_path / "model.onnx", seconds=7, clock=clock, **small)
    assert (file.certificate.steps, file.certificate.seconds) == (7, 7)


# Runs `reno`, and leaves each process's final weights in a file.
RECORDING_RENO = """
import os, numpy, torch
from reno_ros.cli.main import main
from reno_ros.training import api

networks, make = [], api.CNO
api.CNO = lambda *arguments: networks.append(make(*arguments)) or networks[0]
try:
    raise SystemExit(main())
finally:
    weights = torch.nn.utils.parameters_to_vector(networks[0].parameters())
    numpy.save("weights" + os.environ["RANK"], weights.detach())
"""


def test_two_processes_share_a_batch_and_keep_the_same_weights(smooth_fields, small, tmp_path):
    inputs = smooth_fields([False], [16])
    np.savez(tmp_path / "data.npz", inputs=inputs, outputs=inputs**2)
    (tmp_path / "recording.py").write_text(RECORDING_RENO)
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={20000 + os.getpid() % 10000}"]
    command += ["recording.py", "train", "data.npz", "--out=two.onnx", "--json"]
    command += ["--steps=10", "--batch=8", "--device=cpu", *flags(small)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=environment, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["certificate"]["steps"] == 10
    np.testing.assert_array_equal(*(np.load(tmp_path / f"weights{rank}.npy") for rank in (0, 1)))

    alone = []
    train(
        inputs, inputs**2, tmp_path / "one.onnx", steps=1, batch=16, progress=alone.append, **small
    )
    first_error = float(re.search(r"step 1, .* error (.*)%", done.stderr)[1])
    assert first_error == pytest.approx(100 * alone[0].loss, abs=0.01)


def test_reno_train_takes_a_large_grid_and_writes_a_report(reno, smooth_fields, small, tmp_path):
    inputs = smooth_fields([False, False], [150, 20], count=12)
    outputs = Frame((Axis(False),) * 2, (7, 7)).project(inputs, (30, 10)).astype(np.float16)
    np.savez_compressed(tmp_path / "data.npz", inputs=inputs, outputs=outputs)
    words = ["--out", tmp_path / "m.onnx", "--report", tmp_path / "r.html", "--steps", 3, "--json"]
    result = reno("train", tmp_path / "data.npz", *words, "--output-names", "<b>:m", *flags(small))
    assert result.data["geometry"]["grid"] == [128, 20]
    page = (tmp_path / "r.html").read_text()
    assert page.count("<img") == 4 and "&lt;b&gt;" in page and "<b>" not in page


def test_a_huge_grid_and_a_huge_batch_need_little_more_memory_than_their_answers(
    smooth_fields, small, tmp_path
):
    inputs, path = smooth_fields([False, True], [64, 64], count=8), tmp_path / "model.onnx"
    train(inputs, inputs, path, steps=1, periodic_axes=[1], **small)
    surrogate, huge = Surrogate.load(path), smooth_fields([False, True], [1024, 1024], count=1)
    for batch in huge.astype(np.float32), np.repeat(inputs.astype(np.float32), 512, axis=0):
        tracemalloc.start()
        answers = surrogate(0.5 * batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2 * answers.nbytes + 32e6


@pytest.mark.parametrize(
    ("arrays", "words", "cause"),
    [
        ({"inputs": np.ones((9, 8))}, [], "must be (samples, channels, *grid)"),
        ({"outputs": np.ones((8, 1, 8))}, [], "do not pair up"),
        ({"outputs": np.full((9, 1, 8), np.nan)}, [], "outputs[0] is not finite"),
        ({"inputs": np.full((9, 1, 8), "a")}, [], "real numbers"),
        ({"inputs": np.array([{}])}, [], "not a whole .npz file"),
        ({"parameters": np.ones(3)}, [], "a row for each"),
        ({}, ["--input-names", "a,b"], "input_names has 2 entries"),
        ({}, ["--periodic-axes", "1"], "the data have 1 axes"),
        ({}, ["--modes", "999"], "at most 256"),
        ({}, ["--stage-modes", "8"], "one entry a stage"),
    ],
)
def test_bad_training_data_gets_its_cause(reno, tmp_path, arrays, words, cause):
    good = {"inputs": np.ones((9, 1, 8)), "outputs": np.ones((9, 1, 8))}
    np.savez(tmp_path / "data.npz", **good | arrays)
    result = reno("train", tmp_path / "data.npz", "--out", tmp_path / "model.onnx", *words)
    assert result.status == 1 and cause in result.err
