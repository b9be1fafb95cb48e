"""The training loop, for any torch network."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn

from reno_ros.errors import RenoError
from reno_ros.operators.signature import Channel
from reno_ros.training.dataset import Samples
from reno_ros.training.settings import Schedule
from reno_ros.training.soap import Soap

WARM_UP_SHARE = 0.08
# Keeps an almost empty sample from ruling the relative loss. In standard deviations.
SMALLEST_SIZE = 0.05
MAX_GRADIENT_NORM = 1.0

# From a batch's answers and its true outputs to one number.
Loss = Callable[[Tensor, Tensor], Tensor]


class Diverged(RenoError):
    """The loss is no longer finite."""


class Progress(NamedTuple):
    """Where training stands. `loss` is the last batch's mean relative L2 error."""

    share: float
    steps: int
    seconds: float
    loss: float

    def __str__(self) -> str:
        return f"step {self.steps}, {self.seconds:.0f} s, error {self.loss:.2%}"


def default_batch(grid: Sequence[int]) -> int:
    """Return a batch that, on a CPU, costs about as much as a step's fixed overhead."""
    return 32 if len(grid) == 1 else min(max(4096 // math.prod(grid), 4), 16)


class Trainer:
    """Runs SOAP with a warm-up and a linear decay, on the mean relative L2 error.

    In a torch process group, each process takes its own batch and the gradients are averaged.
    """

    def __init__(
        self,
        network: nn.Module,
        samples: Samples,
        channels: Sequence[Channel],
        schedule: Schedule,
        clock: Callable[[], float] = time.monotonic,
        loss: Loss | None = None,
    ) -> None:
        self.network, self.schedule, self._clock = network, schedule, clock
        self._error = loss or self._relative_error
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._device = self._weights[0].device
        self._optimiser = Soap(self._weights, schedule.weight_decay)
        self._seconds = torch.zeros((), dtype=torch.float64)
        self._samples = samples
        self._batch = schedule.batch or default_batch(samples.inputs.shape[2:])
        moments = torch.tensor([[each.mean, each.deviation] for each in channels]).to(self._device)
        self._mean, self._deviation = moments[:, :1], moments[:, 1:]
        self._shared = distributed.is_available() and distributed.is_initialized()
        self._order = (-1, np.empty(0, int))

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
        start = self._clock() - self.seconds
        while (share := self._share()) < 1:
            loss = self._loss(self._rows())
            loss.backward()
            # All processes must agree on the time, or they would stop at different steps.
            facts = torch.tensor([self._clock() - start, loss.item()], device=self._device)
            seconds, mean_loss = (self._averaged(facts) if self._shared else facts).tolist()
            if not np.isfinite(mean_loss):
                raise Diverged(f"training diverged at step {self.steps}: lower the rate")
            nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM, foreach=True)
            fall = (1 - share) / (1 - WARM_UP_SHARE)
            rise = max(share, 1e-3) / WARM_UP_SHARE
            self._optimiser.step(self.schedule.rate * min(rise, fall))
            self._seconds.fill_(seconds)
            yield Progress(min(self._share(), 1.0), self.steps, seconds, mean_loss)
        self.network.eval()

    def _share(self) -> float:
        if self.schedule.steps:
            return self.steps / self.schedule.steps
        return self.seconds / self.schedule.seconds

    def _rows(self) -> np.ndarray:
        """Return this process's batch. It follows from the step alone, as resuming needs."""
        rank, world = (
            (distributed.get_rank(), distributed.get_world_size()) if self._shared else (0, 1)
        )
        count = len(self._samples)
        size = min(self._batch * world, count)
        epoch, index = divmod(self.steps, count // size)
        if self._order[0] != epoch:
            self._order = (
                epoch,
                np.random.default_rng([self.schedule.seed, epoch]).permutation(count),
            )
        return self._order[1][index * size : (index + 1) * size][rank % size :: world]

    def _loss(self, rows: np.ndarray) -> Tensor:
        inputs, outputs, parameters = (
            torch.from_numpy(array[rows]).to(self._device) for array in vars(self._samples).values()
        )
        answers = self.network(inputs, parameters) if parameters.numel() else self.network(inputs)
        return self._error(answers, outputs)

    def _relative_error(self, answers: Tensor, outputs: Tensor) -> Tensor:
        errors = ((answers - outputs).flatten(2) / self._deviation).flatten(1)
        sizes = ((outputs.flatten(2) - self._mean) / self._deviation).flatten(1).norm(dim=1)
        return (errors.norm(dim=1) / sizes.clamp(min=SMALLEST_SIZE * errors.shape[1] ** 0.5)).mean()

    def _averaged(self, facts: Tensor) -> Tensor:
        """Average the gradients and `facts` over the processes, in one exchange."""
        tensors = [facts, *(weight.grad for weight in self._weights if weight.grad is not None)]
        flat = torch.cat([each.reshape(-1) for each in tensors]) / distributed.get_world_size()
        distributed.all_reduce(flat)
        for each, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            each.copy_(mean.view_as(each))
        return facts
