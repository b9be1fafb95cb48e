import numpy as np
import pytest
from scipy import io

from reno_ros import RenoError, Surrogate
from reno_ros.array_files import read_data
from reno_ros.operators.range_check import NO_LIMITS
from reno_ros.training.api import train
from reno_ros.training.layouts import channels_first

h5py = pytest.importorskip("h5py")
ARRAY = np.arange(24.0).reshape(2, 3, 4)


def write_matlab_73(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: array.T for name, array in arrays.items()})
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays | {"title": "text is left out"})


WRITERS = [
    ("a.npz", np.savez),
    ("a.MAT", lambda path, **arrays: io.savemat(path, arrays | {"title": "text"}, False)),
    ("a.mat", write_matlab_73),
    ("a.h5", write_hdf5),
]


@pytest.mark.parametrize(("name", "write"), WRITERS)
def test_each_format_gives_the_same_array_and_a_cut_file_is_refused(tmp_path, name, write):
    path = tmp_path / name
    write(path, u=ARRAY)
    assert list(read_data(path)) == ["u"]
    np.testing.assert_array_equal(read_data(path)["u"], ARRAY)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(RenoError, match=name):
        read_data(path)


def test_an_hdf5_file_cannot_read_another(tmp_path):
    write_hdf5(tmp_path / "other.h5", u=ARRAY)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("other.h5", "u")
    assert read_data(tmp_path / "a.h5") == {}
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.create_dataset("raw", (4,), "u1", external=[(str(tmp_path / "other.h5"), 0, 4)])
    with pytest.raises(RenoError, match="in other files"):
        read_data(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("shape", "layout", "arranged"),
    [
        ((5, 16, 12), "no-channels", (5, 1, 16, 12)),
        ((5, 16), "no-channels", (5, 1, 16)),
        ((5, 16, 12, 2), "channels-last", (5, 2, 16, 12)),
    ],
)
def test_another_layout_is_named_and_can_be_stated(shape, layout, arranged):
    with pytest.raises(RenoError, match=f"--layout {layout}"):
        channels_first(np.ones(shape), "inputs", "auto")
    assert channels_first(np.ones(shape), "inputs", layout).shape == arranged
    assert channels_first(np.ones(shape), "inputs", "channels-first").shape == shape


def test_reno_train_takes_arrays_by_their_own_names(reno, smooth_fields, tmp_path):
    inputs, path = smooth_fields([False], [16])[:, 0], tmp_path / "data.h5"
    write_hdf5(path, **{"run/a": inputs, "Outputs": inputs**2})
    words = ["train", path, "--out", tmp_path / "m.onnx", "--steps=1", "--layout=no-channels"]
    assert "run/a (48, 16)" in reno(*words).err
    assert reno(*words, "--arrays", "inputs=/run/a").status == 0


@pytest.mark.parametrize("stride", [1, 2])
def test_missing_outputs_are_left_out(smooth_fields, small, tmp_path, stride):
    """Half of the samples lack a stretch, which the others then teach."""
    inputs = smooth_fields([True], [48], count=100)
    outputs = inputs[..., ::stride].copy()
    outputs[::2, :, 4 : 20 // stride] = np.nan
    options = {"steps": 150, "periodic": True, **small}
    file, _ = train(inputs, outputs, tmp_path / "model.onnx", **options)
    errors = Surrogate(file, NO_LIMITS)(inputs) - inputs
    assert errors[::2, :, 8:20].std() < 0.1 * inputs.std()
    assert file.certificate.held_out_median < 0.1
