"""An operator's error against known outputs."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.operators.fields import Singles, chunks
from reno_ros.operators.signature import Signature

# In standard deviations: keeps the error of an output that is all zeros finite.
_SMALLEST_SIZE = 1e-3


def relative_errors(answers: Singles, truth: Singles, signature: Signature) -> Floats:
    """Return each sample's ‖answer − truth‖ / ‖truth‖, with each channel in its own deviations."""
    weights = np.array([channel.deviation**-2 for channel in signature.outputs]) / truth.shape[1]

    def size(fields: Singles) -> Floats:
        squares = np.square(fields, dtype=float).reshape(*fields.shape[:2], -1)
        return np.sqrt(squares.mean(axis=2) @ weights)

    pairs = zip(chunks(answers), chunks(truth), strict=True)
    return np.concatenate([size(a - t) / np.maximum(size(t), _SMALLEST_SIZE) for a, t in pairs])
