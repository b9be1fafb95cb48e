import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reno_ros import Recording
from reno_ros.signals.cleaning import clean, moving_steps
from reno_ros.signals.smoothing import Decimator
from reno_ros.signals.timing import Timing


@given(st.integers(1, 30), st.floats(0, 8), st.integers(0, 99))
def test_a_mean_keeps_to_its_run_and_follows_a_ramp(stride, delay, seed):
    starts = np.random.default_rng(seed).random(900) < 0.004
    slow, runs = Decimator(starts, stride), np.cumsum(starts)[:, None] * 1.0
    np.testing.assert_allclose(slow(runs, delay), runs[slow.centres], atol=1e-9)
    assert (runs[slow.centres[slow.owners]] == runs).all()
    means = Decimator(np.zeros(900, bool), stride)(np.arange(900.0)[:, None], delay)[10:-2, 0]
    np.testing.assert_allclose(
        means, stride * (10 + np.arange(len(means))) + (stride - 1) / 2 - delay
    )


@given(st.integers(1, 8), st.integers(0, 2), st.sampled_from([65535.0, -1e9]))
def test_a_glitch_of_a_few_rows_is_dropped_from_states_and_inputs(rows, column, value):
    times = np.arange(2000) / 500
    table = np.sin(times[:, None] * [3, 5, 7])
    table[900 : 900 + rows, column] = value
    steps = moving_steps([Recording.from_arrays(times, table[:, :2], table[:, 2])])[0]
    kept = clean(steps, Timing.measure(steps))[0]
    assert max(np.abs(kept.points).max(), np.abs(kept.after).max()) <= 1
    assert len(kept) >= len(steps) - rows - 1


def test_an_encoder_that_is_read_faster_than_it_ticks_keeps_its_rate():
    times = np.arange(10_000) / 5000
    ticks = np.round(200 * np.sin(5 * times)) * 1e-4
    steps = moving_steps([Recording.from_arrays(times, ticks, np.cos(times))])[0]
    assert (np.diff(ticks) == 0).mean() > 0.8 and len(steps) > 9900
    assert abs(Timing.measure(steps).dt - 2e-4) < 1e-9
