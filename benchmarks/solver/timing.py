"""CPU times, and the tables that they are printed in."""

import time

import numpy as np

from benchmarks.solver.systems import EPS, GAMMA, TAU
from reno_ros import solve
from reno_ros.solver.checker import verify


def timed(function, *arguments, **options):
    """Return (CPU seconds, the function's result)."""
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def tree(x, y, modes, seconds):
    """Our solver in the baselines' form. It tests a "yes" on every sample itself."""
    return solve(x, y, modes, EPS, TAU, GAMMA, seconds).verdict


def checked_tree(x, y, modes, seconds):
    """Our solver, and then the independent checker on its certificate."""
    result = solve(x, y, modes, EPS, TAU, GAMMA, seconds)
    if result.verdict != "unknown":
        verify(result.certificate, x, y)
    return result.verdict


def seconds_to(verdict, method, samples, modes, limit):
    """Return the method's time, or the limit if it did not reach the verdict within that."""
    seconds, reached = timed(method, samples.x, samples.y, modes, limit)
    if reached == "unknown" and seconds < 0.95 * limit:
        # Its limit is on the wall clock, and a busy machine gave it less CPU than it is due.
        longer = 1.2 * limit * limit / seconds
        seconds, reached = timed(method, samples.x, samples.y, modes, longer)
    if reached not in (verdict, "unknown"):
        raise RuntimeError(f"{method} answered {reached!r} where the truth is {verdict!r}")
    return min(seconds, limit) if reached == verdict else limit


def geometric_mean(values, axis=None):
    return np.exp(np.log(values).mean(axis=axis))


def print_row(*cells):
    """Print a Markdown table row, with numbers to three figures."""
    shown = (f"{float(f'{c:.3g}'):,.10g}" if isinstance(c, float) else str(c) for c in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
