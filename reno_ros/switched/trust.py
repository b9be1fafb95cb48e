"""What is known of how far a switched model can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.arrays import Floats

# A "no" is proved at this share of the tolerance. The gap is what makes the search finite.
NO_SHARE = 0.8
# Switching is said to help when it leaves at most this share of one linear model's error.
HELPS = 0.9


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that some mode predicts each step within `tolerance`, channel by channel.

    "yes": it holds for all but `left_out` of `samples` steps, within the share `outlier_budget`.
    "no": `refutation` proves that no model with this many modes fits at 0.8 of the tolerance.
    "unknown": these modes leave too many out, and the search found neither better ones nor a proof.
    `tolerance_revision` is the model revision that fixed the tolerance and the budget.
    """

    tolerance: Floats
    outlier_budget: float
    verdict: str = "unknown"
    samples: int = 0
    left_out: int = 0
    tolerance_revision: int = 1
    refutation: dict[str, Any] | None = None

    def allowed(self, samples: int) -> int:
        """Return how many of that many samples the budget lets a "yes" leave out."""
        return int(self.outlier_budget * samples)

    def has_terms_of(self, other: "Certificate") -> bool:
        """Whether both have the same tolerance and budget."""
        same_tolerance = np.array_equal(self.tolerance, other.tolerance)
        return same_tolerance and self.outlier_budget == other.outlier_budget

    def __str__(self) -> str:
        return (
            f"{self.verdict}: {self.left_out} of {self.samples} steps lie outside the tolerance, "
            f"and {self.allowed(self.samples)} may"
        )


@dataclass(frozen=True, eq=False)
class Quality:
    """Errors are of held-out rollouts after `horizon` steps, in standard deviations of the state.

    `unexcited` lists combinations of channels that never varied: the matrices say nothing there.
    """

    horizon: int
    rollout_error: float
    linear_error: float
    bounded: bool
    inputs_excited: bool
    unexcited: tuple[str, ...]

    @property
    def switching_helps(self) -> bool:
        """Whether the rollouts are clearly better than one linear model's."""
        return self.rollout_error < HELPS * self.linear_error

    def __str__(self) -> str:
        if not self.linear_error:
            return "There were too few unbroken steps to measure rollouts."
        errors = (
            f"the held-out {self.horizon}-step error is {self.rollout_error:.3g} standard "
            f"deviations, against {self.linear_error:.3g} for one linear model"
        )
        if self.switching_helps:
            gain = self.linear_error / max(self.rollout_error, 1e-300)
            return f"Switching predicts {gain:.3g}× better: {errors}."
        return f"Switching predicts no better than one mode: {errors}."
