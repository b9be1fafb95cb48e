import numpy as np

from reno_ros.signals.alignment import Aligner
from reno_ros.signals.cleaning import clean, moving_steps
from reno_ros.signals.recording import Recording
from reno_ros.signals.timing import Timing


def test_an_effort_in_the_state_message_acts_until_the_next():
    aligner = Aligner(1, 1)
    samples = [aligner.push([(0, t), (1, 10.0 * t)], 1.0 + t, 1.0 + t) for t in range(3)]
    assert [sample.applied for sample in samples[1:]] == [[0.0], [10.0]]


def test_a_slow_command_holds_and_a_clock_offset_invents_no_delay():
    aligner, applied = Aligner(1, 1), []
    for tick in range(9):
        now = 100 + 0.05 * tick
        applied.append(aligner.push([(0, tick)], now + 0.77, now).applied[0])
        if tick % 4 == 0:
            aligner.push([(1, tick)], None, now + 0.001)
    assert applied[1:] == [0, 0, 0, 0, 4, 4, 4, 4]


def test_two_topics_make_one_sample():
    aligner = Aligner(2, 0)
    assert aligner.push([(1, 5.0)], 1.0, 1.0) is None
    assert aligner.push([(0, 4.0)], 1.001, 1.001).state == [4.0, 5.0]


def test_spikes_gaps_and_repeats_are_dropped_and_counted():
    times = np.r_[0:300, 320:600] * 0.01
    states = np.sin(times)
    states[100], states[200] = 143, states[199]
    steps, dropped = moving_steps([Recording.from_arrays(times, states)])
    kept, removed = clean(steps, Timing.measure(steps))
    assert dropped["repeated rows"] == 1
    assert removed == {"steps across a gap": 1, "steps at a spike": 2, "lone jumps": 0}
    assert np.abs(kept.after - kept.before).max() < 0.03


def test_commands_that_are_stamped_in_the_future_line_up_by_receipt():
    aligner, applied = Aligner(1, 1), []
    for tick in range(20):
        now = 100 + 0.002 * tick
        applied.append(aligner.push([(0, tick)], now, now).applied[0])
        aligner.push([(1, tick)], now + 0.02, now + 1e-4)
    assert applied[1:] == list(range(19))
