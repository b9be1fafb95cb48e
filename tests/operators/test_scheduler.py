import pytest

from reno_ros import Surrogate
from reno_ros.operators.answers import Status
from reno_ros.operators.scheduler import Scheduler, Ticket, last_moment
from reno_ros.physics import burgers


@pytest.fixture
def tickets():
    """Return a maker of named tickets, and the (name, status) of each as it ends."""
    surrogate, ended = Surrogate.load("burgers"), []

    def make(name, samples, is_late=lambda: False):
        job = surrogate.start(burgers.initial_conditions(0, 33, samples))
        return Ticket(job, is_late, lambda why: ended.append((name, why and why.status)))

    return make, ended


def test_a_small_job_passes_a_large_one_and_overload_sheds_the_oldest(tickets):
    (make, ended), scheduler = tickets, Scheduler(capacity=2)
    for name, samples in ("oldest", 3000), ("large", 3000), ("medium", 300):
        scheduler.submit(make(name, samples))
    while scheduler:
        scheduler.work()
    assert ended == [("oldest", Status.UNAVAILABLE), ("medium", None), ("large", None)]


def test_work_stops_at_the_deadline_and_a_late_answer_is_never_valid(tickets):
    (make, ended), scheduler = tickets, Scheduler(capacity=2)
    long = make("long", 3000, lambda: long.job.remaining < 2000)
    just_late = make("just late", 1, lambda: not just_late.job.remaining)
    scheduler.submit(just_late)
    scheduler.submit(long)
    while scheduler:
        scheduler.work()
    assert ended == [("just late", Status.EXPIRED), ("long", Status.EXPIRED)]
    assert long.job.remaining > 1000


@pytest.mark.parametrize(("allowed_ms", "spare_ms"), [(-5, 0), (5, 1), (100, 20), (10_000, 20)])
def test_time_is_left_for_the_answer_to_get_out(allowed_ms, spare_ms):
    deadline = 10**18 + allowed_ms * 10**6
    assert last_moment(10**18, deadline) == deadline - spare_ms * 10**6
