"""`train`: from arrays to a certified ONNX file."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import nn

from reno_ros.files import PathLike
from reno_ros.operators.model_file import ModelFile
from reno_ros.operators.signature import Signature
from reno_ros.settings import from_keywords
from reno_ros.training.checkpoint import Checkpoint, deferred_interrupt
from reno_ros.training.dataset import Samples, signature_of
from reno_ros.training.export import Uncertified, certified
from reno_ros.training.layouts import channels_first
from reno_ros.training.loop import Diverged, Loss, Progress, Trainer
from reno_ros.training.network import CNO, Head, Lift
from reno_ros.training.processes import is_leader, training_device
from reno_ros.training.saturation import Fronts, fronts_in
from reno_ros.training.settings import TrainSettings

CHECKPOINT_SECONDS = 20.0
# These may change between an interrupt and the run that resumes.
_FREE_ON_RESUME = ("seconds", "steps", "device", "threads", "max_aliasing")


class Trained(NamedTuple):
    """The model as it was written, and the samples that it was scored on."""

    file: ModelFile
    held_out: Samples


def train(
    inputs: ArrayLike,
    outputs: ArrayLike,
    out: PathLike,
    parameters: ArrayLike | None = None,
    *,
    lift: Lift | None = None,
    head: Head | None = None,
    progress: Callable[[Progress], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
    **keywords: Any,
) -> Trained | None:
    """Train a CNO on (samples, channels, *grid) arrays, and write it to `out` if it is certified.

    An output that is NaN is left out.
    The keywords are those of `TrainSettings`. After an interrupt, the same call resumes from
    `out` + ".checkpoint". Under `torchrun`, all processes but the first return None.
    """
    settings = from_keywords(TrainSettings, keywords)
    arranged = partial(channels_first, layout=settings.layout)
    samples = Samples.checked(arranged(inputs, "inputs"), arranged(outputs, "outputs"), parameters)
    return _train_cno(samples, out, settings, lift, head, progress, clock)


def train_rollouts(
    trajectories: ArrayLike,
    out: PathLike,
    controls: ArrayLike | None = None,
    parameters: ArrayLike | None = None,
    *,
    progress: Callable[[Progress], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
    **keywords: Any,
) -> Trained | None:
    """As `train`, for a model of one time step, on (runs, steps + 1, channels, *grid) states.

    `controls` is (runs, steps, channels, *grid). `parameters` is (runs, steps, scalars), or
    (runs, scalars). The model's input is the state, then the controls.
    """
    settings = from_keywords(TrainSettings, keywords)
    arranged = partial(channels_first, layout=settings.layout, leading=2)
    given = None if controls is None else arranged(controls, "controls")
    samples = Samples.of_runs(arranged(trajectories, "trajectories"), given, parameters)
    return _train_cno(samples, out, settings, None, None, progress, clock)


def _train_cno(
    samples: Samples,
    out: PathLike,
    settings: TrainSettings,
    lift: Lift | None,
    head: Head | None,
    progress: Callable[[Progress], None] | None,
    clock: Callable[[], float],
) -> Trained | None:
    kept, held_out = samples.split(settings.held_out, settings.seed)
    signature = signature_of(kept, settings)
    fronts: Sequence[Fronts | None] = []
    if not (lift or head or kept.is_stepped) and settings.suits_fronts(
        len(signature.geometry.axes)
    ):
        fronts = fronts_in(kept, signature)
    build, *finer = (
        partial(CNO, signature, settings, lift, head, each, kept.is_stepped)
        for each in fronts or [None]
    )
    return train_network(
        build, signature, kept, held_out, out, settings, progress, clock, finer=finer
    )


def train_network(
    build: Callable[[], nn.Module],
    signature: Signature,
    kept: Samples,
    held_out: Samples,
    out: PathLike,
    settings: TrainSettings,
    progress: Callable[[Progress], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
    loss: Loss | None = None,
    finer: Sequence[Callable[[], nn.Module]] = (),
) -> Trained | None:
    """As `train`, for a problem's own network, made from the CNO's parts, and its own loss.

    `finer` builds the same network on ever finer grids, for when the one before aliases too much.
    """
    recipe = {
        name: value for name, value in asdict(settings).items() if name not in _FREE_ON_RESUME
    }
    checkpoint = Checkpoint(Path(f"{out}.checkpoint"), kept, json.dumps(recipe))
    with training_device(settings.device, settings.threads) as device:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            network = build().to(device)
        samples = kept.on_grid(signature.geometry)
        trainer = Trainer(network, samples, signature, settings, clock, loss)
        checkpoint.restore(trainer.state)
        try:
            _run(trainer, checkpoint, progress)
        except Diverged:
            checkpoint.path.unlink(missing_ok=True)  # Resuming would only diverge again.
            raise
    if not is_leader():
        return None
    facts = {"steps": trainer.steps, "seconds": trainer.seconds, "recipe": json.dumps(recipe)}

    def certify(candidate: nn.Module) -> ModelFile:
        limit = settings.max_aliasing
        return certified(candidate, signature, kept, held_out, max_aliasing=limit, **facts)

    file = _first_certified(network.cpu(), finer, certify)
    file.write(out)
    checkpoint.path.unlink(missing_ok=True)
    return Trained(file, held_out)


def _first_certified(
    network: nn.Module,
    finer: Sequence[Callable[[], nn.Module]],
    certify: Callable[[nn.Module], ModelFile],
) -> ModelFile:
    for build in finer:
        with suppress(Uncertified):
            return certify(network)
        weights = network.state_dict()
        with torch.random.fork_rng(devices=[]):
            network = build().eval()
        network.load_state_dict(weights)
    return certify(network)


def _run(
    trainer: Trainer, checkpoint: Checkpoint, report: Callable[[Progress], None] | None
) -> None:
    """Train, and save at the first step, now and then, at an interrupt, and at the end.

    The first save finds a path that cannot be written. The last keeps the work if export fails.
    """
    due = 0.0
    with deferred_interrupt() as interrupted:
        for progress in trainer.run():
            stops = interrupted.is_set()
            if is_leader() and (stops or progress.seconds >= due or progress.share == 1):
                checkpoint.save(trainer.state)
                due = progress.seconds + CHECKPOINT_SECONDS
            if stops:
                raise KeyboardInterrupt
            if report and is_leader():
                report(progress)
