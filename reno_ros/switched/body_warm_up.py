"""Loads the loops of a model with a URDF, so that no sample waits for numba."""

from functools import cache

import numpy as np

from reno_ros.body.surface import COLUMNS, MEMORY, follow_surfaces
from reno_ros.signals.recording import Recording
from reno_ros.switched.offline import identify

_LINK = """<link name="{0}"><inertial><origin xyz="1 0 0"/><mass value="1"/></inertial></link>
<joint name="{0}" type="revolute"><parent link="{1}"/><child link="{0}"/>
<origin xyz="1 0 0"/><axis xyz="0 1 0"/></joint>"""
_URDF = f'<robot><link name="a"/>{_LINK.format("b", "a")}{_LINK.format("c", "b")}</robot>'


@cache
def compile_body() -> None:
    """Fit and run a model of two links."""
    times = np.arange(150) / 100
    waves = np.c_[np.sin(times), np.cos(times)]
    recording = Recording.from_arrays(times, waves, waves, ["q0", "q1"], ["tau0", "tau1"])
    identify(recording, urdf=_URDF, effort="torque").predict(recording)
    rows, memory = np.ones((1, 3)), np.zeros((1, *MEMORY))
    follow_surfaces(
        np.ones((1, COLUMNS)), rows, rows, np.ones(1, bool), np.ones(4), 1.0, 1.0, memory
    )
