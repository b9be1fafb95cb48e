"""An operator's error against known outputs. It depends on no channel's unit or offset."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.operators.fields import Reals, chunks
from reno_ros.operators.signature import Signature

# In standard deviations. Keeps the error of an almost empty sample from ruling every average.
SMALLEST_SIZE = 0.1


def relative_errors(answers: Reals, truth: Reals, signature: Signature) -> Floats:
    """Return each sample's ‖answer − truth‖ / ‖truth − mean‖.

    Each channel counts in its training deviations about its training mean, so answering with that
    mean is 100% wrong. Values where the truth is NaN are left out.
    """
    means, deviations = np.array([[each.mean, each.deviation] for each in signature.outputs]).T

    def errors(found: Reals, wanted: Reals) -> Floats:
        found, wanted = (each.reshape(*each.shape[:2], -1) for each in (found, wanted))
        known = ~np.isnan(wanted)
        error, size = (
            np.sqrt(np.square(each / deviations[:, None]).mean(axis=(1, 2), where=known))
            for each in (found - wanted, wanted - means[:, None])
        )
        return error / np.maximum(size, SMALLEST_SIZE)

    return np.concatenate(list(map(errors, chunks(answers), chunks(truth))))
