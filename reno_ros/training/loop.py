"""The training loop, for any torch network."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn

from reno_ros.errors import RenoError
from reno_ros.operators.scoring import SMALLEST_SIZE
from reno_ros.operators.signature import Signature
from reno_ros.training.dataset import Samples
from reno_ros.training.replay import Replayed
from reno_ros.training.settings import Schedule
from reno_ros.training.soap import Soap
from reno_ros.training.stepping import Stepping

# Steps of runs are much alike, and learn faster at the second rate, from batches half the size.
DEFAULT_RATE, STEPPED_RATE = 0.015, 0.02
WARM_UP_SHARE = 0.08
# Unrolling starts at this share of the budget. Its gradients are noisier, so it gets a lower rate.
UNROLL_FROM, UNROLLED_RATE = 0.5, 0.5
# A batch whose gradient is not finite is skipped. This many in a row are the weights' fault.
MAX_SKIPPED = 20

# From a batch's answers and its true outputs to one number.
Loss = Callable[[Tensor, Tensor], Tensor]


class Diverged(RenoError):
    """The gradient is no longer finite."""


class Progress(NamedTuple):
    """Where training stands. `loss` is the last batch's mean relative L2 error."""

    share: float
    steps: int
    seconds: float
    loss: float

    def __str__(self) -> str:
        return f"step {self.steps}, {self.seconds:.0f} s, error {self.loss:.2%}"


