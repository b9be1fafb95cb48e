"""The settings of training. This file needs no torch, so that `reno train --help` needs none."""

from dataclasses import dataclass
from typing import NamedTuple

from reno_ros.errors import RenoError
from reno_ros.operators.axes import CENTRINGS
from reno_ros.operators.frames import Frame
from reno_ros.operators.layers import LEAST_OVERSAMPLING
from reno_ros.operators.signature import Geometry
from reno_ros.settings import Settings, setting
from reno_ros.training.layouts import LAYOUTS

# Default stages by the number of axes, as (most modes an axis, width, gates a block, blocks).
# Most of the work is done on a narrow band, where it is cheap.
DEFAULT_STAGES = {
    1: ((31, 16, 16, 4), (256, 12, 12, 2)),
    2: ((16, 20, 20, 4), (32, 6, 4, 1), (64, 3, 1, 1)),
    3: ((9, 16, 16, 4), (24, 6, 4, 2)),
}
# Outputs with fronts spend some of their time on a tanh at each end instead.
SHARP_STAGES = {2: ((16, 16, 16, 4), (32, 6, 4, 1), (64, 3, 1, 0))}
# Time steps, and domains with no walls, learn faster from more blocks of fewer gates.
DEEP_STAGES = {2: ((21, 12, 6, 6), (32, 6, 3, 2), (64, 3, 1, 1))}
_PRODUCTS = ("gate", "square")


class Stage(NamedTuple):
    """A run of blocks on one band."""

    frame: Frame
    width: int
    hidden: int
    blocks: int


@dataclass(frozen=True)
class Description(Settings):
    """What the arrays mean. A list for the axes has one entry an axis, or one for all."""

    layout: str = setting(
        "auto",
        "Where the channels' dimension is. auto is first, and refuses arrays that look otherwise.",
        choices=LAYOUTS,
    )
    periodic: bool = setting(False, "Every axis wraps around.")
    periodic_axes: tuple[int, ...] = setting((), "Only these axes wrap, from 0.", low=0, high=2)
    centring: tuple[str, ...] = setting(
        (), "Where samples lie. Empty is node if periodic, and else cell.", choices=CENTRINGS
    )
    extent: tuple[float, ...] = setting((1.0,), "The length of each axis.", low=1e-18, high=1e18)
    input_names: tuple[str, ...] = setting((), "The input channels, as NAME or NAME:UNIT.")
    output_names: tuple[str, ...] = setting((), "The output channels, as NAME or NAME:UNIT.")
    parameter_names: tuple[str, ...] = setting((), "The scalar parameters, as NAME or NAME:UNIT.")
    modes: tuple[int, ...] = setting(
        (), "The band, in modes on each axis. Empty takes it from the data's spectrum.", low=1
    )


@dataclass(frozen=True)
class Architecture(Settings):
    """The network's layers. The four stage lists have one entry a stage, or are all empty."""

    kernel: str = setting(
        "spectral", "The convolution. The paper's is discrete.", choices=("spectral", "discrete")
    )
    activation: str = setting(
        "gate",
        "The nonlinearity. Only gate and square are exactly alias-free.",
        choices=(*_PRODUCTS, "silu", "tanh", "leaky_relu"),
    )
    oversampling: float = setting(
        0.0, "An activation's points a mode. 0 is 1.5 for a product, and else 3.", low=0, high=8
    )
    stage_modes: tuple[int, ...] = setting((), "Each stage's most modes an axis.", low=1, high=256)
    stage_widths: tuple[int, ...] = setting((), "Each stage's channels.", low=1, high=256)
    stage_hidden: tuple[int, ...] = setting((), "Its blocks' activated channels.", low=1, high=256)
    stage_blocks: tuple[int, ...] = setting((), "Each stage's blocks.", low=0, high=32)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.oversampling < 1:
            raise RenoError(f"oversampling must be 0 or at least 1, not {self.oversampling}")
        if len({len(entries) for entries in self._stage_lists}) > 1:
            raise RenoError(
                "stage_modes, stage_widths, stage_hidden and stage_blocks need one entry a stage"
            )

    @property
    def points_per_mode(self) -> float:
        """The oversampling, with its default filled in."""
        return self.oversampling or (LEAST_OVERSAMPLING if self.activation in _PRODUCTS else 3.0)

    def suits_fronts(self, axes: int) -> bool:
        """Whether outputs with fronts get their own network: only if nothing else was chosen."""
        is_default = all(
            getattr(self, name) == value for name, value in vars(Architecture()).items()
        )
        return is_default and axes in SHARP_STAGES

    def stages(self, geometry: Geometry, sharp: bool = False, steps: bool = False) -> list[Stage]:
        """Return the stages for a problem. None is on a wider band than the problem's.

        A default stage that the problem narrows to the band before it joins that stage.
        """
        axes = len(geometry.axes)
        widest = Frame(geometry.axes, tuple(map(max, geometry.input_modes, geometry.output_modes)))
        special = SHARP_STAGES if sharp else DEEP_STAGES if steps or all(geometry.periodic) else {}
        defaults = special.get(axes, DEFAULT_STAGES[axes])
        stages: list[Stage] = []
        for modes, *sizes in list(zip(*self._stage_lists, strict=True)) or defaults:
            stage = Stage(widest.narrowed([modes] * axes), *sizes)
            if stages and stage.frame == stages[-1].frame and not self.stage_modes:
                stages[-1] = stages[-1]._replace(blocks=stages[-1].blocks + stage.blocks)
            else:
                stages.append(stage)
        return stages

    @property
    def _stage_lists(self) -> tuple[tuple[int, ...], ...]:
        return self.stage_modes, self.stage_widths, self.stage_hidden, self.stage_blocks


@dataclass(frozen=True)
class Schedule(Settings):
    """How long, and in what steps, to train."""

    seconds: float = setting(60.0, "The time budget.", low=0.01)
    steps: int = setting(0, "Take this many steps instead, which makes a run repeatable.", low=0)
    batch: int = setting(
        0, "Samples a step, in each process. 0 is 2 to 16, by the grid's size.", low=0, high=4096
    )
    rate: float = setting(
        0.0, "The peak learning rate. 0 is 0.015, or 0.02 on runs.", low=0, high=1
    )
    unroll: int = setting(
        1,
        "On runs, feed the model its own answers for so many steps.",
        low=1,
        high=32,
    )
    weight_decay: float = setting(
        0.01, "The weights' decay, as a share of the rate.", low=0, high=1
    )
    seed: int = setting(0, "Fixes the split, the first weights and the batches.", low=0, high=2**32)


@dataclass(frozen=True)
class TrainSettings(Schedule, Architecture, Description):
    """Everything that `train` takes."""

    held_out: float = setting(
        0.1, "The share of samples, or of runs, kept for scoring.", low=0.001, high=0.9
    )
    max_aliasing: float = setting(
        1e-2, "The most aliasing allowed where the graph is not all products.", low=1e-5, high=0.1
    )
    device: str = setting("auto", "Where to train.", choices=("auto", "cpu", "cuda"))
    threads: int = setting(1, "CPU threads in each process.", low=1, high=256)
