"""The one linear model of the padded finger that its switched model is compared with."""

from dataclasses import replace

import numpy as np

from reno_ros.physics import padded_finger
from reno_ros.signals.recording import Recording
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.offline import identify

# The best tuning known for it. `benchmarks/control/tracking.py` scores it beside a fresh search.
CONTACT_WEIGHT = 3.4e-5
TUNING = {
    "smoothing": 0.27,
    "disturbance_gain": 0.91,
    "horizon": 7,
    "tracked": ["*/position", "*/velocity"],
    "weights": [1.0, 0.04],
}


def single_linear(
    recording: Recording,
    contact_weight: float = CONTACT_WEIGHT,
    plain: SwitchedModel | None = None,
) -> SwitchedModel:
    """Fit by least squares, with the true contact steps weighted against the free ones.

    The plain fit weighs them alike, and controls far worse. Pass it in if it is at hand.
    """
    states = recording.states
    # Claims that cannot fail keep the model in control, however badly it predicts.
    plain = plain or identify(
        recording, modes=1, horizon=0, tolerance=tuple(np.ptp(states, axis=0))
    )
    touching = padded_finger.depth(states[:, :2]) > 0
    roots = np.where(touching[:-1] | touching[1:], contact_weight**0.5, 1.0)[:, None]
    points = np.c_[states, recording.inputs, np.ones(len(states))][:-1]
    matrix = np.linalg.lstsq(roots * points, roots * states[1:], rcond=None)[0].T
    # It is tuned as if its gains were exact, and its noise that of the free steps.
    noise = (states[1:] - points @ matrix.T)[~(touching[:-1] | touching[1:])].std(axis=0)
    trusted = replace(plain.quality, inputs_excited=True, skills=(), typical_change=noise / 2)
    return replace(
        plain.undelayed, core=matrix[None], standard_errors=0 * matrix[None], quality=trusted
    )
