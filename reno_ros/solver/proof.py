"""The pieces of a refutation, as the search builds them."""

from typing import NamedTuple

from reno_ros.arrays import Floats, Ints


class Choice(NamedTuple):
    """Samples [start, stop) are in `mode`, which may be `LEFT_OUT`."""

    start: int
    stop: int
    mode: int


class FarkasLeaf(NamedTuple):
    """Weights on samples of one mode which show that no matrix row fits them all."""

    mode: int
    output: int
    samples: Ints
    weights: Floats


class Split(NamedTuple):
    """Every choice for one sample, each with the proof that it fails."""

    sample: int
    children: list[tuple[Choice, "Proof"]]


OVER_BUDGET = "outliers"
TOO_BRIEF = "dwell"
Proof = FarkasLeaf | Split | str


class Refutation(NamedTuple):
    """Why a node has no solution.

    `causes` are the branching samples above it whose choices the proof needs. `proof` is None if
    some leaf could not be decided in floating point, or the proof grew too large to keep.
    """

    proof: Proof | None
    causes: set[int]
    leaves: int = 1
