"""Builds the C++ example with colcon, and runs it beside the real nodes."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_packages_with_prefixes
from ros_graph import NodeProcess
from std_srvs.srv import SetBool

from reno_ros import Surrogate

EXAMPLE = Path(__file__).parents[2] / "examples/reno_cpp_example"


@pytest.mark.skipif("rclcpp" not in get_packages_with_prefixes(), reason="rclcpp is missing")
def test_it_reads_a_touch_and_a_field_and_refuses_an_old_answer(graph, tmp_path):
    words = ["colcon", "build", "--base-paths", str(EXAMPLE)]
    build = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert build.returncode == 0, build.stdout + build.stderr
    program = tmp_path / "install/reno_cpp_example/lib/reno_cpp_example/reader"
    reader = NodeProcess([str(program)], "/reader", tmp_path / "reader.log")
    graph.processes.append(reader)
    graph.until(lambda: "there is no model" in reader.log, "the lack of a model")
    graph.start("surrogate", models=["burgers"])
    graph.start("identifier")
    graph.start("sim_robot", plant="arm")

    touch = r"contact 1: .* from (\S+) to (\S+) in 0.002 s\n.* the tip is (\S+) N"
    before, after, force = map(
        float, graph.until(lambda: re.search(touch, reader.log), "a touch").groups()
    )
    assert abs(after - before) < 0.01 and 0 < force < 100
    peak = graph.until(lambda: re.search(r"200 points peak at (\S+)", reader.log), "a field")[1]
    wave = 0.5 * np.sin(2 * np.pi * np.arange(64) / 64)[None, None]
    expected = Surrogate.load("burgers")(wave, resolution=200).max()
    assert float(peak) == pytest.approx(expected, abs=1e-3)

    graph.call(SetBool, "/sim_robot/freeze", data=True)
    graph.spin(1.0)
    said = len(reader.log)
    graph.until(lambda: "too old" in reader.log[said:], "the refusal")
    assert "contact" not in reader.log[said:]
