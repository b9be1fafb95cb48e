"""Runs a switched model forward, with its guard choosing each step's mode."""

from typing import Any

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.signals.memory import NO_MEMORY, Memory

UNKNOWN_MODE = -1
# An unstable rollout stops growing here, so that its error is still a number.
_LARGEST_STATE = 1e100


def roll(
    dynamics: Floats,
    guard: Floats,
    origins: Floats,
    last_modes: Ints,
    inputs: Floats,
    lengths: Floats,
    spans: Ints,
    kept: int = 1,
    memory: Memory = NO_MEMORY,
) -> tuple[Floats, Ints]:
    """Run each origin through the rows `spans[i, 0]:spans[i, 1]` of `inputs` and `lengths`.

    `dynamics` maps [x, u, means, 1] to the change of x over one `dt`, and a step lasts `lengths` of
    those. An origin is [x, means]. Returns the last `kept` of those, and the modes that led there.
    """
    # The added row is the one that UNKNOWN_MODE indexes.
    guards = np.concatenate([guard, guard.mean(axis=0, keepdims=True)])
    arrays: tuple[np.ndarray, ...] = (dynamics, guards, origins, last_modes, inputs, lengths, spans)
    arrays += (memory.columns, memory.paces)
    # One layout, so that numba compiles once.
    arguments: list[Any] = [*(np.require(array, requirements=["C", "W"]) for array in arrays), kept]
    return _roll(*arguments)


@njit(cache=True, inline="always")
def chosen_mode(guard: Floats, last: int, point: Floats) -> int:
    """Return the guard's choice after the mode `last`, at a point that ends in 1."""
    best, chosen = -np.inf, 0
    for candidate in range(guard.shape[1]):
        score = 0.0
        for j in range(len(point)):
            score += guard[last, candidate, j] * point[j]
        if score > best:
            best, chosen = score, candidate
    return chosen


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _roll(
    dynamics: Floats,
    guards: Floats,
    origins: Floats,
    last_modes: Ints,
    inputs: Floats,
    lengths: Floats,
    spans: Ints,
    sources: Ints,
    paces: Floats,
    kept: int,
) -> tuple[Floats, Ints]:
    states, columns = dynamics.shape[1:]
    paths, first = np.empty((len(origins), kept, origins.shape[1])), states + inputs.shape[1]
    visited = np.empty((len(origins), kept), np.int64)
    point, changes = np.ones(columns), np.empty(states)
    for origin in range(len(origins)):
        for i in range(states):
            point[i] = origins[origin, i]
        for j in range(len(paces)):
            point[first + j] = origins[origin, states + j]
        mode, stop = last_modes[origin], spans[origin, 1]
        for step in range(spans[origin, 0], stop):
            for i in range(inputs.shape[1]):
                point[states + i] = inputs[step, i]
            mode = chosen_mode(guards, mode, point)
            for i in range(states):
                change = 0.0
                for j in range(columns):
                    change += dynamics[mode, i, j] * point[j]
                changes[i] = change * lengths[step]
            for j in range(len(paces)):
                point[first + j] += paces[j] * (point[sources[j]] - point[first + j])
            for i in range(states):
                point[i] = min(max(point[i] + changes[i], -_LARGEST_STATE), _LARGEST_STATE)
            slot = kept - (stop - step)
            if slot >= 0:
                visited[origin, slot] = mode
                for i in range(states):
                    paths[origin, slot, i] = point[i]
                for j in range(len(paces)):
                    paths[origin, slot, states + j] = point[first + j]
    return paths, visited
