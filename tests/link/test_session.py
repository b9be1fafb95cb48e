from collections import Counter

import numpy as np
import pytest

from reno_ros import RenoError
from reno_ros.link.clock import DeviceClock
from reno_ros.link.frames import NO_COMMAND, FrameParser, Kind, SerialFrame, encode
from reno_ros.link.session import BinarySession, CsvSession, Terms

EPOCH = 1.8e9


def state(sequence, time, span=NO_COMMAND, values=(1.0,)):
    return encode(SerialFrame(Kind.STATE, sequence, time, span, values))


def stamps_of(counts, arrivals):
    clock = DeviceClock()
    return np.array(
        [clock.stamp(int(c) % 2**32, a) for c, a in zip(counts, arrivals, strict=True)]
    ), clock


@pytest.mark.parametrize("drift", [-5e-3, 0, 40e-6, 5e-3])
def test_the_clock_follows_drift_and_wrap_around_through_jitter_and_a_backlog(drift):
    sampled = np.arange(12_000) * 0.005
    arrivals = sampled + 0.001 + np.random.default_rng(0).exponential(0.002, len(sampled))
    arrivals[8000] += 0.8
    arrivals = EPOCH + np.maximum.accumulate(arrivals)
    stamps, clock = stamps_of(2**32 - 20e6 + sampled * 1e6 / (1 + drift), arrivals)
    assert np.abs(stamps - EPOCH - sampled - 0.001)[1000:].max() < 5e-4
    assert (stamps <= arrivals).all() and (np.diff(stamps) > 0).all()
    assert clock.drift == pytest.approx(drift, abs=1e-5) and clock.restarts == 0


@pytest.mark.parametrize(("device_jump", "host_jump"), [(-9, 0), (0, 30), (0, -30), (600, 0)])
def test_the_clock_recovers_when_either_side_jumps(device_jump, host_jump):
    sampled = np.arange(4000) * 0.005
    is_after = sampled >= 10
    arrivals = EPOCH + sampled + host_jump * is_after
    stamps, _ = stamps_of(1e6 * (sampled + device_jump * is_after), arrivals)
    assert np.abs(stamps - arrivals)[2500:].max() < 1e-4


def test_what_became_of_the_frames_is_counted():
    counts = Counter()
    session = BinarySession(Terms(1, 0.1), counts)
    stream = [state(65534, 0), state(65535, 5000, 5000), state(65535, 5000, 5000)]
    stream += [state(0, 10_000, 5000)[:-4], state(2, 20_000, 5000), state(3, 25_000, 10_000)]
    assert len(session.receive(b"".join(stream) + state(4, 30_000), EPOCH)) == 5
    assert counts == {
        "states": 5,
        "repeated frames": 1,
        "damaged frames": 1,
        "lost frames": 2,
        "commands on time": 1,
        "commands late": 1,
        "watchdog trips": 1,
    }


def test_a_frame_of_another_width_is_named():
    session = BinarySession(Terms(3, 0.1), Counter())
    assert session.receive(state(0, 0), EPOCH) == []
    assert session.fault == "the device sends 1 values, not 3"


def test_a_command_names_the_state_that_it_answers_and_an_old_one_is_refused():
    session = BinarySession(Terms(1, 0.1), Counter())
    with pytest.raises(RenoError, match="answers no state"):
        session.command(EPOCH, [1.0], EPOCH)
    stamps = [session.receive(state(n, 5000 * n), EPOCH + 0.005 * n)[0].stamp for n in range(3)]
    (sent,) = FrameParser().feed(session.command(stamps[1], [2.0], EPOCH + 0.011))
    assert (sent.kind, sent.time, sent.span, sent.values) == (Kind.COMMAND, 5000, 100_000, (2.0,))
    with pytest.raises(RenoError, match="newer"):
        session.command(stamps[0], [1.0], EPOCH + 0.012)
    with pytest.raises(RenoError, match="answers no state"):
        session.command(EPOCH + 1, [1.0], EPOCH + 1)


def test_no_command_from_before_a_reboot_is_sent():
    session = BinarySession(Terms(1, 0.1), Counter())
    (before,) = session.receive(state(900, 4_500_000), EPOCH)
    assert session.receive(state(0, 100), EPOCH + 0.01)
    with pytest.raises(RenoError, match="answers no state"):
        session.command(before.stamp, [1.0], EPOCH + 0.02)


def test_csv_lines_are_stamped_by_the_devices_time():
    session = CsvSession(Terms(2, 0.1), Counter(), "millis")
    (first,) = session.receive(b"\n4294967290,1,2\n", EPOCH)
    (second,) = session.receive(b"4,3,4\n", EPOCH + 0.05)
    assert second.stamp - first.stamp == pytest.approx(0.01, abs=2e-4)
    assert second.values == (3.0, 4.0)
    assert session.command(second.stamp, [0.5, -1e-5], EPOCH + 0.06) == b"0.500000,-0.000010\n"


def test_the_devices_own_time_can_be_kept():
    session = BinarySession(Terms(1, 0.1, keeps_device_time=True), Counter())
    stamps = [
        session.receive(state(n, 2**32 - 5000 + 5000 * n), EPOCH + n)[0].stamp for n in range(3)
    ]
    assert stamps == pytest.approx(2**32 / 1e6 + np.array([-0.005, 0, 0.005]), abs=1e-9)
    assert FrameParser().feed(session.command(None, [1.0], EPOCH + 2.05))[0].time == 5000


def test_a_slow_start_of_the_link_leaves_no_lasting_error():
    sampled = np.arange(3000) * 0.005
    arrivals = EPOCH + sampled + np.maximum(0.02 - 0.005 * sampled, 0)
    stamps, _ = stamps_of(1e6 * sampled, arrivals)
    assert np.abs(stamps - arrivals)[2000:].max() < 1e-3
