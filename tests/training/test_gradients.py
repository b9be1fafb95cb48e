import numpy as np
import pytest
import torch
from torch import nn

from reno_ros import Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.range_check import RangeLimits
from reno_ros.training.activations import Pointwise
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.export import certified
from reno_ros.training.network import CNO
from reno_ros.training.settings import TrainSettings


def every_function(values):
    parts = [torch.tanh(values), torch.sigmoid(-values), nn.functional.silu(values)]
    parts += [torch.relu(values), nn.functional.leaky_relu(values, 0.2)]
    return torch.cat([*parts, (1 - values) / (nn.functional.softplus(values) + 1)], 1)


@pytest.mark.parametrize(
    ("periodic", "lift"),
    [
        ([False], lambda frame: Pointwise(every_function, frame, 6)),
        ([True, False], None),
        ([False, True, False], None),
    ],
)
def test_vjp_matches_autograd_and_finite_differences(smooth_fields, small, periodic, lift):
    rng, axes = np.random.default_rng(0), len(periodic)
    inputs = smooth_fields(periodic, [10] * axes, count=8, channels=2)
    samples = Samples.checked(inputs, inputs[:, :1], rng.standard_normal((8, 2)))
    settings = TrainSettings(periodic_axes=np.flatnonzero(periodic).tolist(), **small)
    signature = signature_of(samples, settings)
    torch.manual_seed(0)
    network = CNO(signature, settings, lift)
    surrogate = Surrogate(
        certified(network, signature, samples, samples), RangeLimits(max_error=1e9)
    )

    cotangent = rng.standard_normal(samples.outputs.shape)
    given = [
        torch.tensor(each, requires_grad=True) for each in (samples.inputs, samples.parameters)
    ]
    expected = torch.autograd.grad(network(*given), given, torch.tensor(cotangent).float())
    found = surrogate.vjp(inputs, cotangent, samples.parameters)
    for ours, theirs in zip(found, expected, strict=True):
        assert np.linalg.norm(ours - theirs.numpy()) < 1e-4 * theirs.norm()

    # On other grids, the gradient also passes through the resampling.
    other = 0.5 * smooth_fields(periodic, [15] * axes, count=2, channels=2)
    cotangent = rng.standard_normal((2, 1, *[5] * axes))
    gradient = surrogate.vjp(other, cotangent, [0, 0]).inputs
    step = 0.01 * gradient / np.abs(gradient).max()
    ahead, behind = (surrogate(other + sign * step, [0, 0], resolution=5) for sign in (1, -1))
    assert np.vdot(ahead - behind, cotangent) / 2 == pytest.approx(
        np.vdot(gradient, step), rel=0.01
    )
    other[0] *= 100
    mixed = surrogate.vjp(other, cotangent, [0, 0])
    assert mixed.status == [Status.OUT_OF_RANGE, Status.OK] and np.isnan(mixed.inputs[0]).all()
    np.testing.assert_allclose(mixed.inputs[1], gradient[1], rtol=1e-5)
