import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import reno_ros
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


def test_a_rewritten_file_keeps_its_mode(cart_model, tmp_path):
    path = tmp_path / "model.json"
    path.touch(0o600)
    cart_model.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and SwitchedModel.load(path)


def test_a_pipe_is_written_through(cart_model, tmp_path):
    os.mkfifo(pipe := tmp_path / "model.json")
    with ThreadPoolExecutor() as pool:
        text = pool.submit(pipe.read_text)
        cart_model.save(pipe)
    assert pipe.is_fifo() and SwitchedModel.from_json(text.result()).dt == cart_model.dt


# Nothing in its mount namespace can be written but the temporary folder.
READ_ONLY = """
mount -o bind,ro "$HOME" "$HOME" && mount -o bind,ro "$1" "$1" && exec "$2" -c '
from reno_ros.signals.delay_line import DelayLine
import numpy
print(DelayLine(1, 1)(numpy.array([[7.0], [8.0]]), numpy.array([True, False])).sum())'
"""


@pytest.mark.parametrize("is_squatted", [False, True])
def test_kernels_compile_with_a_read_only_install_and_home(tmp_path, is_squatted):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("there are no mount namespaces")
    home, usual = tmp_path / "home", tmp_path / "reno_ros-0"
    home.mkdir()
    if is_squatted:
        usual.mkdir()
        usual.chmod(0o777)
    own = {"HOME": str(home), "TMPDIR": str(tmp_path), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    words = "unshare", "-rm", "sh", "-c", READ_ONLY, "-", reno_ros.__path__[0], sys.executable
    run = subprocess.run(words, env=os.environ | own, capture_output=True, text=True)
    assert run.stdout == "14.0\n", run.stderr
    (cached,) = tmp_path.rglob("*.nbi")
    assert (usual in cached.parents) != is_squatted
