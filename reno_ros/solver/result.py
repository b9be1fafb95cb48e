"""The solver's answer."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.files import PathLike, replacing
from reno_ros.solver.certificate import fit_certificate
from reno_ros.solver.checker import Conditions
from reno_ros.solver.problem import LEFT_OUT, Problem

Verdict = Literal["yes", "no", "unknown"]


@dataclass(frozen=True, eq=False)
class Result:
    """A verdict, with the fit that earned a "yes" or else the best fit found.

    `matrices` is (modes, d, p). `labels` has each live sample's mode, or −1 if it is missed.
    `nodes` were tried in this call; `centres` row problems went to OSQP, and `fallbacks` of those
    on to HiGHS.
    """

    verdict: Verdict
    matrices: Floats = field(repr=False)
    labels: Ints = field(repr=False)
    nodes: int
    centres: int
    fallbacks: int
    problem: Problem = field(repr=False)
    outliers: int = field(repr=False)
    refutation: dict[str, Any] | None = field(repr=False)

    @property
    def missed(self) -> Ints:
        """The positions of the samples that `matrices` do not explain."""
        return np.flatnonzero(self.labels == LEFT_OUT)

    @property
    def certificate(self) -> dict[str, Any] | None:
        """The JSON-able evidence for a "yes" or a "no", or None for "unknown"."""
        if self.verdict == "yes":
            return fit_certificate(self.matrices, self.problem, self.outliers)
        return self.refutation

    def save(self, path: PathLike) -> None:
        """Write the certificate, for `reno verify` or `checker.verify`."""
        if (certificate := self.certificate) is None:
            raise RenoError('an "unknown" has no certificate: allow more time or more nodes')
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(certificate), encoding="utf-8")

    def __str__(self) -> str:
        if (certificate := self.certificate) is None:
            return f"unknown: the best fit misses {len(self.missed)} of {len(self.labels)} samples"
        return Conditions.read(certificate).claim(self.verdict)
