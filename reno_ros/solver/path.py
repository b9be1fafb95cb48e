"""The choices from the root of the tree to the current node, and backtracking over them."""

from dataclasses import dataclass, field

from reno_ros.arrays import Floats
from reno_ros.solver.problem import LEFT_OUT
from reno_ros.solver.proof import Choice, Refutation, Split

# About 300 MB of proof. A search that passes it goes on, but can no longer end in "no".
MAX_PROOF_LEAVES = 500_000


@dataclass(eq=False, slots=True)
class Branch:
    """One sample's choices. `claimed` samples joined a mode by `choice`, moving it off `before`."""

    sample: int
    untried: list[Choice]
    refuted: list[tuple[Choice, Refutation]] = field(default_factory=list)
    choice: Choice | None = None
    claimed: list[int] = field(default_factory=list)
    before: Floats | None = None


class Path:
    """A stack of branches, with the samples and the centre that it gives each mode."""

    def __init__(self, matrices: Floats) -> None:
        self.matrices = matrices
        self.branches: list[Branch] = []
        # The last list is the one that LEFT_OUT indexes.
        self.members: list[list[int]] = [[] for _ in range(len(matrices) + 1)]
        self.owners: dict[int, int] = {}
        self.refutation: Refutation | None = None

    @property
    def assignments(self) -> list[Choice]:
        """The choices in force that put samples in a mode."""
        choices = (branch.choice for branch in self.branches)
        return [choice for choice in choices if choice and choice.mode != LEFT_OUT]

    def take(self, choice: Choice) -> None:
        """Put `choice` in force at the last branch."""
        branch = self.branches[-1]
        branch.choice, branch.before = choice, None
        branch.claimed = [s for s in range(choice.start, choice.stop) if s not in self.owners]
        self.members[choice.mode] += branch.claimed
        for sample in branch.claimed:
            self.owners[sample] = branch.sample

    def move(self, mode: int, matrix: Floats) -> None:
        """Move a mode's centre, until the last choice is undone."""
        self.branches[-1].before = self.matrices[mode].copy()
        self.matrices[mode] = matrix

    def undo(self) -> Choice:
        """Take back the last branch's choice, and return it."""
        branch = self.branches[-1]
        choice, branch.choice = branch.choice, None
        assert choice is not None
        for sample in branch.claimed:
            del self.owners[sample]
            self.members[choice.mode].pop()
        if branch.before is not None:
            self.matrices[choice.mode] = branch.before
        return choice

    def backtrack(self, refutation: Refutation) -> None:
        """Go back to the last untried choice that bears on the failure, or refute the root."""
        while self.branches:
            branch, choice = self.branches[-1], self.undo()
            if branch.sample in refutation.causes:
                branch.refuted.append((choice, refutation))
                if branch.untried:
                    return
                refutation = _joined(branch)
            self.branches.pop()
        self.refutation = refutation

    def reopen(self, first: int) -> None:
        """Forget every failure, and every branch with a choice on a sample before `first`."""
        branches, self.branches = self.branches, []
        self.members, self.owners = [[] for _ in self.members], {}
        for branch in branches:
            branch.untried += [choice for choice, _ in branch.refuted]
            branch.refuted = []
            choice, before = branch.choice, branch.before
            if all(option.start >= first for option in [*branch.untried, choice] if option):
                self.branches.append(branch)
                if choice:
                    self.take(choice)
                    branch.before = before
        self.refutation = None


def _joined(branch: Branch) -> Refutation:
    causes: set[int] = set()
    children, leaves = [], 0
    for choice, refutation in branch.refuted:
        causes |= refutation.causes
        leaves += refutation.leaves
        if refutation.proof is not None:
            children.append((choice, refutation.proof))
    causes.discard(branch.sample)
    is_proved = len(children) == len(branch.refuted) and leaves <= MAX_PROOF_LEAVES
    return Refutation(Split(branch.sample, children) if is_proved else None, causes, leaves)
