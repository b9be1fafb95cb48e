"""What a switched model consists of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.delay_line import DelayLine
from reno_ros.signals.pairs import Sampling
from reno_ros.switched.model.band import Band
from reno_ros.switched.model.certificate import MOST_WIDENING, Certificate, ContactEvidence, Quality
from reno_ros.switched.model.detector import Detector
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.regression import Standardiser

if TYPE_CHECKING:
    from reno_ros.body.calibrated import CalibratedBody


@dataclass(frozen=True, eq=False, repr=False)
class ModelParameters:
    """The arrays act on a pair's [x, u, means, 1], whose u is the input after its delay.

    `core` (modes, states, columns) holds each mode's [A B c], and `standard_errors` their
    uncertainty. For each mode, `contacts` gives its contact state, `classes` the detector's number
    for that state, and `samples` the steps that it was fitted to. `active` is false for a mode that
    a refit retired: it keeps its number, and is never chosen. One contact state has no `detector`.
    `scale` has the mean and spread of the steps' [x, u].

    With a URDF, the `body` detects and predicts, and `core` is its linearisation at the state
    `pose`.
    """

    channels: Channels
    sampling: Sampling
    core: Floats
    standard_errors: Floats
    contacts: Ints
    classes: Ints
    samples: Ints
    active: Bools
    detector: Detector | ModeFilter | None
    guard: Floats
    scale: Standardiser
    certificate: Certificate
    quality: Quality
    evidence: ContactEvidence
    contact_names: Mapping[int, str] = field(default_factory=dict)
    revision: int = 1
    body: "CalibratedBody | None" = None
    pose: Floats | None = None

    @property
    def predicted_names(self) -> tuple[str, ...]:
        """The measured state channels, then any derived rates."""
        return self.sampling.state_names(self.channels)

    @property
    def memory_names(self) -> tuple[str, ...]:
        """The running means of states and inputs that the model predicts from."""
        return self.sampling.memory.names(self.predicted_names + self.input_names, self.dt)

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """`predicted_names`, `memory_names`, then the past inputs that are still on their way."""
        return self.predicted_names + self.memory_names + self.delay_line.names(self.input_names)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The input channels."""
        return self.channels.input

    @property
    def dt(self) -> float:
        """The length of a step, in seconds."""
        return self.sampling.timing.dt

    @property
    def delay(self) -> float:
        """The seconds from an input to its effect on the measured state."""
        return self.sampling.delay * self.dt

    @cached_property
    def delay_line(self) -> DelayLine:
        """What makes the delay."""
        return DelayLine(self.sampling.delay, len(self.input_names))

    @property
    def contact_states(self) -> list[int]:
        """The contact states in use."""
        return sorted(set(self.contacts[self.active].tolist()))

    @cached_property
    def distinct_modes(self) -> list[list[int]]:
        """The active modes, with those that have the same matrices together."""
        alike: dict[bytes, list[int]] = {}
        for mode in np.flatnonzero(self.active).tolist():
            alike.setdefault(self.core[mode].tobytes(), []).append(mode)
        return list(alike.values())

    @cached_property
    def dynamics(self) -> Floats:
        """`core` as maps to the change x⁺ − x."""
        return self.core - np.eye(*self.core.shape[1:])

    @cached_property
    def active_dynamics(self) -> Floats:
        """`dynamics`, without the retired modes."""
        return self.dynamics[self.active]

    @cached_property
    def active_guard(self) -> Floats:
        """`guard`, with the retired modes ruled out."""
        guard = self.guard.copy()
        guard[:, ~self.active, -1] = -np.inf
        return guard

    @property
    def unfit_reasons(self) -> list[str]:
        """Why a controller should not use this model. Empty if it is fit for control."""
        stated, quality = self.certificate, self.quality
        faults = {
            f'the verdict is "{stated.verdict}"': stated.verdict != "yes",
            "it has no input": not self.input_names,
            "its inputs were not excited": self.input_names and not quality.inputs_excited,
            "its held-out rollouts are not bounded": not quality.bounded,
            "it predicts little better than holding the last value": quality.lacks_skill,
            f"its tolerance has widened {stated.widening:.3g} times": stated.widening
            > MOST_WIDENING,
        }
        if self.body:
            faults["its state lacks the motion of its floating base"] = self.body.robot.is_floating
            faults[self.body.fault] = bool(self.body.fault)
        return [reason for reason, holds in faults.items() if holds]

    @property
    def fit_for_control(self) -> bool:
        """Whether it is certified, predicts held-out data well, and has real input gains."""
        return not self.unfit_reasons

    def band_at(self, ahead: ArrayLike) -> Floats:
        """Return the 90% band's half-widths so many steps ahead, as (..., `predicted_names`)."""
        untested = Band(np.zeros(0, np.int64), np.zeros((0, self.core.shape[1])))
        return (self.quality.band or untested).at(ahead)

    def contact_label(self, contact: int) -> str:
        """Return the contact state's number, with its name if it has one."""
        name = self.contact_names.get(contact)
        return f"{contact} ({name})" if name else str(contact)
