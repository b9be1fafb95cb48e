import numpy as np
import pytest
from systems import DT, cart

from benchmarks.logs.saving import STAMPINGS, stamped
from reno_ros import Recording, RenoError
from reno_ros.signals.cleaning import moving_steps
from reno_ros.signals.timing import Timing

RUN = cart(3000).recording


def timing_of(times, states):
    steps = moving_steps([Recording.from_arrays(times, states)])[0]
    return Timing.measure(steps), steps


@pytest.mark.parametrize("losses", ["none", "gaps", "blocks", "singles"])
@pytest.mark.parametrize("stamping", STAMPINGS)
def test_the_step_is_the_sampling_period(stamping, losses):
    if (stamping, losses) in [(s, "singles") for s in ("bursts", "ragged bursts", "coarse")]:
        return  # No stamp shows such a loss.
    for seed in range(3):
        rows, times = stamped(np.random.default_rng(seed), len(RUN), DT, stamping, losses)
        timing, steps = timing_of(times, RUN.states[rows])
        assert timing.dt == pytest.approx(DT, rel=0.03), seed
        assert not timing.gaps(steps)[np.diff(rows) == 1].mean() > 0.01


def test_where_the_values_are_only_noise_the_stamps_decide():
    random = np.random.default_rng(0)
    for stamping, losses in [("bursts", "none"), ("exact", "singles"), ("exact", "blocks")]:
        rows, times = stamped(random, 3000, DT, stamping, losses)
        assert timing_of(times, random.normal(size=len(rows)))[0].dt == pytest.approx(DT, rel=0.01)


def test_a_model_refuses_a_log_on_another_scale():
    timing = timing_of(RUN.times, RUN.states)[0]
    for factor in (1e-3, 0.1, 10, 1e3):
        with pytest.raises(RenoError, match=r"but the model's dt is 0\.005 s"):
            timing.check_scale(Recording.from_arrays(factor * RUN.times, RUN.states))
    repeated = np.repeat(RUN.states, 5, axis=0)
    timing.check_scale(Recording.from_arrays(np.arange(len(repeated)) * DT / 5, repeated))
