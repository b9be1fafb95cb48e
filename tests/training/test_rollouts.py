import numpy as np
import pytest

from reno_ros import RenoError, Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.scoring import relative_errors
from reno_ros.operators.verification import verify_operator
from reno_ros.training.api import train_rollouts
from reno_ros.training.dataset import Samples

RUNS, STEPS = 80, 5


@pytest.fixture(scope="module")
def runs(smooth_fields):
    """u ← 0.8 u + gain · control, with a new control and gain at each step."""
    fields = smooth_fields([True], [24], count=RUNS * (STEPS + 1)).reshape(RUNS, -1, 1, 24)
    gains, states = np.random.default_rng(1).uniform(0.2, 0.6, (RUNS, STEPS, 1)), fields.copy()
    for step in range(STEPS):
        states[:, step + 1] = 0.8 * states[:, step] + gains[:, step, None] * fields[:, step + 1]
    return states, fields[:, 1:], gains


@pytest.fixture(scope="module")
def path(runs, small, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "stepped.onnx"
    train_rollouts(runs[0], out, *runs[1:], steps=400, unroll=2, periodic=True, **small)
    return out


def test_a_rollout_follows_its_controls_on_any_grid(runs, path):
    (states, controls, gains), surrogate = runs, Surrogate.load(path, threads=2)
    rollout = surrogate.rollout(states[:, 0], parameters=gains, controls=controls)
    assert rollout.valid.all() and rollout.error.shape == (RUNS, STEPS)
    assert np.median(relative_errors(rollout[:, -1], states[:, -1], surrogate.signature)) < 0.05
    coarse = surrogate.rollout(states[:, 0, :, ::2], None, gains, controls=controls[..., ::2])
    np.testing.assert_allclose(coarse, rollout[..., ::2], atol=1e-4)
    assert type(rollout + 1) is type(rollout[0]) is np.ndarray


def test_the_certificate_states_the_error_by_step_and_the_horizon(runs, path):
    data, text = verify_operator(path)
    certificate = data["certificate"]
    assert data["horizon"] == len(certificate["rollout_worst"]) == STEPS
    assert certificate["rollout_runs"] * STEPS == certificate["held_out_samples"] == 40
    assert "tested over 5 steps; 8 of 8 held-out runs lasted" in text
    first = np.concatenate([runs[0][:1, 0], runs[1][:1, 0]], axis=1)
    assert Surrogate.load(path).rollout(first, 2, [0.3]).tested_steps == STEPS


def test_each_sample_of_a_rollout_has_its_own_status(runs, path):
    surrogate, controls = Surrogate.load(path), runs[1][:3].copy()
    good = surrogate.rollout(runs[0][:1, 0], parameters=[0.3], controls=controls)
    controls[0, 2] *= 100
    controls[2, 0, 0, 0] = np.nan
    mixed = surrogate.rollout(runs[0][:1, 0], parameters=[0.3], controls=controls)
    assert mixed.status == [Status.OUT_OF_RANGE, Status.OK, Status.NOT_FINITE]
    assert mixed.reasons[0].startswith("at step 3, ")
    assert np.isnan(mixed[0]).all(axis=(1, 2)).tolist() == [False] * 2 + [True] * 3
    np.testing.assert_array_equal(mixed[1], good[1])
    late = surrogate.rollout(runs[0][:1, 0], parameters=[0.3], controls=controls, timeout=0)
    assert late.status == [Status.EXPIRED] * 3 and np.isnan(late).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"controls": None, "steps": 2}, "or of 1 channels with `controls`"),
        ({"controls": np.zeros((2, 3, 24))}, r"controls must be \(samples, steps, 1, 24\)"),
        ({"controls": np.zeros((3, 3, 1, 24))}, "for 2 samples of 3 steps"),
        ({"steps": 4}, "for 2 samples of 4 steps"),
        ({"steps": 0}, "steps must be"),
        ({"parameters": np.zeros((2, 3, 2))}, "parameters are: parameter0"),
    ],
)
def test_a_malformed_rollout_raises_its_cause(path, options, cause):
    good = {"controls": np.zeros((2, 3, 1, 24)), "parameters": [0.3]}
    with pytest.raises(RenoError, match=cause):
        Surrogate.load(path).rollout(np.zeros((2, 1, 24)), **good | options)


def test_whole_runs_are_held_out():
    numbered = np.arange(10.0)[:, None, None, None] + np.zeros((10, 4, 1, 8))
    kept, held_out = (set(part.inputs.ravel()) for part in Samples.of_runs(numbered).split(0.2, 0))
    assert (len(kept), len(held_out)) == (8, 2)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"trajectories": np.ones((2, 4, 1, 8))}, "cut a long run into several"),
        ({"controls": np.ones((6, 4, 1, 8))}, "controls must be (6, 3, channels, 8)"),
        ({"parameters": np.ones((6, 4, 1))}, "parameters must be (6, 3, scalars)"),
        ({"trajectories": np.full((6, 4, 1, 8), np.nan)}, "trajectories[0] is not finite"),
        ({"trajectories": np.ones((6, 4, 16, 16))}, "--layout no-channels"),
    ],
)
def test_bad_runs_get_their_cause(reno, tmp_path, arrays, cause):
    np.savez(tmp_path / "runs.npz", **{"trajectories": np.ones((6, 4, 1, 8))} | arrays)
    result = reno("train", tmp_path / "runs.npz", "--out", tmp_path / "model.onnx")
    assert result.status == 1 and cause in result.err
