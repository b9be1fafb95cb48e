"""Real-time scheduling for a whole process, the middleware's threads included."""

import os
from contextlib import suppress


def set_priority(process: int, priority: int) -> bool:
    """Use SCHED_FIFO, or with 0 the usual scheduler. Return whether the system allows it."""
    # A child, such as the identifier's worker, must not inherit it.
    policy = (os.SCHED_FIFO if priority else os.SCHED_OTHER) | os.SCHED_RESET_ON_FORK
    try:
        for thread in os.listdir(f"/proc/{process}/task"):
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread), policy, os.sched_param(priority))
    except OSError:
        return False
    return True
