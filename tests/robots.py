"""Simulated runs of our own arm and quadruped, and their models. Each is made once."""

from dataclasses import replace
from functools import cache

import numpy as np

from reno_ros import identify
from reno_ros.physics.urdf import Scenario, UrdfSimulation, own_urdf
from reno_ros.switched.scoring import mean_recall

ARM, QUADRUPED = own_urdf("arm"), own_urdf("quadruped")


@cache
def run_of(urdf=ARM, seconds=20, seed=1, **scenario):
    return UrdfSimulation(urdf, (), Scenario(**scenario), seed).record(seconds)


@cache
def model_of(urdf=ARM, seconds=20, seed=1, **scenario):
    return identify(run_of(urdf, seconds, seed, **scenario).recording, urdf=urdf)


def judged(urdf=ARM, **scenario):
    """Return a run, its model, and the model's readings of it."""
    run, model = run_of(urdf, **scenario), model_of(urdf, **scenario)
    assert model.tips == run.tips
    return run, model, model.predict(run.recording).tips


def scores(truth, contacts):
    return np.array(list(map(mean_recall, truth.T, contacts.T.astype(int))))


def force_error(run, forces):
    """As a share of the root mean square force, while in contact."""
    touching = run.contacts > 0
    errors = np.nan_to_num(forces - run.forces)[touching]
    return np.sqrt((errors**2).sum() / (run.forces[touching] ** 2).sum())


def edited(recording, change):
    """Return a copy of a recording after `change(states, inputs)`."""
    states, inputs = recording.states.copy(), recording.inputs.copy()
    change(states, inputs)
    return replace(recording, states=states, inputs=inputs)
