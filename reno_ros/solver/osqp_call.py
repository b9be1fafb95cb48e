"""Runs an OSQP solver without losing a Ctrl-C."""

import signal
from typing import Any

import osqp


def run_osqp(solver: osqp.OSQP) -> Any:
    """Return OSQP's answer, whatever its status."""
    answer = solver.solve(raise_error=False)
    # While it iterates, OSQP takes SIGINT for itself and only reports it in the status.
    if answer.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
        signal.raise_signal(signal.SIGINT)
    return answer
