"""Judges candidates by their traits, with forests that were fitted on the zoo of random robots.

`python -m benchmarks.zoo.fit_chooser` writes `chooser.json`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.model.detector_file import read_forest
from reno_ros.switched.model.forest import Forest

FILE = Path(__file__).with_name("chooser.json")


@dataclass(frozen=True, eq=False)
class Chooser:
    """`real` says how probably a candidate is a true contact, and `best` that no other is nearer.

    A stream has contact if some candidate is real with at least the `least_evidence` for its number
    of `rows`, since a short stream misleads more often. A detector's
    trust is `trust[0] + trust[1] · merit`, or `trust[2]` if labels taught it.
    """

    traits: tuple[str, ...]
    real: Forest
    best: Forest
    rows: tuple[float, ...]
    least_evidence: tuple[float, ...]
    trust: tuple[float, ...]

    def table(self, described: Sequence[dict[str, float]]) -> Floats:
        """Return the traits in the forests' order."""
        rows = [[traits[name] for name in self.traits] for traits in described]
        return np.array(rows, float).reshape(-1, len(self.traits))

    def is_enough(self, evidence: float, rows: int) -> bool:
        """Whether a view of this many rows has contact."""
        return bool(evidence >= np.interp(rows, self.rows, self.least_evidence))

    def judge(self, described: Sequence[dict[str, float]]) -> tuple[Floats, Floats]:
        """Return each candidate's evidence of contact, and its merit among the others."""
        table = self.table(described)
        real, best = (1 / (1 + np.exp(-forest(table)[:, 0])) for forest in (self.real, self.best))
        return real, real * best


@cache
def shipped_chooser() -> Chooser:
    """Read `chooser.json`."""
    content = json.loads(FILE.read_text(encoding="utf-8"))
    traits = tuple(content["traits"])
    real, best = (read_forest(content[key], len(traits), 1) for key in ("real", "best"))
    return Chooser(
        traits, real, best, *(tuple(content[key]) for key in ("rows", "least_evidence", "trust"))
    )
