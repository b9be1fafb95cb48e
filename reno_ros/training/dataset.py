"""The user's arrays: checked, split, and summarised as a signature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from reno_ros.arrays import Floats
from reno_ros.errors import RenoError
from reno_ros.operators.axes import Axis
from reno_ros.operators.fields import Singles, as_singles, chunks, per_axis
from reno_ros.operators.frames import Frame, Shape
from reno_ros.operators.signature import (
    LARGEST,
    MAX_AXES,
    MAX_CHANNELS,
    Channel,
    Geometry,
    Signature,
)
from reno_ros.training.settings import Description

# By the number of axes. A transform's cost is cubic in the modes of a 2D band.
MAX_MODES = {1: 256, 2: 64, 3: 24}
MAX_POINTS = {1: 1024, 2: 128, 3: 32}
# The RMS, in standard deviations, that the automatic band may leave out along each axis.
BAND_LOSS = 1e-3
MIN_SAMPLES, MIN_RUNS = 4, 4


@dataclass(frozen=True)
class Samples:
    """(samples, channels, *grid) inputs and outputs, and (samples, parameters) scalars.

    An output is NaN where it is unknown. Each `steps` samples in a row are one run, in which a
    sample's output is the next one's first input channels.
    """

    inputs: Singles
    outputs: Singles
    parameters: Singles
    steps: int = 1
    is_stepped: bool = False

    @classmethod
    def checked(
        cls, inputs: ArrayLike, outputs: ArrayLike, parameters: ArrayLike | None = None
    ) -> "Samples":
        """Convert the arrays, or raise a `RenoError` that says what is wrong with them."""
        given, wanted = as_singles(inputs, "inputs"), as_singles(outputs, "outputs")
        for name, array in ("inputs", given), ("outputs", wanted):
            if not 1 <= array.ndim - 2 <= MAX_AXES or min(array.shape[2:]) < 3:
                raise RenoError(
                    f"{name} must be (samples, channels, *grid), with 1 to {MAX_AXES} axes "
                    f"of at least 3 points, not {array.shape}"
                )
            if not 1 <= array.shape[1] <= MAX_CHANNELS:
                raise RenoError(f"{name} has {array.shape[1]} channels; use 1 to {MAX_CHANNELS}")
        if given.ndim != wanted.ndim or len(given) != len(wanted):
            raise RenoError(f"inputs {given.shape} and outputs {wanted.shape} do not pair up")
        if len(given) < MIN_SAMPLES:
            raise RenoError(f"training needs at least {MIN_SAMPLES} samples, not {len(given)}")
        absent = np.empty((len(given), 0))
        scalars = as_singles(absent if parameters is None else parameters, "parameters")
        if scalars.ndim not in (1, 2) or len(scalars) != len(given):
            raise RenoError(f"parameters needs a row for each of {len(given)} samples")
        samples = cls(given, wanted, scalars[:, None] if scalars.ndim == 1 else scalars)
        _require_finite(inputs=given, parameters=scalars)
        _require_known(wanted)
        return samples

    @classmethod
    def of_runs(
        cls,
        trajectories: ArrayLike,
        controls: ArrayLike | None = None,
        parameters: ArrayLike | None = None,
    ) -> "Samples":
        """Return every step of some runs. The arrays are as `train_rollouts` takes them."""
        states = as_singles(trajectories, "trajectories")
        if not 1 <= states.ndim - 3 <= MAX_AXES or states.shape[1] < 2:
            raise RenoError(
                "trajectories must be (runs, steps + 1, channels, *grid), with at least one step "
                f"and 1 to {MAX_AXES} axes, not {states.shape}"
            )
        runs, steps, grid = len(states), states.shape[1] - 1, states.shape[3:]
        if runs < MIN_RUNS:
            raise RenoError(
                f"training holds out whole runs, and needs at least {MIN_RUNS}, not {runs}: "
                "cut a long run into several"
            )
        given = states[:, 1:, :0] if controls is None else as_singles(controls, "controls")
        if given.shape[:2] + given.shape[3:] != (runs, steps, *grid):
            shape = ", ".join(map(str, [runs, steps, "channels", *grid]))
            raise RenoError(
                f"controls must be ({shape}), not {given.shape}. Scalars go in `parameters`"
            )
        absent = np.empty((runs, 0))
        scalars = as_singles(absent if parameters is None else parameters, "parameters")
        if scalars.shape[:1] != (runs,) or scalars.shape[1:-1] not in ((), (steps,)):
            raise RenoError(
                f"parameters must be ({runs}, {steps}, scalars) or ({runs}, scalars), "
                f"not {scalars.shape}"
            )
        _require_finite(trajectories=states, controls=given, parameters=scalars)
        if scalars.ndim < 3:
            scalars = np.repeat(np.column_stack([scalars])[:, None], steps, axis=1)
        arrays = np.concatenate([states[:, :-1], given], axis=2), states[:, 1:], scalars
        inputs, outputs, rows = (each.reshape(runs * steps, *each.shape[2:]) for each in arrays)
        return replace(cls.checked(inputs, outputs, rows), steps=steps, is_stepped=True)

    @property
    def arrays(self) -> tuple[Singles, Singles, Singles]:
        """The inputs, the outputs and the parameters."""
        return self.inputs, self.outputs, self.parameters

    def __getitem__(self, rows: Any) -> "Samples":
        """Return some of the samples, which are then no longer runs."""
        return Samples(self.inputs[rows], self.outputs[rows], self.parameters[rows])

    def __len__(self) -> int:
        return len(self.inputs)

    def split(self, share: float, seed: int) -> tuple["Samples", "Samples"]:
        """Return the samples to train on, and this share of the runs, held out at random."""
        order = np.random.default_rng(seed).permutation(len(self) // self.steps)
        count = min(max(round(share * len(order)), 1), len(order) - 2)
        kept, held = (
            replace(
                self[(runs[:, None] * self.steps + np.arange(self.steps)).ravel()],
                steps=self.steps,
                is_stepped=self.is_stepped,
            )
            for runs in (order[count:], order[:count])
        )
        return kept, held

    def on_grid(self, geometry: Geometry) -> "Samples":
        """Return the samples on the model's own grid."""

        def resampled(fields: Singles, band: Frame) -> Singles:
            if fields.shape[2:] == geometry.grid:
                return fields
            parts = [band.project(part, geometry.grid) for part in chunks(filled(fields))]
            values = np.concatenate(parts, dtype=np.float32)
            if (gaps := np.isnan(fields)).any():
                ratios = np.divide(values.shape, fields.shape)
                values[ndimage.zoom(gaps, ratios, order=0, mode="nearest", grid_mode=True)] = np.nan
            return values

        inputs = resampled(self.inputs, geometry.input)
        return replace(self, inputs=inputs, outputs=resampled(self.outputs, geometry.output))


