"""What an operator takes and gives: its geometry, and its channels with their training range."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reno_ros.errors import RenoError
from reno_ros.operators.axes import CENTRINGS, Axis
from reno_ros.operators.frames import Frame
from reno_ros.settings import Settings, setting

MAX_AXES = 3
MAX_CHANNELS = 64
MAX_MODEL_POINTS = 1024
# Leaves room to square a value in float32.
LARGEST = 1e18


@dataclass(frozen=True)
class Channel(Settings):
    """One named field or scalar parameter, as it was in the training data."""

    name: str = setting("", "What the channel holds.")
    unit: str = setting("", "The unit of its values.")
    mean: float = setting(0.0, "Its mean.", low=-LARGEST, high=LARGEST)
    deviation: float = setting(1.0, "Its standard deviation.", low=1 / LARGEST, high=LARGEST)
    low: float = setting(0.0, "Its least value.", low=-LARGEST, high=LARGEST)
    high: float = setting(0.0, "Its greatest value.", low=-LARGEST, high=LARGEST)
    roughness: float = setting(
        0.0, "The most RMS, in deviations, outside the band or in the grid's top octave.", low=0
    )
    top_span: float = setting(
        0.0, "What the margin above `high` is a share of. 0 is the whole range.", low=0
    )

    @property
    def span(self) -> float:
        """The range of the values that matter."""
        return self.top_span or self.high - self.low


@dataclass(frozen=True)
class Geometry(Settings):
    """The domain, the graph's own grid and the bands. Each list has one entry an axis."""

    periodic: tuple[bool, ...] = setting((), "Whether the axis wraps around.")
    centring: tuple[str, ...] = setting((), "Where its samples lie.", choices=CENTRINGS)
    extent: tuple[float, ...] = setting((), "Its length.", low=1 / LARGEST, high=LARGEST)
    grid: tuple[int, ...] = setting((), "The graph's points.", low=2, high=MAX_MODEL_POINTS)
    input_modes: tuple[int, ...] = setting((), "Modes that the model sees.", low=1)
    output_modes: tuple[int, ...] = setting((), "Modes in its answer.", low=1)
    nyquist: bool = setting(False, "The bands take in each grid's Nyquist mode.")

    def __post_init__(self) -> None:
        super().__post_init__()
        lengths = {len(entries) for entries in vars(self).values() if isinstance(entries, tuple)}
        if len(lengths) > 1 or not 1 <= len(self.grid) <= MAX_AXES:
            raise RenoError(f"a geometry needs one entry for each of 1 to {MAX_AXES} axes")
        held = Frame.of_grid(self.axes, self.grid)
        if any(held.narrowed(frame.modes) != frame for frame in (self.input, self.output)):
            raise RenoError(f"the grid {self.grid} cannot hold the model's bands")

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        """How the graph's own grid samples each axis."""
        return self.centred(self.centring)

    def centred(self, centring: Sequence[str]) -> tuple[Axis, ...]:
        """Return the axes of a grid with this centring."""
        return tuple(
            Axis(*each, self.nyquist) for each in zip(self.periodic, centring, strict=True)
        )

    @cached_property
    def input(self) -> Frame:
        """The band that the model sees."""
        return Frame(self.axes, self.input_modes)

    @cached_property
    def output(self) -> Frame:
        """The band that its answers lie in."""
        return Frame(self.axes, self.output_modes)


@dataclass(frozen=True)
class Signature:
    """An operator's geometry and channels."""

    geometry: Geometry
    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]
    parameters: tuple[Channel, ...] = ()

    def __post_init__(self) -> None:
        most = max(len(self.inputs), len(self.outputs), len(self.parameters))
        if not self.inputs or not self.outputs or most > MAX_CHANNELS:
            raise RenoError(f"an operator has 1 to {MAX_CHANNELS} input and output channels")

    @property
    def output_shape(self) -> tuple[int, ...]:
        """One answer's shape on the graph's own grid."""
        return (len(self.outputs), *self.geometry.grid)

    def require_sample(self, shape: tuple[int, ...]) -> None:
        """Raise unless one sample's inputs may have this shape."""
        count, channels = len(self.geometry.axes), len(self.inputs)
        if len(shape) != 1 + count or shape[0] != channels or min(shape) < 1:
            wanted = ", ".join(["samples", str(channels), *["points"] * count])
            raise RenoError(f"inputs must be ({wanted}), and each sample here is {shape}")

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Signature":
        """Undo `dataclasses.asdict`."""
        inputs, outputs, parameters = (
            tuple(Channel(**entry) for entry in data[role])
            for role in ("inputs", "outputs", "parameters")
        )
        return cls(Geometry(**data["geometry"]), inputs, outputs, parameters)