def default_batch(samples: Samples) -> int:
    """Return a batch that, on a CPU, costs a few times a step's fixed overhead."""
    grid = samples.inputs.shape[2:]
    batch = 16 if len(grid) == 1 else min(max(128 // math.isqrt(math.prod(grid)), 4), 16)
    return batch // (1 + samples.is_stepped)


class Trainer:
    """Runs SOAP with a warm-up and a linear decay, on the mean relative L2 error.

    In a torch process group, each process takes its own batch and the gradients are averaged.
    """

    def __init__(
        self,
        network: nn.Module,
        samples: Samples,
        signature: Signature,
        schedule: Schedule,
        clock: Callable[[], float] = time.monotonic,
        loss: Loss | None = None,
    ) -> None:
        self.network, self.schedule, self._clock = network, schedule, clock
        self._error = loss or self._relative_error
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        self._device, self._optimiser = trained[0].device, Soap(trained, schedule.weight_decay)
        self._seconds = torch.zeros((), dtype=torch.float64)
        self._samples, self._has_gaps = samples, bool(np.isnan(samples.outputs).any())
        self._batch = schedule.batch or default_batch(samples)
        self._rate = schedule.rate or (STEPPED_RATE if samples.is_stepped else DEFAULT_RATE)
        moments = np.array([[each.mean, each.deviation] for each in signature.outputs], np.float32)
        self._mean, self._deviation = moments.T.reshape(2, -1, *[1] * (samples.inputs.ndim - 2))
        self._stepping = Stepping(signature, samples) if samples.is_stepped else None
        self._shared = distributed.is_available() and distributed.is_initialized()
        self._order: tuple[tuple[int, int], np.ndarray] = ((-1, 0), np.empty(0, int))
        # A recording has fixed shapes, so there is one for each number of unrolled steps.
        self._replays = cache(lambda _: Replayed(self._gradients, self._optimiser.parameters))

    @property
    def state(self) -> dict[str, Tensor]:
        """Every tensor that training changes. Copying into them restores it."""
        weights = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        return weights | self._optimiser.state | {"seconds": self._seconds}

    @property
    def steps(self) -> int:
        """The steps taken so far."""
        return int(self._optimiser.state["steps"])

    @property
    def seconds(self) -> float:
        """The time spent so far."""
        return float(self._seconds)

    def run(self) -> Iterator[Progress]:
        """Train until the budget is spent, and yield after each step."""
        self.network.train()
        start, skipped = self._clock() - self.seconds, 0
        while (share := self._share()) < 1:
            length = min(self.schedule.unroll, self._samples.steps) if share >= UNROLL_FROM else 1
            loss, *gradients = self._replays(length)(*self._tensors(length, skipped))
            # All processes must agree on the time, or they would stop at different steps.
            facts = torch.tensor([self._clock() - start, loss.item()], device=self._device)
            if self._shared:
                facts, *gradients = _averaged([facts, *gradients])
            seconds, mean_loss = facts.tolist()
            self._seconds.fill_(seconds)
            fall = (1 - share) / (1 - WARM_UP_SHARE)
            rise = max(share, 1e-3) / WARM_UP_SHARE
            rate = self._rate * min(rise, fall) * (UNROLLED_RATE if length > 1 else 1)
            if self._optimiser.step(gradients, rate):
                skipped = 0
                yield Progress(min(self._share(), 1.0), self.steps, seconds, mean_loss)
            elif (skipped := skipped + 1) == MAX_SKIPPED:
                raise Diverged(f"training diverged at step {self.steps}: lower the rate")
        self.network.eval()

    def _share(self) -> float:
        if self.schedule.steps:
            return self.steps / self.schedule.steps
        return self.seconds / self.schedule.seconds

    def _rows(self, length: int, skipped: int) -> np.ndarray:
        """Return this process's (length, batch) rows. The step decides them, as resuming needs."""
        rank, world = (
            (distributed.get_rank(), distributed.get_world_size()) if self._shared else (0, 1)
        )
        steps = self._samples.steps
        starts = steps - length + 1  # In each run.
        count = len(self._samples) // steps * starts
        size = min(self._batch * world, count)
        epoch, index = divmod(self.steps + skipped, count // size)
        if self._order[0] != (epoch, length):
            rng = np.random.default_rng([self.schedule.seed, epoch])
            order = rng.permutation(count)
            if self._stepping:
                odds = self._stepping.odds.reshape(-1, steps)[:, :starts].ravel()
                order = rng.choice(count, count, p=odds / odds.sum())
            self._order = (epoch, length), order // starts * steps + order % starts
        first = self._order[1][index * size : (index + 1) * size][rank % size :: world]
        return first + np.arange(length)[:, None]

    def _tensors(self, length: int, skipped: int) -> list[Tensor]:
        """Return the arguments of `_gradients`."""
        rows = self._rows(length, skipped)
        inputs, outputs, parameters = (array[rows] for array in self._samples.arrays)
        known = np.ones((length, 1), np.float32)
        if self._has_gaps:
            known = (~np.isnan(outputs)).astype(np.float32)
            outputs = np.where(known, outputs, self._mean)
        if self._stepping:
            rng = np.random.default_rng([self.schedule.seed, self.steps, rows[0, 0]])
            inputs[0, :, : len(self._mean)] += self._stepping.noise(rows.shape[1], rng)
        arrays = inputs, outputs, known, *[parameters] * bool(parameters.size)
        return [torch.from_numpy(array).to(self._device) for array in arrays]

    def _gradients(self, *batch: Tensor) -> list[Tensor]:
        """Return the loss, then its gradients. Each argument's first dimension is the step."""
        losses, answers = [], None
        for inputs, outputs, known, *parameters in zip(*batch, strict=True):
            if answers is not None:
                inputs = torch.cat([answers, inputs[:, answers.shape[1] :]], 1)
            answers = self.network(inputs, *parameters)
            scored = outputs + (answers - outputs) * known if self._has_gaps else answers
            losses.append(self._error(scored, outputs))
        loss = torch.stack(losses).sum() / len(losses)
        weights = self._optimiser.parameters
        return [loss.detach(), *torch.autograd.grad(loss, weights, materialize_grads=True)]

    def _relative_error(self, answers: Tensor, outputs: Tensor) -> Tensor:
        mean, deviation = (torch.from_numpy(a).to(outputs) for a in (self._mean, self._deviation))
        scaled = (answers - outputs) / deviation
        errors, sizes = (x.flatten(1).norm(dim=1) for x in (scaled, (outputs - mean) / deviation))
        if self._stepping:
            errors = errors + self._stepping.lasting(scaled)
        least = SMALLEST_SIZE * math.sqrt(math.prod(outputs.shape[1:]))
        return (errors / sizes.clamp_min(least)).sum() / len(errors)


def _averaged(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Average tensors over the processes, in one exchange."""
    flat = torch.cat([each.reshape(-1) for each in tensors]) / distributed.get_world_size()
    distributed.all_reduce(flat)
    parts = flat.split([each.numel() for each in tensors])
    return [part.view_as(each) for part, each in zip(parts, tensors, strict=True)]
