"""What is known of how far a switched model can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.model.band import Band

# A "no" is proved at this share of the tolerance. The gap is what makes the search finite.
NO_SHARE = 0.8
# One prediction is clearly better than another if it leaves at most this share of its error.
CLEARLY_BETTER = 0.75
# A tolerance that has widened this many times says that the model no longer follows the robot.
MOST_WIDENING = 10.0


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that some mode predicts each step within `tolerance`, channel by channel.

    "yes": it holds for all but `left_out` of `samples` steps, within the share `outlier_budget`.
    "no": `refutation` proves that no model with this many modes fits at 0.8 of the tolerance.
    "unknown": these modes leave too many out, and the search found neither better ones nor a proof.
    `tolerance_revision` is the model revision that fixed the tolerance and the budget, and
    `widening` how many times wider the tolerance is than it once was. An answer is valid only while
    the running mean of the one-step errors is within `bias_limit`.
    """

    tolerance: Floats
    bias_limit: Floats
    outlier_budget: float
    verdict: str = "unknown"
    samples: int = 0
    left_out: int = 0
    tolerance_revision: int = 1
    widening: float = 1.0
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
class Skill:
    """Each channel's root mean square error after `horizon` steps, in its own unit.

    `errors` are the model's. `holding` are those of keeping the last value, and `spread` those of
    always answering the mean.
    """

    horizon: int
    errors: Floats
    holding: Floats
    spread: Floats

    @property
    def share(self) -> float:
        """The error over that of the better naive answer, which half of the channels are within.

        Velocities may be mostly noise, and are half of a robot's channels.
        """
        naive = np.minimum(self.holding, self.spread)
        shares = self.errors[naive > 0] / naive[naive > 0]
        return float(np.quantile(shares, 0.5, method="lower")) if naive.any() else 1.0


@dataclass(frozen=True, eq=False)
class Quality:
    """What held-out rollouts of `horizon` steps showed. Errors are in deviations of the state.

    `skills` has them by channel, after one step and after `horizon`, and `typical_change` is each
    channel's root mean square change in a step. `own_skills` are as `skills`, but on all the steps
    of the fit: enough for another log to be compared with. A file of version 1 has none of these.
    `unexcited` lists combinations of channels that never varied: the matrices say nothing there.
    `band` holds nine in ten of the errors. `unrefined_error` is 0 unless the model was fitted for
    the horizon, and is then the rollout error that it had before.
    """

    horizon: int
    rollout_error: float
    linear_error: float
    hold_error: float
    bounded: bool
    inputs_excited: bool
    unexcited: tuple[str, ...]
    typical_change: Floats
    skills: tuple[Skill, ...]
    own_skills: tuple[Skill, ...] = ()
    band: Band | None = None
    unrefined_error: float = 0.0

    @property
    def switching_helps(self) -> bool:
        """Whether the rollouts are clearly better than one linear model's."""
        return self.rollout_error < CLEARLY_BETTER * self.linear_error

    @property
    def lacks_skill(self) -> bool:
        """Whether it was found to predict little better than a naive answer does."""
        return bool(self.skills) and self.skills[-1].share > CLEARLY_BETTER


@dataclass(frozen=True)
class ContactEvidence:
    """The contact states' `source`: "stream", "labels", "setting", "urdf" or "unknown".

    `strength`, from 0 to 1, is how much the stream looks like those of robots that make contact.
    """

    source: str
    strength: float
