"""The switched model: x⁺ = A x + B u + c, with one (A, B, c) for each mode."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.errors import RenoError
from reno_ros.files import PathLike
from reno_ros.signals.recording import Recording
from reno_ros.switched.model import file, summary
from reno_ros.switched.model.affine import AffineMode
from reno_ros.switched.model.body_modes import matrices_along, mode_matrices, roll_body
from reno_ros.switched.model.misfits import misfits
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.model.prediction import Prediction, predict
from reno_ros.switched.model.rollout import UNKNOWN_MODE, roll

if TYPE_CHECKING:
    from reno_ros.body.surface import Surface

MAX_NAME_LENGTH = 100


class Trajectory(NamedTuple):
    """`states` is (..., steps + 1, states), from the start. `modes` is (..., steps)."""

    states: Floats
    modes: Ints


class Rollout(Trajectory):
    """A model's trajectory, with its `band`."""

    model: ModelParameters

    @property
    def band(self) -> Floats:
        """The truth is within `states` ± this nine times in ten. It is infinite where untested."""
        steps, width = self.states.shape[-2:]
        own = self.model.band_at(np.arange(steps))
        # A mean is no further off than its channel, and an input is known.
        known = np.pad(own, [(0, 0), (0, len(self.model.input_names))])
        whole = np.hstack([own, known[:, self.model.sampling.memory.columns]])[:, :width]
        whole = np.pad(whole, [(0, 0), (0, width - whole.shape[1])])
        return np.broadcast_to(whole, self.states.shape)


class Linearisation(NamedTuple):
    """x[k+1] = A[k] x[k] + B[k] u[k] + c[k] along a rollout. Each has the axes (..., steps)."""

    A: Floats
    B: Floats
    c: Floats
    rollout: Rollout


