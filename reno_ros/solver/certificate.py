"""Writing an answer as the plain data that `checker` reads."""

from typing import Any, NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.solver.problem import Problem
from reno_ros.solver.proof import Choice, FarkasLeaf, Proof, Split
from reno_ros.solver.window import Window

FORMAT = "reno_ros.solver_certificate"
VERSION = 1


class Witnessed(NamedTuple):
    """A "no" certificate, with the oldest sample and the budget that it rests on."""

    certificate: dict[str, Any]
    oldest: int
    outliers: int

    def holds(self, first: int, outliers: int) -> bool:
        """Say whether it still refutes a window that starts at sample `first`."""
        return first <= self.oldest and outliers <= self.outliers


def fit_certificate(matrices: Floats, problem: Problem, outliers: int) -> dict[str, Any]:
    """Return the certificate of a "yes", which is checked against the data."""
    return {**_header("yes", problem, matrices.shape[1], outliers), "matrices": matrices.tolist()}


def witnessed(proof: Proof, window: Window, problem: Problem, outliers: int) -> Witnessed:
    """List the proof's nodes depth-first, and copy out the samples that its leaves weigh."""
    nodes: list[dict[str, Any]] = []
    witnesses: set[int] = set()
    pending = [proof]
    while pending:
        node = pending.pop()
        if isinstance(node, Split):
            choices = [[_side(choice, node.sample), choice.mode] for choice, _ in node.children]
            nodes.append({"split": node.sample, "choices": choices})
            pending += [child for _, child in reversed(node.children)]
        elif isinstance(node, FarkasLeaf):
            samples = node.samples.tolist()
            witnesses.update(samples)
            leaf = {"mode": node.mode, "output": node.output, "samples": samples}
            nodes.append({**leaf, "farkas": node.weights.tolist()})
        else:
            nodes.append({"breaks": node})
    numbers = sorted(witnesses)
    rows = np.array(numbers, np.int64) - window.first
    certificate = {
        **_header("no", problem, window.y.shape[1], outliers),
        "witnesses": {
            "samples": numbers,
            "x": window.x[rows].tolist(),
            "y": window.y[rows].tolist(),
        },
        "tree": nodes,
    }
    return Witnessed(certificate, numbers[0], outliers)


def _side(choice: Choice, sample: int) -> str:
    return "before" if choice.start < sample else "after" if choice.stop > sample + 1 else "at"


def _header(verdict: str, problem: Problem, outputs: int, outliers: int) -> dict[str, Any]:
    tube = problem.tube(1 if verdict == "yes" else 0, outputs)
    conditions = {
        "modes": problem.modes,
        "eps": problem.eps[verdict == "yes"],
        "tau": tube.absolute.tolist(),
        "gamma": problem.gamma,
        "outliers": outliers,
        "dwell": problem.dwell,
    }
    return {"format": FORMAT, "version": VERSION, "verdict": verdict, "conditions": conditions}
