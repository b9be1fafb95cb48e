"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's preconditioner."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM_DECAY, VARIANCE_DECAY = 0.9, 0.95
# Eigenbases drift slowly, and refreshing them is the dear part.
REFRESH_STEPS = 10
# A longer dimension is left unrotated: its eigenvectors would cost more than they save.
MAX_ROTATED = 256
EPSILON = 1e-12


class Soap:
    """Steps parameters by their gradients. Those of one shape are stacked, and move in one go."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        groups = defaultdict(list)
        for parameter in parameters:
            groups[_real(parameter).shape].append(parameter)
        self._groups = list(groups.values())
        self._weight_decay = weight_decay
        # Flat, so that a checkpoint can hold it as named arrays.
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        for index, group in enumerate(self._groups):
            zeros = torch.zeros_like(torch.stack([_real(each.detach()) for each in group]))
            self.state |= {f"{index}.momentum": zeros, f"{index}.variance": zeros.clone()}
            for dimension in _rotated_dimensions(zeros):
                basis = torch.eye(zeros.shape[dimension]).to(zeros).repeat(len(group), 1, 1)
                self.state[f"{index}.basis{dimension}"] = basis
                self.state[f"{index}.covariance{dimension}"] = torch.zeros_like(basis)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move every parameter, and clear its gradient."""
        steps = int(self.state["steps"].add_(1))
        correction = (1 - VARIANCE_DECAY**steps) ** 0.5 / (1 - MOMENTUM_DECAY**steps)
        for index, group in enumerate(self._groups):
            gradient = torch.stack(
                [_real(torch.zeros_like(p) if p.grad is None else p.grad) for p in group]
            )
            direction = self._direction(index, gradient, steps)
            values = [_real(parameter) for parameter in group]
            if self._weight_decay:
                torch._foreach_mul_(values, 1 - rate * self._weight_decay)
            torch._foreach_add_(values, direction.unbind(), alpha=-rate * correction)
            for parameter in group:
                parameter.grad = None

    def _direction(self, index: int, gradient: Tensor, steps: int) -> Tensor:
        momentum, variance = self.state[f"{index}.momentum"], self.state[f"{index}.variance"]
        bases = {d: self.state[f"{index}.basis{d}"] for d in _rotated_dimensions(gradient)}
        for dimension, basis in bases.items():
            rows = gradient.movedim(dimension, 1).reshape(*basis.shape[:2], -1)
            covariance = self.state[f"{index}.covariance{dimension}"]
            covariance.baddbmm_(rows, rows.mT, beta=VARIANCE_DECAY, alpha=1 - VARIANCE_DECAY)
            if steps % REFRESH_STEPS == 1:
                fresh = torch.linalg.eigh(covariance.double()).eigenvectors.to(basis)
                # Each new direction inherits the variance of the old ones that it overlaps.
                variance.copy_(_rotated(variance, {dimension: (basis.mT @ fresh).square()}))
                basis.copy_(fresh)
        momentum.lerp_(gradient, 1 - MOMENTUM_DECAY)
        variance.lerp_(_rotated(gradient, bases).square(), 1 - VARIANCE_DECAY)
        scaled = _rotated(momentum, bases) / (variance.sqrt() + EPSILON)
        return _rotated(scaled, {dimension: basis.mT for dimension, basis in bases.items()})


def _real(values: Tensor) -> Tensor:
    return torch.view_as_real(values) if values.is_complex() else values


def _rotated_dimensions(stack: Tensor) -> list[int]:
    return [d for d in range(1, stack.ndim) if 1 < stack.shape[d] <= MAX_ROTATED]


def _rotated(stack: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for dimension, basis in bases.items():
        moved = stack.movedim(dimension, -1)
        product = torch.bmm(moved.reshape(len(basis), -1, basis.shape[1]), basis)
        stack = product.view(moved.shape).movedim(-1, dimension)
    return stack
