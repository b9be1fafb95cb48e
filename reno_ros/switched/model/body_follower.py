"""Follows a stream of steps with a model that has a body."""

import numpy as np

from reno_ros.arrays import Bools, Floats
from reno_ros.signals.pairs import Pairing
from reno_ros.signals.steps import Steps
from reno_ros.switched.model.parameters import ModelParameters


class BodyFollower:
    """As `Follower`. `readings` has the tips' contacts and forces in the last batch."""

    MEMORY_SECONDS = 0.1

    def __init__(self, model: ModelParameters) -> None:
        from reno_ros.body.observer import BodyObserver  # Pinocchio is an extra.

        assert model.body is not None
        self.model, self._observer = model, BodyObserver(model.body)
        self.pairing = Pairing(model.sampling, len(model.input_names))

    def __call__(self, steps: Steps) -> tuple[Floats, Bools, Bools]:
        """Return the modes' probabilities, and which steps are whole and which are explained."""
        self.pairing(steps)
        self.readings = found = self._observer(steps)
        modes, chances = self._observer.modes(found)
        beliefs = np.zeros((len(modes), len(self.model.contacts)))
        beliefs[np.arange(len(modes)), modes] = chances
        return beliefs, found.settled, found.sound
