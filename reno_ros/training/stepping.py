"""What training adds for a model of a time step, so that its errors do not grow in a rollout."""

import numpy as np
import torch
from torch import Tensor

from reno_ros.operators.axes import analysis_matrix
from reno_ros.operators.fields import Singles, chunks
from reno_ros.operators.signature import Signature
from reno_ros.training.assessment import simple_errors
from reno_ros.training.dataset import Samples
from reno_ros.training.transforms import along_axes, tensor

# Runs blow up in the finer modes, where the data hold too little to teach that they decay. So the
# state gets noise in the modes beyond this share of the band.
NOISE_FROM = 0.2
# The noise, in deviations, is this share of a linear model's error, up to the second number. A
# nearly linear step needs little, and would learn from more to damp waves that should last.
NOISE_SHARE, MOST_STATE_NOISE = 0.3, 0.05
# Errors in the coarsest modes hardly decay, so they add up over a run. Those of this many modes an
# axis count this many times more.
COARSE_MODES, COARSE_WEIGHT = 7, 2.0
# In deviations. A step that changes the state by less is drawn as often as one that does by this.
_LEAST_CHANGE = 1e-3


class Stepping:
    """Which steps to train on, the noise on their states, and the part of an error that lasts."""

    def __init__(self, signature: Signature, samples: Samples) -> None:
        self._band, self._grid = signature.geometry.output, signature.geometry.grid
        deviations = np.array([channel.deviation for channel in signature.outputs])
        changes = samples.outputs - samples.inputs[:, : len(deviations)]
        squares = np.concatenate([self._band.mean_square(part) for part in chunks(changes)])
        # Violent steps are rare, and are where runs go wrong.
        self.odds = np.sqrt(np.sqrt(squares @ deviations**-2).clip(_LEAST_CHANGE))
        last = len(samples) - max(len(samples) // samples.steps // 10, 1) * samples.steps
        _, linear = simple_errors(samples[:last], samples[last:], signature)
        level = min(NOISE_SHARE * linear, MOST_STATE_NOISE)
        fine = self._band.frequencies(self._band.modes) > NOISE_FROM * max(self._band.modes) / 2
        self._noise = np.multiply.outer(deviations, fine * level / np.sqrt(max(fine.sum(), 1)))
        axes = zip(self._band.narrowed([COARSE_MODES] * len(self._grid)), self._grid, strict=True)
        self._coarse = [tensor(analysis_matrix(a, n, m) * n**0.5) for (a, m), n in axes]

    def noise(self, count: int, rng: np.random.Generator) -> Singles:
        """Return (count, channels, *grid) noise."""
        coefficients = self._noise * rng.standard_normal((count, *self._noise.shape))
        return self._band.synthesise(coefficients, self._grid).astype(np.float32)

    def lasting(self, errors: Tensor) -> Tensor:
        """Return what to add to each sample's norm of (batch, channels, *grid) errors."""
        coarse = along_axes(errors, [matrix.to(errors) for matrix in self._coarse])
        return COARSE_WEIGHT * torch.linalg.vector_norm(coarse.flatten(1), dim=1)
