import pytest

from benchmarks.reliability.fuzz import FILE_TARGETS, TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_accepted_or_refused_with_a_message(target, tmp_path):
    if target == "field_messages":
        pytest.importorskip("rclpy")
    outcomes, _ = fuzz(target, range(30 if TARGETS[target] in FILE_TARGETS else 300), tmp_path)
    assert outcomes["accepted"] and not outcomes["findings"]
