from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from reno_ros import RenoError, Surrogate
from reno_ros.operators.axes import Axis, analysis_matrix, synthesis_matrix
from reno_ros.operators.frames import Frame
from reno_ros.operators.verification import verify_operator
from reno_ros.training.activations import Pointwise
from reno_ros.training.api import train
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.export import certified
from reno_ros.training.kernels import Mix, Taps
from reno_ros.training.loop import Trainer
from reno_ros.training.network import CNO
from reno_ros.training.settings import Architecture, Description, Schedule
from reno_ros.training.transforms import tensor

ERRORS = ("cross_grid", "refinement", "shift", "export")


@pytest.mark.parametrize(
    ("periodic", "grid", "options"),
    [
        ([True], [40], {}),
        ([False], [33], {"centring": "node"}),
        ([True, True], [20, 20], {"centring": "cell"}),
        ([False, True], [14, 24], {"extent": (1, 2.5)}),
        ([True, False, True], [13, 13, 14], {}),
        ([True, False], [16, 16], {"kernel": "discrete"}),
        ([True], [40], {"activation": "square"}),
    ],
)
def test_trained_product_networks_are_exact(
    smooth_fields, small, tmp_path, periodic, grid, options
):
    inputs = smooth_fields(periodic, grid, centring=options.get("centring", ""))
    wrapping = np.flatnonzero(periodic).tolist()
    sizes = {} if len(grid) == 1 else small
    path = tmp_path / "model.onnx"
    train(inputs, inputs**2, path, steps=15, batch=4, periodic_axes=wrapping, **sizes, **options)
    data, _ = verify_operator(path)
    assert data["exact"] and max(data["certificate"][name] for name in ERRORS) <= 1e-5
    assert data["geometry"]["input_modes"] == (7,) * len(grid)


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize(("activation", "fault"), [("gate", "the refinement error"), ("tanh", "")])
def test_a_cno_with_no_oversampling_fails(
    smooth_fields, small, tmp_path, periodic, activation, fault
):
    inputs, path = smooth_fields([periodic], [32]), tmp_path / "model.onnx"
    options = {"periodic": periodic, "activation": activation, "oversampling": 1, **small}
    with pytest.raises(RenoError, match=f"does not hold: {fault}.*lack oversampling"):
        train(inputs, inputs**2, path, steps=30, **options)
    assert not path.exists()


class WrappedUNet(nn.Module):
    """A plain two-level U-Net on 16 points, between exact resamplings."""

    def __init__(self, geometry):
        super().__init__()
        axis, (points,), (modes,) = geometry.axes[0], geometry.grid, geometry.input_modes
        self.enter = tensor(
            analysis_matrix(axis, points, modes) @ synthesis_matrix(axis, modes, 16)
        )
        self.leave = tensor(
            analysis_matrix(axis, 16, modes) @ synthesis_matrix(axis, modes, points)
        )
        self.repeat = torch.eye(8).repeat_interleave(2, dim=1)
        self.fine, self.coarse, self.last = Mix(3, 4), Mix(12, 4), Mix(24, 1)

    def forward(self, fields):
        def taps(values):
            return torch.cat(
                [values @ torch.eye(values.shape[-1]).roll(j, 1) for j in (-1, 0, 1)], 1
            )

        fine = torch.relu(self.fine(taps(fields @ self.enter)))
        coarse = torch.relu(self.coarse(taps(fine @ (self.repeat.T / 2))))
        return self.last(taps(torch.cat([fine, coarse @ self.repeat], 1))) @ self.leave


@pytest.mark.parametrize(
    ("periodic", "fault"), [(True, "the shift error"), (False, "2 nonlinearities")]
)
def test_a_wrapped_unet_agrees_across_grids_and_still_fails(smooth_fields, periodic, fault):
    inputs = smooth_fields([periodic], [32])
    samples = Samples.checked(inputs, inputs**2)
    signature = signature_of(samples, Description(periodic=periodic))
    torch.manual_seed(0)
    network = WrappedUNet(signature.geometry)
    list(Trainer(network, samples, signature, Schedule(steps=50)).run())
    with pytest.raises(RenoError, match=f"does not hold: {fault}") as failure:
        certified(network, signature, samples, samples)
    assert "cross-grid" not in str(failure.value)


