"""The switched model: x⁺ = A x + B u + c, with one (A, B, c) for each mode."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.recording import Recording
from reno_ros.switched.affine import AffineMode
from reno_ros.switched.filter import ModeFilter
from reno_ros.switched.misfits import misfits
from reno_ros.switched.regression import Standardiser
from reno_ros.switched.rollout import UNKNOWN_MODE, roll
from reno_ros.switched.trust import Certificate, Quality

if TYPE_CHECKING:
    from reno_ros.switched.prediction import Prediction

MAX_NAME_LENGTH = 100


class Rollout(NamedTuple):
    """`states` is (..., steps + 1, states), from the start. `modes` is (..., steps)."""

    states: Floats
    modes: Ints


class Linearisation(NamedTuple):
    """x[k+1] = A[k] x[k] + B[k] u[k] + c[k] along a rollout. Each has the axes (..., steps)."""

    A: Floats
    B: Floats
    c: Floats
    rollout: Rollout


@dataclass(frozen=True, eq=False, repr=False)
class SwitchedModel:
    """A contact-mode switched linear model, as `identify` and the identifier node make it.

    `matrices` (modes, states, states + inputs + 1) holds each mode's [A B c], and
    `standard_errors` their uncertainty. `contacts` gives each mode's contact state, and `samples`
    the steps that it was fitted to. `scale` has the mean and spread of those steps' [x, u].
    """

    channels: Channels
    sampling: Sampling
    matrices: Floats
    standard_errors: Floats
    contacts: Ints
    samples: Ints
    filter: ModeFilter
    guard: Floats
    scale: Standardiser
    certificate: Certificate
    quality: Quality
    contact_names: Mapping[int, str] = field(default_factory=dict)
    revision: int = 1

    @classmethod
    def load(cls, path: PathLike) -> "SwitchedModel":
        """Read a model file. A damaged or edited one is refused."""
        from reno_ros.switched.model_file import read_model

        return read_model(path)

    @classmethod
    def from_json(cls, text: str) -> "SwitchedModel":
        """Read the text of a model file, as in the `json` field of `~/model`."""
        from reno_ros.switched.model_file import parse_model

        return parse_model(text)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically."""
        from reno_ros.switched.model_file import write_model

        write_model(self, path)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The measured state channels, then any derived rates."""
        return self.sampling.state_names(self.channels)

    @property
    def input_names(self) -> tuple[str, ...]:
        """The input channels."""
        return self.channels.input

    @property
    def dt(self) -> float:
        """The length of a step, in seconds."""
        return self.sampling.timing.dt

    @property
    def active(self) -> Bools:
        """False for a mode that a refit retired. It keeps its number, and is never chosen."""
        return self.filter.active

    @property
    def contact_states(self) -> list[int]:
        """The contact states in use."""
        return sorted(set(self.contacts[self.active].tolist()))

    @cached_property
    def dynamics(self) -> Floats:
        """`matrices` as maps to the change x⁺ − x."""
        return self.matrices - np.eye(*self.matrices.shape[1:])

    @cached_property
    def modes(self) -> tuple[AffineMode, ...]:
        """Each mode, by its number."""
        names = self.state_names, self.input_names
        return tuple(AffineMode(matrix, self.dt, *names) for matrix in self.matrices)

    @property
    def unfit_reasons(self) -> list[str]:
        """Why a controller should not use this model. Empty if it is fit for control."""
        faults = {
            f'the verdict is "{self.certificate.verdict}"': self.certificate.verdict != "yes",
            "it has no input": not self.input_names,
            "its inputs were not excited": self.input_names and not self.quality.inputs_excited,
            "its held-out rollouts are not bounded": not self.quality.bounded,
        }
        return [reason for reason, holds in faults.items() if holds]

    @property
    def fit_for_control(self) -> bool:
        """Whether the verdict is "yes", the inputs were excited and rollouts are bounded."""
        return not self.unfit_reasons

    def contact_label(self, contact: int) -> str:
        """Return the contact state's number, with its name if it has one."""
        name = self.contact_names.get(contact)
        return f"{contact} ({name})" if name else str(contact)

    def named(self, contact: int, name: str) -> "SwitchedModel":
        """Return the model with this name given to a contact state, and taken from any other."""
        if contact not in self.contact_states:
            raise RenoError(
                f"there is no contact state {contact}: choose from {self.contact_states}"
            )
        if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
            raise RenoError(f"a name must be printable text of 1 to {MAX_NAME_LENGTH} characters")
        others = {number: text for number, text in self.contact_names.items() if text != name}
        return replace(self, contact_names={**others, contact: name})

    def rollout(self, state: ArrayLike, inputs: ArrayLike, last_mode: ArrayLike = -1) -> Rollout:
        """Simulate from `state` (..., states) under `inputs` (..., steps, inputs).

        The guard chooses each step's mode. `last_mode` (...) is the mode of the step that ended in
        `state`, or −1 if it is not known. Leading axes broadcast, and are the batch.
        """
        start = _finite("state", state, 1, len(self.state_names))
        applied = _finite("inputs", inputs, 2, len(self.input_names))
        last = np.asarray(last_mode)
        if last.dtype.kind not in "iu" or ((last < -1) | (last >= len(self.matrices))).any():
            raise RenoError(f"last_mode must be a whole number from -1 to {len(self.matrices) - 1}")
        try:
            batch = np.broadcast_shapes(start.shape[:-1], applied.shape[:-2], last.shape)
        except ValueError as error:
            raise RenoError(f"state, inputs and last_mode are different batches: {error}") from None
        count, (steps, width), states = int(np.prod(batch)), applied.shape[-2:], start.shape[-1]
        origins = np.broadcast_to(start, (*batch, states)).reshape(count, states)
        rows = np.broadcast_to(applied, (*batch, steps, width)).reshape(count * steps, width)
        spans = steps * (np.arange(count)[:, None] + np.arange(2))
        lasts = np.broadcast_to(last, batch).ravel().astype(np.int64)
        paths, modes = self.roll(origins, lasts, rows, np.ones(len(rows)), spans, steps)
        paths = np.concatenate([origins[:, None], paths], axis=1)
        return Rollout(paths.reshape(*batch, steps + 1, states), modes.reshape(*batch, steps))

    def linearise(
        self, state: ArrayLike, inputs: ArrayLike, last_mode: ArrayLike = UNKNOWN_MODE
    ) -> Linearisation:
        """Return the matrices of each step of `rollout(state, inputs, last_mode)`."""
        rollout, states = self.rollout(state, inputs, last_mode), len(self.state_names)
        along = self.matrices[rollout.modes]
        return Linearisation(along[..., :states], along[..., states:-1], along[..., -1], rollout)

    def predict(self, log: Recording | PathLike, horizon: int = 1) -> "Prediction":
        """Label each row of a log causally, and predict its state from `horizon` rows earlier."""
        from reno_ros.switched.prediction import predict

        return predict(self, log, horizon)

    def explains(self, points: Floats, changes: Floats) -> Bools:
        """Whether some mode predicts each step within the tolerance. Nothing is checked."""
        return misfits(self.active_dynamics, points, changes, self.certificate.tolerance) <= 1

    def roll(self, *arguments: Any) -> tuple[Floats, Ints]:
        """Call `rollout.roll` with this model's dynamics and guard. Nothing is checked."""
        return roll(self.dynamics, self.active_guard, *arguments)

    def rearranged(self, sources: Ints, active: Bools, contacts: Ints) -> "SwitchedModel":
        """Return the model whose mode i is this one's `sources[i]`."""
        return replace(
            self,
            matrices=self.matrices[sources],
            standard_errors=self.standard_errors[sources],
            contacts=contacts,
            samples=self.samples[sources] * active,
            filter=self.filter.rearranged(sources, active),
            guard=self.guard[np.ix_(sources, sources)],
        )

    def summary(self) -> str:
        """Describe the model in a few lines."""
        control = "; ".join(self.unfit_reasons)
        lines = [
            f"{self.active.sum()} mode(s) in {len(self.contact_states)} contact state(s), "
            f"dt = {self.dt:.6g} s",
            f"Certificate {self.certificate}.",
            *([str(self.quality)] if self.active.sum() > 1 else []),
            f"Not fit for control: {control}." if control else "Fit for control.",
            *(f"Never excited: {direction}" for direction in self.quality.unexcited),
        ]
        return "\n".join(lines)

    def __str__(self) -> str:
        blocks = [self.summary()]
        for number in np.flatnonzero(self.active):
            contact = self.contact_label(int(self.contacts[number]))
            heading = f"Mode {number}, contact state {contact}, {self.samples[number]} steps"
            blocks.append(f"{heading}\n{self.modes[number]}")
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return f"<SwitchedModel: {self.summary().splitlines()[0]}>"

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


def _finite(name: str, values: ArrayLike, axes: int, width: int) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise RenoError(f"{name} must be an array of numbers: {error}") from None
    if array.ndim < axes or array.shape[-1] != width:
        wanted = f"(..., {'steps, ' * (axes - 1)}{width})"
        raise RenoError(f"{name} must have the shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        raise RenoError(f"{name} holds NaN or infinity")
    return array
