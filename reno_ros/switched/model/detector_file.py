"""Reads the detector's part of a model file, and checks every shape and index in it."""

from typing import Any

import numpy as np

from reno_ros.json_fields import array, indices, number
from reno_ros.switched.model.detector import Detector, Observer, Sensing
from reno_ros.switched.model.forest import Forest
from reno_ros.switched.model.mode_filter import ModeFilter
from reno_ros.switched.model.motion import Coordinates
from reno_ros.switched.model.regimes import Regimes, Terms


def read_detector(
    content: dict[str, Any], states: int, inputs: int, longest_delay: float
) -> Detector:
    """Read a detector of this many measured state channels and inputs."""
    own, classes = content["sensing"], 1 + np.shape(content["forest"]["leaves"])[-1]
    coordinates = Coordinates(
        *(indices(own["coordinates"], key, states) for key in ("positions", "movers", "rates"))
    )
    if not coordinates.targets:
        raise ValueError("the detector must have a mover or a rate")
    sensing = Sensing(
        coordinates,
        number(own, "delay", 0, longest_delay),
        array(own, "leaps", (states + inputs,), 0),
        array(own, "keeps", (len(own["keeps"]),), 0, 1),
    )
    points = len(coordinates.positions) + coordinates.targets + inputs
    observers = tuple(
        _observer(each, points, coordinates.targets, classes) for each in content["observers"]
    )
    features = (1 + len(sensing.keeps)) * (states + inputs) + len(observers) * (2 * classes - 1)
    forest = read_forest(content["forest"], features, classes - 1)
    return Detector(sensing, observers, forest, number(content, "trust", 1e-3, 1e3))


def read_forest(content: dict[str, Any], features: int, outputs: int) -> Forest:
    """Read a forest of this many features and outputs."""
    trees, inner = array(
        content, "cuts", (len(content["cuts"]), len(next(iter(content["cuts"]), [])))
    ).shape
    if inner & (inner + 1):
        raise ValueError("the trees must be complete")
    return Forest(
        array(content, "columns", (trees, inner), 0, features - 1, int),
        array(content, "cuts", (trees, inner)),
        array(content, "leaves", (trees, inner + 1, outputs), -1e3, 1e3),
    )


def _observer(content: dict[str, Any], points: int, targets: int, classes: int) -> Observer:
    own, regimes = content["terms"], content["regimes"]
    terms = Terms(
        array(own, "mean", (points + targets,)),
        array(own, "scale", (points + targets,)),
        array(own, "signs", (targets,), 0, points - 1, int),
        indices(own, "products", 1 + points + targets, 3),
    )
    return Observer(
        number(content, "keep", 0, 1),
        terms,
        Regimes(
            array(regimes, "weights", (classes, targets, terms.width)),
            array(regimes, "whitening", (classes, targets, targets)),
        ),
        array(content, "pushes", (classes - 1, targets)),
    )


def read_mode_filter(content: dict[str, Any], modes: int, states: int, columns: int) -> ModeFilter:
    """Read the filter that a model of version 1 has for its detector."""
    return ModeFilter(
        array(content, "dynamics", (modes, states, columns)),
        array(content, "noise", (modes, states), 0),
        array(content, "centres", (modes, columns - 1)),
        array(content, "spreads", (modes, columns - 1), 0),
        number(content, "noise_tails", 1, 1e9),
        number(content, "noise_weight", 0, 1e3),
        number(content, "state_tails", 1, 1e9),
        number(content, "input_tails", 1, 1e9),
        number(content, "stay", 0.5, 1 - 1e-9),
        number(content, "guard_weight", 0, 1 - 1e-9),
    )