def test_another_activation_is_certified_as_measured_and_cannot_claim_less(
    smooth_fields, small, tmp_path
):
    inputs, path = smooth_fields([True], [32]), tmp_path / "model.onnx"
    options = {"activation": "leaky_relu", "max_aliasing": 0.05, **small}
    file, _ = train(inputs, inputs**2, path, steps=20, periodic=True, **options)
    data, text = verify_operator(path)
    assert not data["exact"] and "measured, not exact" in text
    assert 1e-4 < data["certificate"]["refinement"] < 0.05
    replace(file, certificate=replace(file.certificate, refinement=0, shift=0)).write(path)
    with pytest.raises(RenoError, match="it claims aliasing"):
        verify_operator(path)


def test_the_certificate_covers_the_lift_and_the_head_layer_by_layer(
    smooth_fields, small, tmp_path
):
    inputs = smooth_fields([False], [32])

    def lift(frame):
        return Pointwise(lambda d: torch.cat([d, nn.functional.softplus(8 * d)], 1), frame, 3)

    def head(frame, channels):
        return nn.Sequential(Pointwise(lambda x: x * x, frame, 1.5), Mix(channels, 1))

    options = {"lift": lift, "head": head, "steps": 10, **small}
    file, _ = train(inputs, inputs**2, tmp_path / "model.onnx", **options)
    of_lift, *others = file.certificate.layers
    assert of_lift > 1e-5 > max(others) and len(others) == 3
    assert file.certificate.refinement > 1e-5 and not file.certificate.products_only
    with pytest.raises(RenoError, match="refinement error"):
        train(inputs, inputs**2, tmp_path / "strict.onnx", max_aliasing=1e-5, **options)


def test_export_fails_if_the_graph_differs_from_torch(smooth_fields):
    class Diverging(CNO):
        def forward(self, fields):
            return super().forward(fields) * (1.001 if isinstance(fields, torch.Tensor) else 1.0)

    samples = Samples.checked(*[smooth_fields([False], [16])] * 2)
    signature = signature_of(samples, Description())
    with pytest.raises(RenoError, match="the export error"):
        certified(Diverging(signature, Architecture()), signature, samples, samples)


def test_fields_far_from_zero_are_still_certified_and_accepted(smooth_fields, small, tmp_path):
    change, path = smooth_fields([False], [24]), tmp_path / "model.onnx"
    train(300 + change, 1e-6 * change**2, path, steps=20, **small)
    assert verify_operator(path)[0]["holds"]
    assert Surrogate.load(path).evaluate(300 + 0.5 * change).valid.all()


@pytest.mark.parametrize(("periodic", "padding"), [(True, "wrap"), (False, "edge")])
def test_the_discrete_kernel_reads_the_neighbours_on_the_bands_own_grid(periodic, padding):
    frame, samples = Frame((Axis(periodic),), (9,)), np.random.default_rng(0).standard_normal(9)
    taps = frame.synthesise(Taps(frame)(tensor(frame.analyse(samples))[None, None])[0].numpy(), [9])
    padded = np.pad(samples, 1, padding)
    np.testing.assert_allclose(taps, [padded[:-2], samples, padded[2:]], atol=1e-5)


def test_a_steep_exact_network_passes_on_rounding_and_an_aliased_one_still_fails(smooth_fields):
    class Steep(CNO):
        """Its answer is a small difference of large numbers."""

        def forward(self, fields):
            answers = super().forward(fields)
            return (answers + 1000.0) - 1000.0

    inputs = smooth_fields([True], [32])
    samples = Samples.checked(inputs, inputs**2)
    signature = signature_of(samples, Description(periodic=True))
    torch.manual_seed(0)
    held = certified(Steep(signature, Architecture()), signature, samples, samples).certificate
    assert held.aliasing > 1e-5 and held.products_only
    with pytest.raises(RenoError, match="the refinement error"):
        certified(Steep(signature, Architecture(oversampling=1)), signature, samples, samples)


def test_a_front_gets_a_tanh_whose_grid_is_refined_until_the_certificate_holds(
    smooth_fields, tmp_path
):
    inputs = smooth_fields([False, False], [12, 12], count=16)
    masks, path = inputs > 0, tmp_path / "model.onnx"
    loose = train(inputs, masks, path, steps=20, rate=0.05).file.certificate
    limit = loose.refinement / 2
    strict = train(inputs, masks, path, steps=20, rate=0.05, max_aliasing=limit).file.certificate
    assert not loose.products_only and strict.refinement <= limit
    assert verify_operator(path)[0]["holds"]
