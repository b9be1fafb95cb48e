"""Keeps the model of a robot with a URDF current, over a window of steps."""

from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np

from reno_ros.body.calibrated import CalibratedBody
from reno_ros.body.layout import BodyLayout
from reno_ros.body.touches import Skim
from reno_ros.signals.steps import Steps
from reno_ros.switched.body_fitting import LEAST_STEPS, certified_body, fit_body
from reno_ros.switched.certification.body import doubted
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.online.window import StepWindow
from reno_ros.switched.settings import MAX_WINDOW, OnlineSettings

WINDOW_SECONDS = 40.0
# The first fit comes after these seconds. The next is due when this share of the window is new.
_FIRST_SECONDS, _NEW_SHARE = 1.2, 0.1
# A stored calibration gives way to one that is at most this much less sure, or once it doubts this
# share of the samples.
_AS_SURE, _DOUBTED_SHARE = 1.1, 0.25


class BodyLearner:
    """As `Learner`. Each fit starts from the URDF again, so that no mistake outlives the window.

    A stored `model` keeps its calibration until the window shows as much: a robot that starts at
    rest must not forget how it moves.
    """

    def __init__(
        self, layout: BodyLayout, settings: OnlineSettings, model: SwitchedModel | None = None
    ) -> None:
        self._layout, self._settings, self._stored = layout, settings, model
        empty = Steps.empty(len(layout.channels.state), len(layout.channels.input))
        self._window = StepWindow(empty, settings.window or MAX_WINDOW)
        self._last = model.body if model else None
        self._tree, self._fits, self._unfitted = TreeCounts(), 0, 0

    @property
    def counts(self) -> dict[str, int]:
        """The work done so far, for diagnostics."""
        tree = {f"tree {name}": count for name, count in asdict(self._tree).items()}
        return {"steps in the window": len(self._window.steps), "proposals": self._fits, **tree}

    def learn(self, steps: Steps, named: Collection[int] = ()) -> SwitchedModel | None:
        """Take steps, and give a model if one was due. Contact states keep their numbers anyway."""
        window = self._window
        window.add(steps)
        self._unfitted += len(steps)
        count = len(window.steps)
        if self._unfitted < max(_NEW_SHARE * count, LEAST_STEPS) or (
            count * np.percentile(window.steps.elapsed, 75) < _FIRST_SECONDS
            and count < window.capacity
        ):
            return None
        self._unfitted, steps, touching = 0, window.steps, np.zeros(count, np.int64)
        try:
            model, skim = fit_body(
                self._layout, steps, self._settings, self._tree, self._last, True
            )
            window.capacity = self._settings.window or min(
                round(WINDOW_SECONDS / model.dt), MAX_WINDOW
            )
            rows = np.searchsorted(skim.rows, np.arange(count), "right") - 1
            touching[:] = skim.readings.contacts[rows].any(axis=1)
        finally:
            if window.is_overfull:
                window.trim(touching)
        self._fits += 1
        if self._stored and self._stored.body:
            kept = Skim.of(self._stored.body, steps)
            left_out, samples = doubted(kept)
            if (
                _doubt(skim.body) > _AS_SURE * _doubt(kept.body)
                and left_out <= _DOUBTED_SHARE * samples
            ):
                model, skim = certified_body(kept, steps, self._settings, self._tree, self._last)
                model = replace(model, quality=self._stored.quality, scale=self._stored.scale)
            else:
                self._stored = None
        self._last = skim.body
        return model


def _doubt(body: CalibratedBody) -> float:
    return float(sum((each.doubt**2).sum() for each in body.calibrations))
