"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's preconditioner."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from reno_ros.training.replay import Replayed

MOMENTUM_DECAY, VARIANCE_DECAY = 0.9, 0.95
# Eigenbases drift slowly, and refreshing them is the dear part. Once settled, half as often.
REFRESH_STEPS, SETTLED_STEPS = 10, 200
# A longer dimension is left unrotated: its eigenvectors would cost more than they save.
MAX_ROTATED = 256
# Matrices up to this size are padded into one stack: a call costs more than their arithmetic.
MAX_PADDED = 24
MAX_GRADIENT_NORM = 1.0
EPSILON = 1e-12


class Soap:
    """Steps parameters by their gradients. Those of one shape are stacked, and move in one go."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        groups = defaultdict(list)
        for parameter in parameters:
            shape = _matrix(parameter).shape
            groups[() if len(shape) == 2 and max(shape) <= MAX_PADDED else shape].append(parameter)
        # In the order in which `step` takes their gradients.
        self.parameters = [parameter for group in groups.values() for parameter in group]
        self._values = [_real(parameter.detach()) for parameter in self.parameters]
        self._weight_decay = weight_decay
        self._stacks = [_Stack(group) for group in groups.values()]
        self._slots = [slot for stack in self._stacks for slot in stack.slots]
        self._changed = [each for stack in self._stacks for each in stack.changed]
        # Flat, so that a checkpoint can hold it as named arrays.
        tensors = [*self._changed, *(b for stack in self._stacks for b in stack.bases.values())]
        self.state = {str(index): each for index, each in enumerate(tensors)}
        self._advanced = Replayed(self._advance, tensors)
        self._advanced()  # Recorded now, a run that resumes takes the very same steps.
        self.state["steps"] = torch.zeros((), dtype=torch.int64)

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> bool:
        """Move each of `parameters` against its gradient. Return False if those are not finite."""
        torch._foreach_copy_(self._slots, list(map(_real, gradients)))
        norm, *advanced = self._advanced()
        if not math.isfinite(norm):
            return False
        torch._foreach_copy_(self._changed, advanced)
        steps = int(self.state["steps"].add_(1))
        correction = (1 - VARIANCE_DECAY**steps) ** 0.5 / (1 - MOMENTUM_DECAY**steps)
        if self._weight_decay:
            torch._foreach_mul_(self._values, 1 - rate * self._weight_decay)
        torch._foreach_add_(self._values, self._slots, alpha=-rate * correction)
        if steps % (REFRESH_STEPS * (1 + (steps > SETTLED_STEPS))) == 1:
            for stack in self._stacks:
                stack.refresh()
        return True

    def _advance(self) -> list[Tensor]:
        norm = (
            torch.stack([(each.values * each.values).sum() for each in self._stacks]).sum().sqrt()
        )
        scale = (norm / MAX_GRADIENT_NORM).clamp_min(1).reciprocal()
        return [norm, *(x for stack in self._stacks for x in stack.advanced(stack.values * scale))]


class _Stack:
    """Parameters that move together. `values` holds their gradients, and then their steps."""

    def __init__(self, group: Sequence[Tensor]) -> None:
        shapes = [_matrix(parameter).shape for parameter in group]
        self.values = _real(group[0]).new_zeros(len(group), *map(max, zip(*shapes, strict=True)))
        self.slots = [
            layer[tuple(map(slice, shape))].fill_(1).view(_real(parameter).shape)
            for layer, shape, parameter in zip(self.values, shapes, group, strict=True)
        ]
        self._used = self.values.clone()
        self.bases = {
            dimension: torch.eye(size).to(self.values).repeat(len(group), 1, 1)
            for dimension, size in enumerate(self.values.shape)
            if dimension and 1 < size <= MAX_ROTATED
        }
        # The momentum and the variance are in the bases.
        self._momentum, self._variance = (torch.zeros_like(self.values) for _ in range(2))
        self._covariances = [torch.zeros_like(basis) for basis in self.bases.values()]
        self.changed = [self.values, self._momentum, self._variance, *self._covariances]

    def advanced(self, gradient: Tensor) -> list[Tensor]:
        """Return what `changed` becomes."""
        rotated = _rotated(gradient, self.bases)
        momentum = _blended(self._momentum, rotated, MOMENTUM_DECAY)
        variance = _blended(self._variance, rotated * rotated, VARIANCE_DECAY)
        back = {dimension: basis.mT for dimension, basis in self.bases.items()}
        step = _rotated(momentum / (variance.sqrt() + EPSILON), back) * self._used
        covariances = []
        for (dimension, basis), old in zip(self.bases.items(), self._covariances, strict=True):
            rows = gradient.movedim(dimension, 1).reshape(*basis.shape[:2], -1)
            covariances.append(_blended(old, torch.bmm(rows, rows.mT), VARIANCE_DECAY))
        return [step, momentum, variance, *covariances]

    def refresh(self) -> None:
        """Turn each basis to its covariance's eigenvectors."""
        for (dimension, basis), covariance in zip(
            self.bases.items(), self._covariances, strict=True
        ):
            fresh = torch.linalg.eigh(covariance.double()).eigenvectors.to(basis)
            overlap = basis.mT @ fresh
            self._momentum.copy_(_rotated(self._momentum, {dimension: overlap}))
            # Each new direction inherits the variance of the old ones that it overlaps.
            self._variance.copy_(_rotated(self._variance, {dimension: overlap.square()}))
            basis.copy_(fresh)


def _blended(old: Tensor, new: Tensor, decay: float) -> Tensor:
    return old * decay + new * (1 - decay)


def _real(values: Tensor) -> Tensor:
    return torch.view_as_real(values) if values.is_complex() else values


def _matrix(values: Tensor) -> Tensor:
    return torch.atleast_2d(_real(values))


def _rotated(stack: Tensor, bases: dict[int, Tensor]) -> Tensor:
    for dimension, basis in bases.items():
        moved = stack.movedim(dimension, -1)
        product = torch.bmm(moved.reshape(len(basis), -1, basis.shape[1]), basis)
        stack = product.view(moved.shape).movedim(-1, dimension)
    return stack