def filled(fields: Singles) -> Singles:
    """Return fields with each NaN replaced by the nearest value, or else by its channel's mean."""
    gaps = np.isnan(fields)
    if not gaps.any():
        return fields
    whole = fields.copy()
    for index in map(tuple, np.argwhere(gaps.reshape(*gaps.shape[:2], -1).any(axis=2))):
        if gaps[index].all():
            whole[index] = np.nanmean(fields[:, index[1]])
        else:
            nearest = ndimage.distance_transform_edt(gaps[index], None, False, True)
            whole[index] = fields[index][tuple(nearest)]
    return whole


def _require_finite(**arrays: Singles) -> None:
    for name, array in arrays.items():
        usable = (np.abs(array) < LARGEST).all(axis=tuple(range(1, array.ndim)))
        if not usable.all():
            raise RenoError(
                f"{name}[{usable.argmin()}] is not finite, or is beyond {LARGEST}. Only `outputs` "
                "may have gaps: fill these, and mark them in a channel of their own"
            )


def _require_known(outputs: Singles) -> None:
    """Raise unless the outputs are finite or NaN, and each sample and channel has some value."""
    grid = tuple(range(2, outputs.ndim))
    if (huge := (np.abs(outputs) >= LARGEST).any(axis=(1, *grid))).any():
        raise RenoError(f"outputs[{huge.argmax()}] is infinite, or is beyond {LARGEST}")
    empty = np.asarray(np.isnan(outputs).all(axis=grid))
    for place, missing in ("", empty.all(axis=1)), (":, ", empty.all(axis=0)):
        if missing.any():
            raise RenoError(f"outputs[{place}{missing.argmax()}] is not finite anywhere")


