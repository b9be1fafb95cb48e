"""Compiles the controller's kernels, or loads them from numba's cache, so that no command waits."""

from functools import cache
from typing import Any

from numba import float64, int64

from reno_ros.control import estimator, planning, watch
from reno_ros.control.history import History
from reno_ros.control.layout import Layout
from reno_ros.signals.alignment import Sample
from reno_ros.signals.channels import Channels

_ROW, _TABLE, _STACK = float64[::1], float64[:, ::1], float64[:, :, ::1]
SIGNATURES: dict[Any, tuple[Any, ...]] = {
    estimator.advanced: (_STACK, _STACK, _TABLE, _ROW, int64, _TABLE, float64),
    estimator.corrected: (_ROW, _TABLE, int64[::1], int64, _ROW, float64, float64),
    estimator.is_explained: (_STACK, _ROW, _TABLE, float64, _ROW, _ROW, _ROW),
    planning.rolled: (_STACK, _STACK, _TABLE, _ROW, int64, _TABLE, int64),
    planning.tail_slope: (*[_TABLE] * 4, _ROW, _ROW, _TABLE),
    planning.condensed: (_STACK, int64[:, ::1], *[_TABLE] * 3, _ROW, _TABLE, float64, _TABLE, _ROW),
    planning.running_cost: (*[_TABLE] * 3, _ROW, _TABLE),
    planning.demand: (_TABLE, _TABLE, *[_ROW] * 3),
    watch.outside: (_ROW,) * 5,
    watch.judged: (_ROW, _ROW, float64, *[_ROW] * 4, _TABLE),
    watch.oscillating: (_ROW, _ROW, float64, float64, int64, _TABLE),
}


@cache
def compile_control() -> None:
    """Do it now."""
    for kernel, signature in SIGNATURES.items():
        kernel.compile(signature)
    History(Layout(Channels(("/joint/position",)), ["joint"])).add(Sample(0.0, [1.0], []))


if __name__ == "__main__":
    compile_control()
