import numpy as np
import pytest

from reno_ros.nodes.freshness import Freshness

TIMES = 1000 + np.arange(0, 3, 0.01)


def ages(delays, offset=0.0):
    """`offset` is how far the sender's clock is behind."""
    freshness = Freshness()
    sent = TIMES - delays - offset
    return np.array([freshness.age(s, t, s, t, t) for s, t in zip(sent, TIMES, strict=True)])


def test_a_backlog_at_the_start_is_not_taken_for_a_clock_offset():
    delays = np.maximum(0.25 - (TIMES - TIMES[0]), 0.001)
    np.testing.assert_allclose(ages(delays), delays, atol=1e-9)


@pytest.mark.parametrize("offset", [-3600, -0.77, 0.3, 3600])
def test_a_clock_offset_cancels_and_a_later_delay_does_not(offset):
    delays = np.where(TIMES[250] < TIMES, 0.2, 0.0)
    np.testing.assert_allclose(ages(delays, offset)[110:], delays[110:], atol=1e-3)
