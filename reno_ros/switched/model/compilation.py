"""Loads the loops that answer a sample, so that no sample waits for numba."""

from functools import cache

import numpy as np

from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.timing import Timing
from reno_ros.switched.model.certificate import Certificate, ContactEvidence, Quality
from reno_ros.switched.model.detector import Detector, Observer, Sensing
from reno_ros.switched.model.forest import Forest
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.model.motion import Coordinates
from reno_ros.switched.model.parameters import ModelParameters
from reno_ros.switched.model.regimes import Regimes, Terms
from reno_ros.switched.model.tracker import Tracker
from reno_ros.switched.regression import Standardiser


@cache
def compile_tracker() -> None:
    """Run the smallest model that has every part, with each kind of detector."""
    ones, first, two = np.ones, np.zeros(1, np.int64), np.arange(2)
    terms = Terms(ones(3), ones(3), first, np.zeros((1, 3), np.int64))
    observer = Observer(0.5, terms, Regimes(ones((2, 1, 5)), ones((2, 1, 1))), ones((1, 1)))
    sensing = Sensing(Coordinates(first[:0], first, first[:0]), 1.0, ones(2), ones(1))
    forest = Forest(first[None], ones((1, 1)), ones((1, 2, 1)))
    channels, matrices = Channels(("x",), ("u",)), ones((2, 1, 3))
    for detector in (
        Detector(sensing, (observer,), forest, 1.0),
        ModeFilter(
            matrices, ones((2, 1)), ones((2, 2)), ones((2, 2)), 1.0, 1.0, 1.0, 1.0, 0.9, 0.5
        ),
    ):
        modes = matrices, matrices, two, two, two, two >= 0, detector, ones((2, 2, 3))
        claims = (
            Certificate(ones(1), ones(1), 0.0),
            Quality(1, 0, 0, 0, True, True, (), ones(1), ()),
        )
        sampling, scale = Sampling(Timing(1.0, 3.0, True), (), 1.0), Standardiser(ones(2), ones(2))
        model = ModelParameters(channels, sampling, *modes, scale, *claims, ContactEvidence("", 0))
        tracker = Tracker(channels, model)
        for time in (1.0, 2.0, 3.0):
            tracker.push(np.array([time]), np.array([[time]]), ones((1, 1)))
