import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ISOLATED = ROOT / "scripts/isolated"


def test_it_recovers_from_packet_loss_and_a_partition(tmp_path):
    probe = [ISOLATED, "ip", "tuntap", "add", "dev", "probe", "mode", "tap"]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user cannot make a network namespace with a TAP device")
    command = [ISOLATED, sys.executable, ROOT / "tests/two_machines.py", tmp_path, "2"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert run.returncode == 0, run.stdout + run.stderr
