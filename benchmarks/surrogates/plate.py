"""Plans a torch's path of 30 variables, beside L-BFGS that is driven from outside through `vjp`."""

import time

import numpy as np
from scipy.optimize import Bounds, minimize

from reno_ros import Planner, Surrogate, Target
from reno_ros.physics import heated_plate as plate
from reno_ros.physics.random_fields import wandering

LOW, HIGH = [plate.MARGIN, plate.MARGIN, 0], [1 - plate.MARGIN, 1 - plate.MARGIN, 1]
COLD = plate.initial_conditions().astype(np.float32)
# The baseline is timed only until its miss is within this factor of where it ends.
NEARLY = 1.05


def heating(rows: np.ndarray) -> np.ndarray:
    """Map rows of x and y, and perhaps power, to fields."""
    return plate.heating(rows[:, :2], rows[:, 2:].prod(axis=1))


def solved(path: np.ndarray) -> np.ndarray:
    return plate.solve(COLD, heating(path)[None])[0, -1]


def outside(
    model: Surrogate, target: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Return the baseline's path, its seconds to stop, and its seconds to come near that."""
    size, cells = (
        np.square(target - plate.AMBIENT).sum(),
        (np.arange(plate.POINTS) + 0.5) / plate.POINTS,
    )
    count, history = start.shape[1], []

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        path, inputs, state = flat.reshape(start.shape), [], COLD
        controls = heating(path).astype(np.float32)
        for control in controls:
            inputs.append(np.concatenate([state, control[None]], axis=1))
            state = model(inputs[-1])
        value, cotangent = np.square(state - target).sum() / size, 2 * (state - target) / size
        by_control = np.empty_like(controls[:, 0])
        for step in reversed(range(len(path))):
            found = model.vjp(inputs[step], cotangent).inputs
            cotangent, by_control[step] = found[:, :1], found[0, 1]
        spots = by_control * plate.heating(path[:, :2])[:, 0]
        sums = np.stack([spots.sum(axis=2), spots.sum(axis=1)], axis=1)
        by_place = (sums * (cells - path[:, :2, None])).sum(axis=2) / plate.TORCH_RADIUS**2
        gradient = np.c_[by_place * path[:, 2:].prod(axis=1)[:, None], spots.sum(axis=(1, 2))]
        history.append((value, time.thread_time() - began))
        return float(value), gradient[:, :count].ravel()

    bounds, began = (
        Bounds(*(np.tile(each[:count], len(start)) for each in (LOW, HIGH))),
        time.thread_time(),
    )
    result = minimize(cost, start.ravel(), jac=True, bounds=bounds, options={"ftol": 1e-6})
    near = next(seconds for value, seconds in history if value <= NEARLY**2 * result.fun)
    return result.x.reshape(start.shape), history[-1][1], near


def report(path: str, cases: int, seed: int) -> None:
    """Each target is a random path's last temperature. Misses are by the solver, in per cent."""
    # The baseline has no way round a refusal, so it is never refused.
    model, trusting = Surrogate.load(path), Surrogate.load(path, range_margin=1e9, max_error=1e9)
    for each in model, trusting:  # The backward graph is written at the first call.
        each.vjp(np.concatenate([COLD, 0 * COLD], axis=1), COLD)
    print(
        "| Variables | Miss | Within 5% | s | L-BFGS's miss | Its s | Its s to come near | Ratios |"
    )
    for steps, count in (15, 2), (10, 3):
        rows, low, high = [], np.array(LOW[:count]), np.array(HIGH[:count])
        for case in range(cases):
            random = np.random.default_rng([seed, case])
            target = solved(low + (high - low) * (1 + wandering(random, 1, steps, count)[0]) / 2)
            began = time.thread_time()
            planner = Planner(model, Target(target), low, high, steps=steps, controls=heating)
            plan, seconds = planner.plan(COLD), time.thread_time() - began
            start = random.normal((low + high) / 2, 0.02, (steps, count))
            theirs, *times = outside(trusting, target, start)
            misses = [np.linalg.norm(solved(each) - target) for each in (plan.variables, theirs)]
            rows.append(
                [*100 * np.divide(misses, np.linalg.norm(target - plate.AMBIENT)), seconds, *times]
            )
        ours, baseline, *times = np.transpose(rows)
        mine, whole, near = np.median(times, axis=1)
        theirs_shown, shown = (f"{np.median(m):.1f} / {m.max():.1f}" for m in (baseline, ours))
        cells = f"{steps} × {count}", shown, f"{(ours <= 5).sum()} of {cases}", f"{mine:.2f}"
        ratios = f"{mine / whole:.2f}, {mine / near:.2f}"
        print("|", " | ".join([*cells, theirs_shown, f"{whole:.2f}", f"{near:.2f}", ratios]), "|")
