import json
import subprocess
import sys
from pathlib import Path


def test_the_demo_runs_without_torch(tmp_path):
    no_torch = "import sys; sys.modules['torch'] = None"
    script = f"{no_torch}; from reno_ros.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "demo", "--json", "--seconds", "12", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    scores = json.loads(result.stdout)
    assert scores["balanced_accuracy"] > 0.9
    assert scores["resolution_disagreement"] < 1e-5
    assert "<img" in Path(scores["report"]).read_text()
    assert not any("Traceback" in log.read_text() for log in tmp_path.glob("*.log"))
