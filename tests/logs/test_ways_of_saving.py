import numpy as np
import pytest

from benchmarks.logs.ways import DT, cart, outcome
from reno_ros import Recording, identify
from reno_ros.switched.scoring import mean_recall, renamed

CART = cart(2500)


@pytest.mark.parametrize("seed", range(24))
def test_any_way_of_saving_gives_the_clean_model_or_a_question(seed, tmp_path):
    result, ways = outcome(CART, seed, tmp_path)
    assert result in ("same", "asked"), ways


@pytest.mark.parametrize("fault", ["delay", "glitch", "wrap"])
def test_a_late_input_a_glitch_and_a_wrap_leave_the_contacts(fault):
    states, inputs = CART.states.copy(), CART.inputs
    if fault == "delay":
        inputs = np.roll(inputs, -10)
    elif fault == "glitch":
        states[1500:1502, 0] = 65535
    else:
        states[:, 0] = np.round(4e4 * states[:, 0] + 3600) % 4096
    model = identify(Recording.from_arrays(CART.times, states, inputs), horizon=0.0)
    found = model.predict(Recording.from_arrays(CART.times, states, inputs)).contacts
    before = np.roll(CART.states[:, 0], 1)
    truth = (before > 0.03) + 2 * (before < -0.03)
    assert mean_recall(truth, renamed(truth, found)) > 0.95 and model.fit_for_control
    assert model.delay == pytest.approx(10 * DT * (fault == "delay"), abs=DT / 4)
