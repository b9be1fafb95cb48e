"""Plans 20 steps of stirring, beside sampling on the solver itself for 20 times as long."""

import time
from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d

from reno_ros import Planner, Surrogate, Target
from reno_ros.control.plans.sampling import ranked
from reno_ros.physics import stirred_flow as flow
from reno_ros.physics.random_fields import wandering

SHAPE, LONGER, CANDIDATES = (20, len(flow.STIRRERS)), 20, 16

Costs = Callable[[np.ndarray], np.ndarray]


def elitist(costs: Costs, rounds: int, random: np.random.Generator) -> None:
    """The planner's own sampling."""
    ranked(
        lambda points: costs(2 * points - 1), np.full((1, *SHAPE), 0.5), CANDIDATES, rounds, random
    )


def cross_entropy(costs: Costs, rounds: int, random: np.random.Generator) -> None:
    """The cross-entropy method, with noise that is smooth in time and a spread that shrinks."""
    mean = np.zeros(SHAPE)
    for spread in np.geomspace(0.5, 0.1, rounds):
        noise = gaussian_filter1d(random.standard_normal((CANDIDATES, *SHAPE)), 2, axis=1)
        plans = np.clip([mean, *mean + spread * noise[1:] / noise.std()], -1, 1)
        mean = plans[np.argsort(costs(plans))[: CANDIDATES // 4]].mean(axis=0)


def _case(model: Surrogate, seed: int) -> list[float]:
    random, initial = np.random.default_rng(seed), flow.initial_conditions(seed)
    target = Target(flow.solve(initial, flow.forcing(wandering(random, 1, *SHAPE)))[0, -1])
    seen: list[float] = []

    def costs(plans: np.ndarray) -> np.ndarray:
        found = target(flow.solve(initial.repeat(len(plans), axis=0), flow.forcing(plans)), plans)
        seen.extend(found)
        return found

    began = time.thread_time()
    planner = Planner(model, target, [-1] * 4, [1] * 4, steps=SHAPE[0], controls=flow.forcing)
    plan, seconds = planner.plan(initial), time.thread_time() - began
    idle, ours = costs(np.array([0 * plan.variables, plan.variables]))
    began = time.thread_time()
    costs(random.uniform(-1, 1, (CANDIDATES, *SHAPE)))
    rounds, best = int(LONGER * seconds / (time.thread_time() - began)) + 1, []
    for sampler in elitist, cross_entropy:
        seen.clear()
        sampler(costs, rounds, random)
        best.append(min(seen))
    return [seconds, rounds * CANDIDATES, *np.divide([plan.cost, ours, *best], idle)]


def report(path: str, cases: int, seed: int) -> None:
    """Each target is a random stirring's last vorticity. Costs are shares of doing nothing's."""
    model = Surrogate.load(path)
    print("| s | Solver's runs | Planned cost | By the solver | Elitist sampling | Cross-entropy |")
    for case in range(cases):
        seconds, runs, *costs = _case(model, 1000 * seed + case)
        print(f"| {seconds:.1f} | {runs} | {' | '.join(f'{c:.4f}' for c in costs)} |", flush=True)