class SwitchedModel(ModelParameters):
    """A contact-mode switched linear model, as `identify` and the identifier node make it."""

    @classmethod
    def load(cls, path: PathLike) -> "SwitchedModel":
        """Read a model file. A damaged or edited one is refused."""
        return file.build_model(cls, file.read_json(path), str(path))

    @classmethod
    def from_json(cls, text: str) -> "SwitchedModel":
        """Read the text of a model file, as in the `json` field of `~/model`."""
        return file.build_model(cls, file.parse_json(text), "the text")

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, atomically."""
        file.write_model(self, path)

    @cached_property
    def matrices(self) -> Floats:
        """Each mode's [A B c] on `state_names` and `input_names`, as (modes, states, columns)."""
        return self._staged(self.core)

    @cached_property
    def full_guard(self) -> Floats:
        """The guard on the columns of `matrices`, with the retired modes ruled out."""
        return self._with_stages(self.active_guard)

    @cached_property
    def modes(self) -> tuple[AffineMode, ...]:
        """Each mode, by its number."""
        names = self.state_names, self.input_names
        return tuple(AffineMode(matrix, self.dt, *names) for matrix in self.matrices)

    @cached_property
    def undelayed(self) -> "SwitchedModel":
        """The model of the inputs as they act, for a caller who allows for `delay` itself."""
        return replace(self, sampling=replace(self.sampling, delay=0.0)) if self.delay else self

    @property
    def contact_doubt(self) -> str:
        """Says so if no contact was found, or only weakly, and what would help."""
        return summary.contact_doubt(self)

    @property
    def tips(self) -> tuple[str, ...]:
        """With a URDF, the links whose contacts it gives. Tip i is bit i of a contact state."""
        return self.body.robot.tips if self.body else ()

    @property
    def surfaces(self) -> "tuple[Surface, ...]":
        """With a URDF, the surfaces that were found and are still there."""
        return tuple(each for each in self.body.surfaces if each.active) if self.body else ()

    def at(self, state: ArrayLike) -> "SwitchedModel":
        """Return the model whose `modes` hold at this state. With no URDF they hold everywhere."""
        widths = len(self.state_names), len(self.predicted_names)
        pose = _finite("state", state, 1, widths)[..., : widths[1]]
        if pose.ndim > 1:
            raise RenoError(f"state must be one state, not the shape {pose.shape}")
        return replace(self, core=mode_matrices(self.body, pose), pose=pose) if self.body else self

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
        Start from an answer's `state`. One that ends with `predicted_names` will do too, less well:
        it and the first input are taken to have always held, and the states returned end there too.
        With a URDF, the calibrated body is simulated, and a tip's place chooses its surface.
        """
        widths = len(self.state_names), len(self.predicted_names)
        start, applied = (
            _finite("state", state, 1, widths),
            _finite("inputs", inputs, 2, (len(self.input_names),)),
        )
        last = np.asarray(last_mode)
        if last.dtype.kind not in "iu" or ((last < -1) | (last >= len(self.core))).any():
            raise RenoError(f"last_mode must be a whole number from -1 to {len(self.core) - 1}")
        try:
            batch = np.broadcast_shapes(start.shape[:-1], applied.shape[:-2], last.shape)
        except ValueError as error:
            raise RenoError(f"state, inputs and last_mode are different batches: {error}") from None
        count, (steps, width), states = int(np.prod(batch)), applied.shape[-2:], start.shape[-1]
        origins = np.broadcast_to(start, (*batch, states)).reshape(count, states)
        rows = np.broadcast_to(applied, (*batch, steps, width)).reshape(count, steps, width)
        lasts = np.broadcast_to(last, batch).ravel().astype(np.int64)
        if self.body:
            paths, modes = roll_body(self, origins, rows, lasts)
        else:
            paths, modes = self._rolled(origins, rows, lasts)
        paths = np.concatenate([origins[:, None], paths], axis=1)
        rollout = Rollout(paths.reshape(*batch, steps + 1, states), modes.reshape(*batch, steps))
        rollout.model = self
        return rollout

    def linearise(
        self, state: ArrayLike, inputs: ArrayLike, last_mode: ArrayLike = UNKNOWN_MODE
    ) -> Linearisation:
        """Return the matrices of each step of `rollout(state, inputs, last_mode)`.

        For a `state` that ends with `predicted_names`, u is the input that acts, after its delay,
        and c takes in what the memory adds along this rollout.
        """
        rollout = self.rollout(state, inputs, last_mode)
        states = rollout.states.shape[-1]
        along = matrices_along(self, *rollout, inputs) if self.body else self.core[rollout.modes]
        if states > self.core.shape[1]:
            along = self._staged(along)
        elif self.memory_names:
            along = np.delete(along, np.s_[-1 - len(self.memory_names) : -1], axis=-1)
            along[..., -1] += self._missing(along, rollout, np.asarray(inputs, float))
        return Linearisation(along[..., :states], along[..., states:-1], along[..., -1], rollout)

    def predict(self, log: Recording | PathLike, horizon: int = 1) -> Prediction:
        """Label each row of a log causally, and predict its state from `horizon` rows earlier."""
        return predict(self, log, horizon)

    def explains(self, points: Floats, changes: Floats) -> Bools:
        """Whether some mode predicts each step within the tolerance. Nothing is checked."""
        return misfits(self.active_dynamics, points, changes, self.certificate.tolerance) <= 1

    def rearranged(self, sources: Ints, active: Bools, contacts: Ints) -> "SwitchedModel":
        """Return the model whose mode i is this one's `sources[i]`."""
        detector = self.detector
        return replace(
            self,
            core=self.core[sources],
            standard_errors=self.standard_errors[sources],
            contacts=contacts,
            classes=self.classes[sources],
            samples=self.samples[sources] * active,
            active=active,
            detector=detector.rearranged(sources) if isinstance(detector, ModeFilter) else detector,
            guard=self.guard[np.ix_(sources, sources)],
        )

    @property
    def findings(self) -> dict[str, str]:
        """The summary's sentences by topic."""
        return summary.findings(self)

    def summary(self) -> str:
        """Describe the model in a few lines."""
        return "\n".join(filter(None, self.findings.values()))

    def heading(self, modes: list[int]) -> str:
        """Describe one of `distinct_modes`."""
        contacts = dict.fromkeys(self.contact_label(int(self.contacts[mode])) for mode in modes)
        numbers, steps = " and ".join(map(str, modes)), self.samples[modes].sum()
        return f"Mode {numbers}, contact state {' and '.join(contacts)}, {steps} steps"

    def __str__(self) -> str:
        if self.body:
            return self.summary()
        inputs = [f"delayed({name})" if self.delay else name for name in self.input_names]
        names = self.predicted_names, (*inputs, *self.memory_names)
        blocks = [
            f"{self.heading(modes)}\n{AffineMode(self.core[modes[0]], self.dt, *names)}"
            for modes in self.distinct_modes
        ]
        return "\n\n".join([self.summary(), *blocks])

    def __repr__(self) -> str:
        return f"<SwitchedModel: {summary.headline(self)}>"

    def _rolled(self, origins: Floats, inputs: Floats, lasts: Ints) -> tuple[Floats, Ints]:
        """Return the states after each step of (runs, steps, inputs), as wide as the origins."""
        (runs, steps, width), memory = inputs.shape, self.sampling.memory
        starts, stages = np.split(origins, [self.core.shape[1] + len(memory)], axis=1)
        acting, stages = self.delay_line.along(stages, inputs)
        if starts.shape[1] < self.core.shape[1] + len(memory):
            held = np.hstack([starts, acting[:, :1].sum(axis=1)])
            starts = np.hstack([starts, held[:, memory.columns]])
        rows, spans = acting.reshape(runs * steps, width), np.arange(runs)[:, None] + np.arange(2)
        arguments = starts, lasts, rows, np.ones(len(rows)), steps * spans, steps, memory
        paths, modes = roll(self.dynamics, self.active_guard, *arguments)
        return np.concatenate([paths[..., : origins.shape[1]], stages], axis=2), modes

    def _missing(self, along: Floats, rollout: Rollout, inputs: Floats) -> Floats:
        """Return what matrices on [x, the input that acts, 1] leave out of each step."""
        runs = int(np.prod(rollout.modes.shape[:-1]))
        inputs = np.broadcast_to(inputs, (*rollout.modes.shape, inputs.shape[-1]))
        acting = self.delay_line.along(
            np.empty((runs, 0)), inputs.reshape(runs, *inputs.shape[-2:])
        )
        points = np.concatenate([rollout.states[..., :-1, :], acting[0].reshape(inputs.shape)], -1)
        reached = (along[..., :-1] @ points[..., None])[..., 0] + along[..., -1]
        return rollout.states[..., 1:, :] - reached

    def _staged(self, core: Floats) -> Floats:
        """Add the memory's and the delay line's rows to matrices (..., states, columns)."""
        means = self.sampling.memory.matrix(self.core.shape[1] + len(self.input_names))
        stages = np.pad(
            self.delay_line.matrices()[0], [(0, 0), (self.core.shape[1] + len(means), 1)]
        )
        rows = np.vstack([self._with_stages(means), stages])
        tiled = np.broadcast_to(rows, (*core.shape[:-2], *rows.shape))
        return np.concatenate([self._with_stages(core), tiled], axis=-2)

    def _with_stages(self, weights: Floats) -> Floats:
        """Turn weights on [x, the input that acts, means, 1] into [x, means, stages, u, 1]."""
        edges = self.core.shape[1], self.core.shape[1] + len(self.input_names), -1
        states, acting, means, ones = np.split(weights, edges, axis=-1)
        return np.concatenate([states, means, acting @ self.delay_line.matrices()[1], ones], -1)


def _finite(name: str, values: ArrayLike, axes: int, widths: tuple[int, ...]) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise RenoError(f"{name} must be an array of numbers: {error}") from None
    if array.ndim < axes or array.shape[-1] not in widths:
        wanted = f"(..., {'steps, ' * (axes - 1)}{widths[0]})"
        raise RenoError(f"{name} must have the shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        raise RenoError(f"{name} holds NaN or infinity")
    return array
