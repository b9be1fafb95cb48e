"""Between a frame's messages and a model's arrays: units, cropping, axes and missing pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nav_msgs.msg import OccupancyGrid

from reno_ros.errors import RenoError
from reno_ros.nodes.rasters import FULL_CELL, Pixels, Raster, pixels_of, usual_scale
from reno_ros.operators.fields import Singles
from reno_ros.operators.missing import fill_missing
from reno_ros.operators.resampler import MAX_SAMPLE_VALUES
from reno_ros.operators.signature import Signature
from reno_ros.settings import Settings, setting

# A grid's size may differ from the model's by this share, since it is rounded to whole cells.
_SIZE_TOLERANCE = 0.02


@dataclass(frozen=True)
class FrameSettings(Settings):
    """Which topics feed the first of `models`. Lists have one entry a channel, or one for all."""

    input_topics: tuple[str, ...] = setting(
        (), "Images or occupancy grids that hold the first model's input channels, in order."
    )
    input_scales: tuple[float, ...] = setting(
        (), "What one count is worth. Empty or 0 is 1 mm for 16UC1, 0.01 for a grid, else 1."
    )
    input_offsets: tuple[float, ...] = setting((), "What is added after scaling.")
    parameter_topics: tuple[str, ...] = setting(
        (), "For each of the model's scalars: TOPIC, TOPIC/FIELD, or a number in quotes."
    )
    output_topics: tuple[str, ...] = setting((), "One for each output. Empty is ~/output/NAME.")
    output_scales: tuple[float, ...] = setting(
        (), "What one count is worth. Empty or 0 is 1 for an image, and for a grid 1% of the range."
    )
    output_offsets: tuple[float, ...] = setting(
        (), "What a count of 0 is worth. Empty is 0, or with a grid's own scale the range's bottom."
    )
    crop: tuple[int, ...] = setting(
        (), "The part of an image that the model covers: x, y, width, height.", low=0
    )
    output_size: tuple[int, ...] = setting(
        (), "The output images' width and height. Empty is the input's.", low=1, high=4096
    )
    transpose: bool = setting(False, "The model's first axis is x, and not the rows.")
    extent_unit: float = setting(
        1.0, "Metres in a unit of the model's extent. 0 accepts a grid of any size.", low=0
    )
    max_missing: float = setting(
        0.05, "The share of a frame's pixels that may be missing, and filled.", low=0, high=0.9
    )
    missing_values: tuple[float, ...] = setting(
        (), "What missing pixels stand for, however many. Empty fills them from their neighbours."
    )
    max_age: float = setting(
        2.5, "Seconds for which a message is used, unless latched. 0 is for ever.", low=0
    )


class MissingPixels(RenoError):
    """More of a frame is missing than may be filled."""


class FrameCodec:
    """Raises a `RenoError` unless the settings fit the model."""

    def __init__(self, settings: FrameSettings, signature: Signature) -> None:
        self._settings, self.signature = settings, signature
        if (axes := len(signature.geometry.axes)) != 2:
            raise RenoError(f"input_topics needs a model with 2 axes, and the first has {axes}")
        if settings.crop and (len(settings.crop) != 4 or min(settings.crop[2:]) < 1):
            raise RenoError(f"crop is x, y, width and height, not {list(settings.crop)}")
        if len(settings.output_size) not in (0, 2):
            raise RenoError(
                f"output_size is a width and a height, not {list(settings.output_size)}"
            )
        self._scales, self._offsets, self._stand_ins = (
            self._listed(name, "inputs", 0, 1)
            for name in ("input_scales", "input_offsets", "missing_values")
        )
        scales, offsets = (
            self._listed(f"output_{n}s", "outputs", 0, 1) for n in ("scale", "offset")
        )
        self._listed("output_topics", "outputs", 0)
        self._listed("parameter_topics", "parameters")
        self._image_scaling = [scale or 1.0 for scale in scales], [each or 0.0 for each in offsets]
        self._grid_scaling: tuple[list[float], list[float]] = [], []
        for channel, scale, offset in zip(signature.outputs, scales, offsets, strict=True):
            whole = (channel.high - channel.low or channel.deviation) / FULL_CELL
            self._grid_scaling[0].append(scale or whole)
            self._grid_scaling[1].append(
                (0.0 if scale else channel.low) if offset is None else offset
            )
        # For each input channel that has come: how its counts were read.
        self.rules: dict[int, tuple[float, float]] = {}

    def pixels(self, message: Raster) -> Pixels:
        """Return the part of a message that the model covers."""
        pixels = pixels_of(message)
        if pixels.counts.size > MAX_SAMPLE_VALUES:
            raise RenoError(f"the frame has more than {MAX_SAMPLE_VALUES} values")
        if not self._settings.crop or isinstance(message, OccupancyGrid):
            return pixels
        x, y, width, height = self._settings.crop
        if x + width > message.width or y + height > message.height:
            raise RenoError(f"crop leaves the image, of {message.width} × {message.height} pixels")
        return Pixels(pixels.counts[:, y : y + height, x : x + width], pixels.blank)

    def inputs(self, messages: Sequence[Raster], parts: Sequence[Pixels]) -> tuple[Singles, int]:
        """Return the model's (channels, *grid) input, and how many pixels were filled."""
        self._require_one_place(messages, parts)
        channels, filled = self.signature.inputs, 0
        planes = [
            (message, part, counts)
            for message, part in zip(messages, parts, strict=True)
            for counts in part.counts
        ]
        if len(planes) != len(channels):
            names = [channel.name for channel in channels]
            raise RenoError(f"the topics hold {len(planes)} channels, for the inputs {names}")
        inputs = np.empty((len(channels), *parts[0].counts.shape[1:]), np.float32)
        for index, (message, part, counts) in enumerate(planes):
            scale = self._scales[index] or usual_scale(message, channels[index].unit)
            plane, offset = inputs[index], self._offsets[index] or 0.0
            self.rules[index] = scale, offset
            with np.errstate(all="ignore"):  # The model refuses what overflows.
                np.multiply(counts, scale, plane, dtype=np.float32, casting="unsafe")
            if offset:
                plane += offset
            if len(missing := part.missing(counts)):
                self._fill(plane, missing, index)
                filled += len(missing)
        return self.turned(inputs), filled

    def turned(self, fields: Singles) -> Singles:
        """Map (channels, rows, columns) to the model's axes, or back."""
        return fields.swapaxes(1, 2) if self._settings.transpose else fields

    def output_shape(self, frame: Raster, pixels: Pixels) -> tuple[int, ...]:
        """Return the outputs' points on the model's axes."""
        size = () if isinstance(frame, OccupancyGrid) else self._settings.output_size
        rows, columns = size[::-1] or pixels.counts.shape[1:]
        return (columns, rows) if self._settings.transpose else (rows, columns)

    def output_scaling(self, frame: Raster) -> tuple[list[float], list[float]]:
        """Return the scales and offsets that take each output's counts to its values."""
        return self._grid_scaling if isinstance(frame, OccupancyGrid) else self._image_scaling

    def _listed(self, name: str, role: str, *other_lengths: int) -> list:
        """Return a setting's entry for each channel, which is None where it has none."""
        entries, channels = getattr(self._settings, name), getattr(self.signature, role)
        if len(entries) not in (len(channels), *other_lengths):
            names = [channel.name for channel in channels]
            raise RenoError(f"{name} has {len(entries)} entries, for the {role} {names}")
        return list(entries) if len(entries) > 1 else list(entries or [None]) * len(channels)

    def _fill(self, plane: Singles, missing: np.ndarray, index: int) -> None:
        if self._stand_ins[index] is not None:
            plane.reshape(-1)[missing] = self._stand_ins[index]
        elif len(missing) <= self._settings.max_missing * plane.size:
            fill_missing(plane, missing)
        else:
            raise MissingPixels(
                f"{len(missing) / plane.size:.1%} of {self.signature.inputs[index].name} is "
                "missing (see max_missing and missing_values)"
            )

    def _require_one_place(self, messages: Sequence[Raster], parts: Sequence[Pixels]) -> None:
        if len(shapes := {part.counts.shape[1:] for part in parts}) > 1:
            raise RenoError(f"the topics' frames differ in size: {sorted(shapes)}")
        grids = [each for each in messages if isinstance(each, OccupancyGrid)]
        places = [(g.header.frame_id, g.info.resolution, g.info.origin) for g in grids]
        if any(place != places[0] for place in places[1:]):
            raise RenoError("the topics' grids differ in their frame, resolution or origin")
        extent, unit = self.signature.geometry.extent, self._settings.extent_unit
        if grids and unit and extent != (1, 1):  # That is a model whose size was never stated.
            info = grids[0].info
            x, y = (unit * each for each in (extent if self._settings.transpose else extent[::-1]))
            width, height = info.resolution * info.width, info.resolution * info.height
            if not max(abs(width / x - 1), abs(height / y - 1)) <= _SIZE_TOLERANCE:
                raise RenoError(
                    f"the grid is {width:g} × {height:g} m, and the model covers {x:g} × {y:g} m "
                    "(see transpose and extent_unit)"
                )
