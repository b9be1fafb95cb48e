"""`python -m reno_ros.switched.warm_up` fills numba's cache, so that a first run starts at once."""

import numpy as np

from reno_ros.signals.recording import Recording
from reno_ros.switched.offline import identify
from reno_ros.switched.sums import trusted_sums
from reno_ros.switched.tracker import compile_tracker


def warm_up() -> None:
    """Run every compiled loop once, on a wave that no two modes fit tightly."""
    times = np.arange(200.0)
    recording = Recording.from_arrays(times, np.sin(times**2), np.cos(times))
    identify(recording, modes=2, tolerance=1.0).predict(recording)
    compile_tracker()
    trusted_sums(np.ones((1, 1)), *np.ones((3, 1)))  # Only noisy contact reaches this one.


if __name__ == "__main__":
    warm_up()
