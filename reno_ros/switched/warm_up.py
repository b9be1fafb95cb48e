"""`python -m reno_ros.switched.warm_up` fills numba's cache, so that a first run starts at once."""

from importlib.util import find_spec

import numpy as np

from reno_ros.signals.recording import Recording
from reno_ros.solver.incremental import compile_kernels
from reno_ros.switched.model.compilation import compile_tracker
from reno_ros.switched.offline import identify


def warm_up() -> None:
    """Run every compiled loop once, on a wave that no two modes fit tightly."""
    times = np.arange(200.0)
    recording = Recording.from_arrays(times, np.sin(times**2), np.cos(times))
    identify(recording, modes=2, tolerance=1.0).predict(recording)
    compile_tracker()
    compile_kernels()


if __name__ == "__main__":
    warm_up()
    if find_spec("pinocchio"):
        from reno_ros.switched.body_warm_up import compile_body

        compile_body()
