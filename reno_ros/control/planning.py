"""The MPC's inner loops: a plan's path, its cost, and the quadratic program about it."""

import numpy as np
from numba import njit

from reno_ros.arrays import Floats, Ints
from reno_ros.switched.model.rollout import chosen_mode


@njit(cache=True, fastmath={"reassoc", "contract"})
def rolled(
    steps: Floats,
    guard: Floats,
    offsets: Floats,
    start: Floats,
    mode: int,
    plan: Floats,
    substeps: int,
) -> tuple[Floats, Ints]:
    """Return z after each move of the plan, and the mode of each substep."""
    (moves, inputs), size = plan.shape, len(start)
    path, modes = np.empty((moves, size)), np.empty((moves, substeps), np.int64)
    columns, point = np.ones(steps.shape[2]), np.ones(size + 1)
    point[:size] = start
    for move in range(moves):
        columns[size : size + inputs] = plan[move]
        for substep in range(substeps):
            mode = modes[move, substep] = chosen_mode(guard, mode, point)
            columns[:size], columns[size + inputs + 1 :] = point[:size], offsets[mode]
            point[:size] = steps[mode] @ columns
        path[move] = point[:size]
    return path, modes


@njit(cache=True)
def tail_slope(
    whole_move: Floats,
    values: Floats,
    backward: Floats,
    sums: Floats,
    offset: Floats,
    weights: Floats,
    targets: Floats,
) -> Floats:
    """Return p of the cost zᵀ values z + 2 pᵀz beyond the horizon, in one mode.

    The last two `targets` are at the horizon and a move later, and go on in a straight line.
    """
    drift = whole_move[:, -len(offset) - 1].copy()
    for i in range(len(offset)):
        drift += whole_move[:, i - len(offset)] * offset[i]
    onward = sums @ (weights * (targets[-2] - targets[-1]))
    slope: Floats = sums @ (backward @ (onward + values @ drift) - weights * targets[-2])
    return slope


@njit(cache=True)
def condensed(
    steps: Floats,
    modes: Ints,
    path: Floats,
    plan: Floats,
    targets: Floats,
    weights: Floats,
    change_costs: Floats,
    discount: float,
    values: Floats,
    slope: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Return H and g of the cost ½ vᵀHv + gᵀv of a change v to the plan, and ∂ path / ∂ plan."""
    (moves, inputs), size = plan.shape, path.shape[1]
    found, tracked = np.zeros((moves, size, plan.size)), np.flatnonzero(weights)
    onward, last = steps[:, :, :size].copy(), np.zeros((size, plan.size))
    rows, errors = np.zeros((moves * len(tracked), plan.size)), np.zeros(moves * len(tracked))
    hessian, gradient = np.zeros((plan.size, plan.size)), np.zeros(plan.size)
    for move in range(moves):
        own = slice(move * inputs, (move + 1) * inputs)
        for mode in modes[move]:
            last = onward[mode] @ last
            last[:, own] += steps[mode, :, size : size + inputs]
        found[move] = last
        hessian[own, own] = discount**move * change_costs
        gradient[own] = discount**move * (change_costs @ plan[move])
        for k, i in enumerate(tracked[: len(tracked) * (move < moves - 1)]):
            root, row = np.sqrt(discount ** (move + 1) * weights[i]), move * len(tracked) + k
            rows[row], errors[row] = root * last[i], root * (path[move, i] - targets[move, i])
    hessian += rows.T @ rows + discount**moves * (last.T @ (values @ last))
    gradient += errors @ rows + discount**moves * ((values @ path[-1] + slope) @ last)
    return hessian, gradient, found


@njit(cache=True)
def running_cost(
    path: Floats, plan: Floats, targets: Floats, weights: Floats, change_costs: Floats
) -> float:
    """Return the cost within the horizon."""
    errors = path - targets[:-1]
    return float((errors * errors * weights).sum() + ((plan @ change_costs) * plan).sum())


@njit(cache=True)
def demand(
    plan: Floats, path: Floats, low: Floats, high: Floats, reach: Floats
) -> tuple[float, float, int]:
    """Return how far a plan asks beyond the inputs' limits, and for how many moves.

    The first is its largest change over `reach`, and the second its largest excess over the range.
    """
    change, excess, moves = 0.0, 0.0, 0
    for move in range(len(plan)):
        own = 0.0
        for i in range(len(reach)):
            command = path[move, i - len(reach)]
            own = max(own, max(command - high[i], low[i] - command) / (high[i] - low[i]))
            change = max(change, abs(plan[move, i]) / reach[i])
        excess, moves = max(excess, own), moves + (own > 0)
    return change, excess, moves
