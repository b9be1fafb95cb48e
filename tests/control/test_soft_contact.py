import numpy as np
import pytest

from benchmarks.control.rig import Rig
from reno_ros import identify


@pytest.mark.parametrize("seed", range(100, 103))
def test_a_pad_that_stiffens_is_one_contact_of_several_modes_that_are_fit_for_control(seed):
    model = identify(Rig(seed).explore().recording())
    assert model.fit_for_control
    assert len(model.contact_states) == 2 and np.bincount(model.contacts).max() >= 3
