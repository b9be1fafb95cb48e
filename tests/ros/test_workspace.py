"""Builds the package with colcon, and starts a node the way that `ros2 run` does."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ros_graph import NodeProcess

ROOT = Path(__file__).parents[2]
PARTS = "reno_ros", "launch", "config", "models", "resource", "scripts"


@pytest.mark.skipif(not shutil.which("colcon"), reason="colcon is missing")
@pytest.mark.parametrize("mode", [[], ["--symlink-install"]], ids=["copies", "symlinks"])
def test_each_install_mode_gives_the_executables_and_their_models(graph, tmp_path, mode):
    source = tmp_path / "src/reno_ros"
    for part in PARTS:
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "package.xml", "setup.py", "setup.cfg", "README.md":
        shutil.copy(ROOT / name, source)
    build = subprocess.run(["colcon", "build", *mode], cwd=tmp_path, capture_output=True, text=True)
    assert build.returncode == 0, build.stdout + build.stderr

    prefix = tmp_path / "install/reno_ros"
    assert (prefix / "share/reno_ros/launch/reno.launch.py").is_file()
    executables = {path.name for path in (prefix / "lib/reno_ros").iterdir()}
    assert executables == {
        "identifier",
        "surrogate",
        "controller",
        "serial_bridge",
        "sim_robot",
        "wiper",
    }
    script = 'cd "$1"; . install/local_setup.bash; python3 -c "$2"; exec "$3" --ros-args -p "$4"'
    where = "from reno_ros.operators.model_file import *; print(model_path('burgers'))"
    words = tmp_path, where, prefix / "lib/reno_ros/surrogate", "models:=[burgers]"
    node = NodeProcess(["bash", "-c", script, "-", *words], "/surrogate", tmp_path / "node.log")
    graph.processes.append(node)
    graph.diagnostics("/surrogate", "serving burgers")
    assert node.log.startswith(str(tmp_path))
