import numpy as np
import pytest

from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels


@pytest.mark.parametrize(("gap", "is_dead"), [(0.0, True), (1.0, False)])
def test_a_joint_that_came_to_rest_during_a_gap_has_not_stopped_dead(gap, is_dead):
    history = History(Layout(Channels(("/joint/position",)), ["joint"]))
    positions = 1 + np.cumsum([1e-5] * 20 + [1e-3] * 20 + [0.0] * 5)
    for row, position in enumerate(positions):
        history.add(Sample(0.004 * row + gap * (row >= 39), [position], []))
    assert ("stopped dead" in history.flaw) == is_dead
