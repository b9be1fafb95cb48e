"""The surrogate beside its solver: each method's error and CPU time on the same presses."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.pad.linear_model import LinearModel
from reno_ros import Surrogate
from reno_ros.physics.pad.problem import relative_errors
from reno_ros.physics.pad.solver import NotConverged, PadSettings, PadSolver

# As (elements, layers, tolerance). A side of 16 k − 1 elements fills the SIMD registers.
COLD = [
    (31, 4, 3e-3),
    (47, 5, 3e-3),
    (63, 6, 3e-3),
    (63, 8, 3e-3),
    (71, 7, 2e-3),
    (71, 8, 2e-3),
    (79, 7, 2e-3),
    (79, 8, 4e-3),
    (79, 8, 2e-3),
    (95, 9, 1e-3),
]
WARM = [(79, 8, 2e-3)]
# A warm start is the same shape, this much shallower, as in the step before of a slow press.
WARM_STEP = 0.005
# The errors that a solve must match to count as equal.
MATCHED = ("normal", "tangential")
# A quick method is timed with a warm cache, as the solver's iterations are.
_QUICK_CALLS = 5

# Does any untimed preparation for a press, and returns the call to time.
Method = Callable[[np.ndarray], Callable[[], np.ndarray]]


class Row(NamedTuple):
    """Medians over the presses."""

    milliseconds: float
    errors: dict[str, float]
    failed: int


def _solving(solver: PadSolver, warm: bool, press: np.ndarray) -> Callable[[], np.ndarray]:
    start = solver.solve(press - WARM_STEP) if warm else None
    return lambda: solver.solve(press, start).fields


def _timed(method: Method, press: np.ndarray, calls: int) -> tuple[float, np.ndarray]:
    try:
        call, seconds = method(press), []
        for _ in range(calls):
            start = time.thread_time()
            fields = call()
            seconds.append(time.thread_time() - start)
    except NotConverged:
        return np.nan, np.full((4, *press.shape), np.nan)
    return float(np.median(seconds)), fields


def measure(surrogate: Surrogate, arrays: dict[str, np.ndarray]) -> dict[str, Row]:
    """Run every method on one press before the next, so that a busy machine slows them alike."""
    linear = LinearModel()
    quick: dict[str, Method] = {
        "Surrogate": lambda press: lambda: surrogate(press[None, None])[0],
        "Linear model": lambda press: partial(linear, press),
    }
    methods = dict(quick)
    for start, meshes in ("Cold", COLD), ("Warm", WARM):
        for elements, layers, tolerance in meshes:
            solver = PadSolver(PadSettings(elements, layers, tolerance=tolerance))
            name = f"{start} {elements}² × {layers}, to {tolerance:g}"
            methods[name] = partial(_solving, solver, start == "Warm")
    runs: dict[str, list[tuple[float, np.ndarray]]] = {name: [] for name in methods}
    for press in arrays["inputs"][:, 0]:
        for name, method in methods.items():
            runs[name].append(_timed(method, press, _QUICK_CALLS if name in quick else 1))
    rows = {}
    for name, results in runs.items():
        seconds, fields = map(np.array, zip(*results, strict=True))
        errors = relative_errors(fields, arrays["outputs"])
        medians = {kind: float(np.nanmedian(each)) for kind, each in errors.items()}
        rows[name] = Row(1e3 * float(np.nanmedian(seconds)), medians, int(np.isnan(seconds).sum()))
    return rows


def report(rows: dict[str, Row]) -> None:
    """Print the table, and the cheapest cold solve that is as accurate as the surrogate."""
    ours = rows["Surrogate"]
    print("| Method | ms | × | Normal % | Tangential % | Pressure % | Force % | Failed |")
    print("|---" * 8 + "|")
    for name, row in rows.items():
        times = f"{row.milliseconds:.2f} | {row.milliseconds / ours.milliseconds:.1f}"
        errors = " | ".join(f"{100 * error:.2f}" for error in row.errors.values())
        print(f"| {name} | {times} | {errors} | {row.failed} |")
    for kinds in MATCHED, MATCHED[:1]:
        equal = [
            (row.milliseconds / ours.milliseconds, name)
            for name, row in rows.items()
            if name.startswith("Cold") and all(row.errors[k] <= ours.errors[k] for k in kinds)
        ]
        verdict = "{1}, {0:.0f}× slower".format(*min(equal)) if equal else "none of these"
        print(f"The cheapest cold solve of no more {' and '.join(kinds)} error: {verdict}.")
