"""The order in which modes come, learned by evidence-driven state merging (EDSM).

Mode sequences are first laid out as a prefix tree. States are then merged, always by the merge
that the most sequences support, unless it would join states whose futures plainly differ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Ints
from reno_ros.errors import RenoError

START = -1
# Two states differ if the Hoeffding test at this level tells their next modes apart. It is low,
# because one merge makes many tests.
SIGNIFICANCE = 1e-3
# A stream has no beginning or end, so it is cut into windows: this many visits, and two a mode.
WINDOW_VISITS = 6
MOST_WORDS = 300
MOST_VISITS = 200

_Visit = tuple[int, int]


class State(NamedTuple):
    """The robot stays in `mode` for `dwell` steps on average, then ends or goes on.

    `edges` maps the next mode to (the next state, how often). `ends` counts the sequences that
    stopped here.
    """

    mode: int
    dwell: float
    ends: int
    edges: dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Automaton:
    """A deterministic automaton over modes. State 0 is the start, and has the mode −1."""

    states: tuple[State, ...]

    @classmethod
    def learn(cls, sequences: Sequence[ArrayLike], whole: bool = False) -> "Automaton":
        """Learn from sequences that have one mode a step. Negative entries are skipped.

        With `whole`, each is a complete episode, such as one written letter: a state where one
        ends is never merged with a state where none does. Otherwise they are pieces of a stream.
        """
        words = [word for sequence in sequences if (word := _visits(sequence))]
        if not words:
            raise RenoError("there is no mode sequence to learn from")
        if whole and max(map(len, words)) > MOST_VISITS:
            raise RenoError(f"an episode may switch mode at most {MOST_VISITS} times")
        words = words if whole else _windows(words)
        tree = _Tree(words[:: math.ceil(len(words) / MOST_WORDS)], whole)
        return cls(tree.merged())

    def accepts(self, sequence: ArrayLike) -> bool:
        """Whether the modes come in an order that it knows, and end where an episode may."""
        state = self.states[0]
        for mode, _ in _visits(sequence):
            if mode not in state.edges:
                return False
            state = self.states[state.edges[mode][0]]
        return state.ends > 0 or not any(other.ends for other in self.states)

    def sample(self, random: np.random.Generator, most_steps: int) -> Ints:
        """Walk from the start as the data did, and return one mode a step."""
        state, modes = self.states[0], list[int]()
        while len(modes) < most_steps and state.edges:
            targets, counts = zip(*state.edges.values(), strict=True)
            choice = random.choice(
                len(counts) + 1, p=np.r_[counts, state.ends] / (sum(counts) + state.ends)
            )
            if choice == len(counts):
                break
            state = self.states[targets[choice]]
            modes += [state.mode] * round(state.dwell)
        return np.array(modes[:most_steps], np.int64)

    def __str__(self) -> str:
        lines = []
        for number, state in enumerate(self.states):
            own = f"mode {state.mode} for {state.dwell:.3g} steps" if number else "start"
            exits = max(state.ends + sum(count for _, count in state.edges.values()), 1)
            ways = [f"state {to} ({count / exits:.0%})" for to, count in state.edges.values()]
            ways += [f"end ({state.ends / exits:.0%})"] * (state.ends > 0)
            lines.append(f"state {number}: {own} → {', '.join(ways) or 'nothing seen'}")
        return "\n".join(lines)


def _visits(sequence: ArrayLike) -> list[_Visit]:
    """Return each run as (mode, steps)."""
    modes = np.asarray(sequence)
    if modes.ndim != 1 or (modes.size and modes.dtype.kind not in "iu"):
        raise RenoError("a mode sequence must be a flat array of whole numbers")
    modes = modes[modes >= 0].astype(np.int64)
    firsts = np.flatnonzero(np.diff(modes, prepend=-1))
    return list(
        zip(modes[firsts].tolist(), np.diff(firsts, append=len(modes)).tolist(), strict=True)
    )


def _windows(words: list[list[_Visit]]) -> list[list[_Visit]]:
    """Start a window at every entry into the mode that is entered second most often.

    The commonest is free motion, which follows every contact and so tells nothing of the past.
    """
    entries = np.bincount([mode for word in words for mode, _ in word])
    anchor = np.argsort(-entries, kind="stable")[int(np.count_nonzero(entries) > 1)]
    return [
        word[i : i + WINDOW_VISITS + 2 * len(entries)]
        for word in words
        for i, (mode, _) in enumerate(word)
        if mode == anchor
    ]


@dataclass(frozen=True)
class _Node:
    mode: int
    visits: int = 0
    steps: int = 0
    ends: int = 0
    edges: dict[int, tuple[int, int]] = field(default_factory=dict)


class _Tree:
    """The red–blue search. A trial merge changes no node: it is a dictionary of new ones."""

    def __init__(self, words: list[list[_Visit]], whole: bool) -> None:
        self._nodes = {0: _Node(START)}
        for word in words:
            at = 0
            for position, (mode, steps) in enumerate(word, start=1):
                edges = self._nodes[at].edges
                at, count = edges.get(mode, (len(self._nodes), 0))
                edges[mode] = at, count + 1
                old = self._nodes.get(at, _Node(mode))
                ends = old.ends + (whole and position == len(word))
                self._nodes[at] = _Node(mode, old.visits + 1, old.steps + steps, ends, old.edges)

    def merged(self) -> tuple[State, ...]:
        red = [0]
        while blue := [
            (parent, child)
            for parent in red
            for child, _ in self._nodes[parent].edges.values()
            if child not in red
        ]:
            # The best-attested state is decided first, as its evidence is the most telling.
            parent, child = max(blue, key=lambda edge: self._nodes[edge[1]].visits)
            trials = [trial for kept in red if (trial := self._merge(parent, child, kept))]
            if trials:
                self._nodes.update(max(trials, key=lambda trial: trial[0])[1])
            else:
                red.append(child)
        return tuple(
            State(
                node.mode,
                node.steps / max(node.visits, 1),
                node.ends,
                {mode: (red.index(to), count) for mode, (to, count) in sorted(node.edges.items())},
            )
            for node in map(self._nodes.__getitem__, red)
        )

    def _merge(self, parent: int, child: int, kept: int) -> tuple[int, dict[int, _Node]] | None:
        """Fold the child's subtree into `kept`. Return the evidence and the changed nodes."""
        source, mode = self._nodes[parent], self._nodes[child].mode
        edges = {**source.edges, mode: (kept, source.edges[mode][1])}
        changed = {parent: _Node(source.mode, source.visits, source.steps, source.ends, edges)}
        evidence, pending = 0, [(kept, child)]
        while pending:
            target, folded = pending.pop()
            first, second = changed.get(target, self._nodes[target]), self._nodes[folded]
            if not _are_alike(first, second):
                return None
            evidence += min(first.visits, second.visits)
            edges = dict(first.edges)
            for mode, (to, count) in second.edges.items():
                own, own_count = edges.get(mode, (to, 0))
                edges[mode] = own, own_count + count
                if own_count:
                    pending.append((own, to))
            sums = (
                first.visits + second.visits,
                first.steps + second.steps,
                first.ends + second.ends,
            )
            changed[target] = _Node(first.mode, *sums, edges)
        return evidence, changed


def _are_alike(first: _Node, second: _Node) -> bool:
    if first.mode != second.mode or bool(first.ends) != bool(second.ends):
        return False
    counts = [{mode: count for mode, (_, count) in node.edges.items()} for node in (first, second)]
    totals = [sum(own.values()) for own in counts]
    if not all(totals):
        return True
    bound = math.sqrt(math.log(2 / SIGNIFICANCE) / 2 * (1 / totals[0] + 1 / totals[1]))
    return all(
        abs(counts[0].get(mode, 0) / totals[0] - counts[1].get(mode, 0) / totals[1]) <= bound
        for mode in counts[0] | counts[1]
    )
