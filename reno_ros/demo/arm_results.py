"""What the arm's demo measured, and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.demo.wipes import Wipe
from reno_ros.physics.urdf.surfaces import TrueSurface
from reno_ros.switched.model.switched_model import SwitchedModel


@dataclass(frozen=True)
class ArmRun:
    """The true `forces` and the tip's `points` over the whole story, and when each stage began.

    `skeleton` has the places of the joints and the tip, at one moment of the wipe.
    """

    model: SwitchedModel
    table: TrueSurface
    times: Floats
    forces: Floats
    points: Floats
    stages: list[tuple[float, str]]
    skeleton: Floats
    switched: Wipe
    impedance: Wipe

    def scores(self) -> dict[str, Any]:
        """Forces are the simulator's own, which neither controller sees."""
        wipes, table = {"switched": self.switched, "impedance": self.impedance}, self.table
        found = max(self.model.surfaces, key=lambda each: each.seconds)
        return {
            "samples": len(self.times),
            "wanted_force": self.switched.wanted,
            "table_tilt_degrees": float(np.degrees(np.arccos(table.normal[2]))),
            "normal_error_degrees": float(
                np.degrees(np.arccos(np.clip(table.normal @ found.normal, -1, 1)))
            ),
            "stiffness_error": abs(found.stiffness / table.stiffness - 1),
            "force_error": {name: wipe.force_error for name, wipe in wipes.items()},
            "path_error_mm": {name: 1e3 * wipe.path_error for name, wipe in wipes.items()},
            "overshoot": {name: wipe.overshoot for name, wipe in wipes.items()},
            "time_to_contact": {name: wipe.time_to(0.0) for name, wipe in wipes.items()},
        }

    def score_lines(self) -> list[tuple[str, str]]:
        """Return the scores as (label, value)."""
        scores = self.scores()
        lines = [(label, form.format(**scores)) for label, form in _WORDING]
        for key, label, form in _COMPARED:
            lines.append(
                (f"{label}; the baseline's", "; ".join(map(form.format, scores[key].values())))
            )
        return lines


_WORDING = (
    ("The table's tilt", "{table_tilt_degrees:.1f}°"),
    ("Its normal, as found, is off by", "{normal_error_degrees:.2f}°"),
    ("Its stiffness, as found, is off by", "{stiffness_error:.1%}"),
    ("Wanted force", "{wanted_force:g} N"),
)
_COMPARED = (
    ("force_error", "Force error, RMS", "{:.2f} N"),
    ("path_error_mm", "Path error, greatest", "{:.1f} mm"),
    ("overshoot", "Landing's overshoot", "{:.0%}"),
    ("time_to_contact", "Time to contact", "{:.2f} s"),
)
