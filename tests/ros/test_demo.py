import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("link", [[], ["--serial"]])
def test_the_demo_runs_without_torch(tmp_path, link):
    run = "import sys; from reno_ros.cli.main import main; status = main()"
    script = f"{run}; sys.exit('it imported torch' if 'torch' in sys.modules else status)"
    words = ["demo", "--json", "--seconds", "2", "--out", tmp_path, *link]
    result = subprocess.run(
        [sys.executable, "-c", script, *words], capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    scores = json.loads(result.stdout)
    assert scores["balanced_accuracy"] > 0.9 and scores["contact_states"] == 2
    assert scores["resolution_disagreement"] < 1e-5 and scores["surrogate_error"] < 0.02
    assert scores["tracking_error"]["switched"] < scores["tracking_error"]["single_linear"]
    assert scores["fallbacks"] == {"switched": [], "single_linear": []}
    assert "<img" in Path(scores["report"]).read_text()
    assert (tmp_path / "serial_bridge.log").exists() == bool(link)
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))


def test_the_arm_finds_and_wipes_a_table(tmp_path):
    words = ["demo", "--robot", "arm", "--json", "--out", tmp_path]
    result = subprocess.run(
        [sys.executable, "-m", "reno_ros", *words], capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stderr
    scores = json.loads(result.stdout)
    assert scores["force_error"]["switched"] < 1 and 0 < scores["force_error"]["impedance"] < 3
    assert scores["path_error_mm"]["switched"] < 2 and scores["overshoot"]["switched"] < 0.2
    assert scores["normal_error_degrees"] < 0.2 and "<img" in Path(scores["report"]).read_text()
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))
