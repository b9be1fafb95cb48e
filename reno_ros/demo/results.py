"""What the demo measured, and its scores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.fft import dctn, idctn

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.control.planner import Press
from reno_ros.control.reference import Reference
from reno_ros.demo.presses import tracking_error
from reno_ros.physics import padded_finger
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.scoring import balanced_accuracy

# The sizes of each query's input and output. The outputs' are odd multiples of the first, so they
# share all of its cell centres.
QUERIES = ((64, 48), (96, 144), (160, 240))
GRIDS = [output for _, output in QUERIES]


class Answered(NamedTuple):
    """The answered samples in order, with the simulator's own `truths`."""

    times: Floats
    angles: Floats
    truths: Ints
    contacts: Ints
    valid: Bools
    latencies: Floats


class Plan(NamedTuple):
    """The press for the `wanted` force, the surrogate's fields on each grid, and their times."""

    press: Press
    wanted: float
    fields: dict[int, np.ndarray]
    seconds: list[float]

    def penetration_on(self, points: int) -> Floats:
        """Return the same smooth field, sampled on a finer grid."""
        return idctn(
            dctn(self.press.penetration, norm="forward"), s=(points, points), norm="forward"
        )

    @property
    def disagreement(self) -> float:
        """The largest difference between grids at the points they share, relative to the peak."""
        steps = {points: points // GRIDS[0] for points in self.fields}
        shared = [self.fields[n][:, s // 2 :: s, s // 2 :: s] for n, s in steps.items()]
        return float(np.ptp(shared, axis=0).max() / np.abs(shared).max())

    @property
    def error(self) -> float:
        """The surrogate's force at the planned depth, against the solver's table."""
        return float(abs(self.press.force / padded_finger.force(self.press.depth) - 1))


class Pressing(NamedTuple):
    """One controller's presses. They took `seconds` by the wall clock."""

    reference: Reference
    times: Floats
    angles: Floats
    seconds: float
    fallbacks: list[str]

    @property
    def error(self) -> float:
        """The root mean square error of the joints, in rad."""
        return tracking_error(self.reference, self.times, self.angles)

    @property
    def forces(self) -> Floats:
        """The contact force at each sample, in N."""
        return padded_finger.force(padded_finger.depth(self.angles))


@dataclass(frozen=True)
class DemoRun:
    """`answered` ends with the `switched` presses."""

    answered: Answered
    model: SwitchedModel
    plan: Plan
    switched: Pressing
    linear: Pressing

    def scores(self) -> dict[str, Any]:
        """Contact is scored over the switched presses, which the model has not learned from."""
        answered, switched = self.answered, self.switched
        late = answered.times >= switched.times[0]
        runs = {"switched": switched, "single_linear": self.linear}
        return {
            "samples": len(answered.times),
            "balanced_accuracy": balanced_accuracy(answered.truths[late], answered.contacts[late]),
            "valid_share": float(answered.valid[late].mean()),
            "median_latency_ms": 1e3 * float(np.median(answered.latencies[late])),
            "resolution_disagreement": self.plan.disagreement,
            "surrogate_error": self.plan.error,
            "median_round_trip_ms": 1e3 * float(np.median(self.plan.seconds)),
            "wanted_force": self.plan.wanted,
            "planned_depth_mm": 1e3 * self.plan.press.depth,
            "tracking_error": {name: run.error for name, run in runs.items()},
            "peak_force": {name: float(run.forces.max()) for name, run in runs.items()},
            "fallbacks": {name: run.fallbacks for name, run in runs.items()},
            "real_time_share": float(np.ptp(switched.times)) / switched.seconds,
        }

    def score_lines(self) -> list[tuple[str, str]]:
        """Return the scores as (label, value)."""
        scores = self.scores()
        lines = [(label, form.format(**scores)) for label, form in _WORDING]
        for name, reasons in scores["fallbacks"].items():
            lines += [(f"Fallback on the {name} model", reason) for reason in reasons]
        return lines


_WORDING = (
    ("Samples answered", "{samples}"),
    ("Contact, balanced accuracy while pressing", "{balanced_accuracy:.3f}"),
    ("Valid answers while pressing", "{valid_share:.1%}"),
    ("From sample to answer, median", "{median_latency_ms:.1f} ms"),
    ("Planned press", "{planned_depth_mm:.3f} mm for {wanted_force:g} N"),
    ("Surrogate, force against the solver", "{surrogate_error:.2%}"),
    ("Surrogate, largest difference between grids", "{resolution_disagreement:.1e}"),
    ("Surrogate, median round trip", "{median_round_trip_ms:.1f} ms"),
    ("Tracking error, switched model", "{tracking_error[switched]:.1e} rad"),
    ("Tracking error, best single linear model", "{tracking_error[single_linear]:.1e} rad"),
    ("Peak force, switched model", "{peak_force[switched]:.2f} N"),
    ("Peak force, best single linear model", "{peak_force[single_linear]:.2f} N"),
    ("Share of real time while pressing", "{real_time_share:.0%}"),
)
