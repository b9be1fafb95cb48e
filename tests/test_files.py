import resource
import signal

import pytest

from reno_ros import RenoError, SwitchedModel


def test_a_full_disk_leaves_the_stored_model_whole(cart_model, tmp_path):
    path = tmp_path / "model.json"
    cart_model.save(path)
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(RenoError, match="cannot write"):
            cart_model.named(1, "wall").save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert SwitchedModel.load(path).contact_names == {}
    assert list(tmp_path.iterdir()) == [path]
