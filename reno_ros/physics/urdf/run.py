"""A simulated run: what the robot reported, and the truth."""

from dataclasses import dataclass

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.files import PathLike
from reno_ros.logs.writing import write_table
from reno_ros.physics.urdf.surfaces import TrueSurface
from reno_ros.signals.recording import Recording


@dataclass(frozen=True)
class Run:
    """`contacts` (rows, tips) and `forces` (rows, tips, 3) are of the step that ends at a row.

    A push counts as a contact of its limb's tip. A force is the surfaces' mean force on the tip,
    in N, in the root link's axes. `mass` is the plant's, in kg, without the `payload` (rows,).
    """

    recording: Recording
    tips: tuple[str, ...]
    contacts: Ints
    forces: Floats
    surfaces: tuple[TrueSurface, ...]
    mass: float
    payload: Floats

    def write_csv(self, path: PathLike) -> None:
        """Write the channels, then `contact_TIP` and `force_TIP_x`, `y` and `z`, and `payload`."""
        recording = self.recording
        values = np.hstack([recording.states, recording.inputs])
        columns: list[tuple[str, np.ndarray]] = [("time", recording.times)]
        columns += zip(recording.channels.all, values.T, strict=True)
        for index, tip in enumerate(self.tips):
            columns.append((f"contact_{tip}", self.contacts[:, index]))
            names = [f"force_{tip}_{axis}" for axis in "xyz"]
            columns += zip(names, self.forces[:, index].T, strict=True)
        write_table(path, [*columns, ("payload", self.payload)])