def signature_of(samples: Samples, description: Description) -> Signature:
    """Choose the bands and the grid, and record each channel's range."""
    count = samples.inputs.ndim - 2
    if max(description.periodic_axes, default=0) >= count:
        raise RenoError(f"periodic_axes counts from 0, and the data have {count} axes")
    if samples.is_stepped and description.output_names:
        raise RenoError(
            "a run's outputs are its state: name that, then the controls, in input_names"
        )
    periodic = [description.periodic or i in description.periodic_axes for i in range(count)]
    axes = tuple(map(Axis, periodic, per_axis(description.centring or [""], count, "centring")))
    outputs = filled(samples.outputs)
    bands = [_band(each, axes, description.modes) for each in (samples.inputs, outputs)]
    if samples.is_stepped:
        bands = [tuple(map(max, *bands))] * 2  # An answer is the next input.
    finest = map(max, samples.inputs.shape[2:], samples.outputs.shape[2:])
    geometry = Geometry(
        periodic=tuple(periodic),
        centring=tuple(axis.centring for axis in axes),
        extent=per_axis(description.extent, count, "extent"),
        grid=tuple(min(points, MAX_POINTS[count]) for points in finest),
        input_modes=bands[0],
        output_modes=bands[1],
    )
    given = _channels(samples.inputs, description.input_names, "input", geometry.input)
    wanted = _channels(outputs, description.output_names, "output", geometry.output)
    if samples.is_stepped:
        wanted = tuple(
            replace(state, low=min(state.low, after.low), high=max(state.high, after.high))
            for state, after in zip(given, wanted, strict=False)
        )
        given = wanted + given[len(wanted) :]
    scalars = _channels(samples.parameters, description.parameter_names, "parameter")
    return Signature(geometry, given, wanted, scalars)


def _band(fields: Singles, axes: tuple[Axis, ...], asked: Sequence[int]) -> Shape:
    """Return the narrowest band that holds every channel to within `BAND_LOSS`."""
    whole = Frame.of_grid(axes, fields.shape[2:])
    most = MAX_MODES[len(axes)]
    if max(asked, default=0) > most:
        raise RenoError(f"with {len(axes)} axes, modes is at most {most}")
    if asked:
        return whole.narrowed(per_axis(asked, len(axes), "modes")).modes
    energy = np.sum([np.square(whole.analyse(part)).sum(axis=0) for part in chunks(fields)], axis=0)
    allowed = len(fields) * (BAND_LOSS * _moments(fields)[1][:, None]) ** 2
    modes = []
    for dimension, axis in zip(whole.dimensions, axes, strict=True):
        each = np.moveaxis(energy, dimension, 1).reshape(len(allowed), whole.modes[dimension], -1)
        tails = each.sum(axis=2)[:, ::-1].cumsum(axis=1)
        needed = max(int((tails > allowed).sum(axis=1).max()), 3)
        modes.append(min(needed + axis.periodic, most))
    return whole.narrowed(modes).modes


def _moments(values: Singles) -> tuple[Floats, Floats]:
    """Return each channel's mean and deviation. A constant channel's size stands for the latter."""
    others = (0, *range(2, values.ndim))
    mean = values.mean(axis=others, dtype=float, keepdims=True)
    squares = sum(np.square(part - mean).sum(axis=others) for part in chunks(values))
    deviation, mean = np.sqrt(squares * values.shape[1] / values.size), mean.ravel()
    size = np.where(np.abs(mean) > 1 / LARGEST, np.abs(mean), 1.0)
    return mean, np.where(deviation > 1 / LARGEST, deviation, size)


def _channels(
    values: Singles, names: Sequence[str], role: str, band: Frame | None = None
) -> tuple[Channel, ...]:
    count = values.shape[1]
    if names and len(names) != count:
        raise RenoError(f"{role}_names has {len(names)} entries, and the data have {count}")
    if not count:
        return ()
    means, deviations = _moments(values)
    roughness = _roughness(values, band) / deviations if band else np.zeros(count)
    lows, highs = _span(values, band)
    channels = []
    for index, label in enumerate(names or [f"{role}{index}" for index in range(count)]):
        name, _, unit = label.partition(":")
        span = lows[index], highs[index]
        channels.append(
            Channel(name, unit, means[index], deviations[index], *span, roughness[index])
        )
    return tuple(channels)


def _span(values: Singles, band: Frame | None) -> tuple[Floats, Floats]:
    """Return each channel's least and greatest value, between the samples too."""
    others, extremes = (0, *range(2, values.ndim)), []
    for part in chunks(values):
        seen = [part, band.project(part, [2 * modes for modes in band.modes])] if band else [part]
        extremes += [reduce(each, axis=others) for each in seen for reduce in (np.min, np.max)]
    return np.min(extremes, axis=0), np.max(extremes, axis=0)


def _roughness(fields: Singles, band: Frame) -> Floats:
    """Return each channel's greatest RMS outside the band.

    Where the band fills the grid, the data cannot show what a finer grid would find beyond it.
    The grid's top octave stands in for that.
    """
    whole = Frame.of_grid(band.axes, fields.shape[2:])
    sizes = zip(band.modes, whole.modes, strict=True)
    inner = band.narrowed([modes if modes < most else (most + 1) // 2 for modes, most in sizes])
    return np.max([inner.aliasing_error(part).max(axis=0) for part in chunks(fields)], axis=0)
