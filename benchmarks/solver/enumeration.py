"""Small problems, and their true answers by trying every labelling. Shares no solver code."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from reno_ros import solve
from reno_ros.solver.checker import verify

FAMILIES = ("generic", "boundary", "rank-deficient", "gamma binds", "badly scaled", "constrained")
# The LP solver's own accuracy, in tube widths. No verdict is called wrong by less than this.
_DOUBT = 1e-6


@dataclass
class SmallProblem:
    x: np.ndarray
    y: np.ndarray
    modes: int
    eps: tuple
    tau: np.ndarray
    gamma: float
    tau_gap: float = 1.0
    outliers: int = 0
    dwell: int = 1

    def widths(self, wide):
        relative = self.eps[wide] * np.abs(self.x).max(axis=1, keepdims=True)
        return relative + self.tau * (self.tau_gap if wide else 1)


def least_scale(problem, widths, rows):
    """Return the least factor on the tubes at which one matrix fits these rows."""
    outputs, columns = problem.y.shape[1], problem.x.shape[1]
    sizes = np.abs(problem.x).max(axis=0) + (~problem.x.any(axis=0))
    scale = 1 / widths[rows].T.ravel()
    predict = np.kron(np.eye(outputs), problem.x[rows] / sizes) * scale[:, None]
    targets, ones = problem.y[rows].T.ravel() * scale, np.ones((len(scale), 1))
    box = np.tile(problem.gamma * sizes, outputs)
    answer = milp(
        np.append(np.zeros(outputs * columns), 1),
        constraints=LinearConstraint(
            np.block([[predict, -ones], [-predict, -ones]]), ub=np.concatenate([targets, -targets])
        ),
        bounds=Bounds(np.append(-box, 0), np.append(box, np.inf)),
    )
    if answer.status != 0:
        raise RuntimeError(f"the judge's LP failed: {answer.message}")
    return answer.fun


def labellings(problem):
    """Yield the groups of samples that must fit, for every allowed labelling and set left out."""
    count = len(problem.x)
    for rest in itertools.product(range(problem.modes), repeat=count - 1):
        labels = (0, *rest)
        runs = [len(list(run)) for _, run in itertools.groupby(labels)]
        if min(runs[1:-1], default=problem.dwell) >= problem.dwell:
            for out in itertools.combinations(range(count), problem.outliers):
                kept = [t for t in range(count) if t not in out]
                yield [frozenset(t for t in kept if labels[t] == mode) for mode in set(labels)]


def best_scale(problem, wide, enough=0.0, hopeless=np.inf):
    """Return the least factor on the tubes over all labellings, if between the two limits."""
    widths, known, best = problem.widths(wide), {frozenset(): 0.0}, hopeless
    for groups in labellings(problem):
        # A group is no easier than any part of it, which saves most of the LPs.
        if any(part <= group for part, s in known.items() if s >= best for group in groups):
            continue
        for group in sorted(groups, key=len, reverse=True):
            if group not in known:
                known[group] = least_scale(problem, widths, sorted(group))
            if known[group] >= best:
                break
        else:
            best = max(known[group] for group in groups)
            if best <= enough:
                break
    return best


def small_problem(seed):
    """Draw a problem of the family `FAMILIES[seed % 6]`."""
    random, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    modes = int(random.choice([1, 2, 2, 2, 3]))
    count = int(random.integers(4, 7 if modes == 3 else 8))
    columns, outputs = int(random.integers(1, 4 - modes // 3)), int(random.integers(1, 3))
    x = random.normal(size=(count, columns))
    if family == "rank-deficient":
        x = np.column_stack([x, x[:, 0] * random.choice([0, 1, -2.5]), np.ones(count)])
        x[random.integers(count)] = x[0] * random.choice([0, 1])
    sizes = 10.0 ** random.integers(-5, 6, x.shape[1]) if family == "badly scaled" else 1.0
    maps = random.normal(size=(modes + random.integers(2), outputs, x.shape[1]))
    y = np.einsum("tdp,tp->td", maps[random.integers(len(maps), size=count)], x)
    problem = SmallProblem(x * sizes, y, modes, (0.05, 0.1), np.full(outputs, 0.02), 10.0)
    if family == "badly scaled" or random.random() < 0.3:
        tau = 10 ** random.uniform(-2, -0.5, outputs)
        gamma = 10 / np.min(sizes)
        problem = replace(problem, eps=(0.0, 0.0), tau=tau, tau_gap=1.25, gamma=float(gamma))
    elif random.random() < 0.3:
        problem.eps = (0.05, 0.051)
    problem.y = y + random.uniform(-1, 1, y.shape) * problem.widths(0) * random.choice([0.5, 2, 6])
    if family == "gamma binds":
        problem.gamma = float(np.abs(maps).max() * random.uniform(0.4, 1.05))
    if family == "constrained":
        problem.outliers, problem.dwell = int(random.integers(3)), int(random.integers(1, 5))
    if family == "boundary":
        # Put one of the two tubes within 0.1% to 1% of the best that any model can do.
        factor = max(best_scale(problem, int(random.integers(2))), 1e-2)
        factor *= 1 + random.choice([-1e-2, -1e-3, 1e-3, 1e-2])
        problem.eps, problem.tau = tuple(factor * e for e in problem.eps), factor * problem.tau
    return problem


def judged(problem, **options):
    """Solve the problem, check its certificate, and return (result, whether it is wrong)."""
    result = solve(**vars(problem), timeout=None, max_nodes=20_000, **options)
    if result.verdict == "unknown":
        return result, False
    verify(result.certificate, problem.x, problem.y)
    if result.verdict == "yes":
        return result, best_scale(problem, 1, 1 + _DOUBT, 1 + 2 * _DOUBT) > 1 + _DOUBT
    return result, best_scale(problem, 0, 1 - _DOUBT, 1.0) < 1 - _DOUBT
