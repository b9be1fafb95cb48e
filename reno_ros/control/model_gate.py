"""Which of the identifier's models a controller goes on to, once it has closed the loop.

A robot that tracks well stops exciting its inputs. A model that is refitted to such data fits it,
and may yet have input gains that are ten times wrong.
"""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.model.switched_model import SwitchedModel

# Of an input's effect. Refits to excited data move it by less.
SAME_GAIN = 0.2


class ModelGate:
    """`model` is the last that was fit for control, or else the newest. A reset forgets it."""

    def __init__(self) -> None:
        self.model: SwitchedModel | None = None
        self.newest: SwitchedModel | None = None
        self._anchor: SwitchedModel | None = None

    @property
    def is_holding(self) -> bool:
        """Whether the newest model was declined."""
        return self.model is not self.newest

    def offer(self, model: SwitchedModel | None) -> None:
        """Take a model, unless it is unfit, or the loop was closed and its gains have moved."""
        self.newest = model
        if model is None or self.model is None or not self.model.fit_for_control:
            self.model, self._anchor = model, None
        elif model.fit_for_control and (not self._anchor or _has_gains_of(model, self._anchor)):
            self.model = model

    def close_the_loop(self) -> None:
        """From now on, gains must stay near the present model's."""
        self._anchor = self._anchor or self.model

    def excite(self) -> None:
        """Believe the models that come from now on."""
        self._anchor = None


def _has_gains_of(model: SwitchedModel, anchor: SwitchedModel) -> bool:
    if model.body or (model.predicted_names, model.input_names) != (
        anchor.predicted_names,
        anchor.input_names,
    ):
        return False
    new, known = (_gains(each) / anchor.certificate.tolerance[:, None] for each in (model, anchor))
    changes = np.linalg.norm(new[:, None] - known, axis=2)
    is_near = (changes <= SAME_GAIN * np.linalg.norm(known, axis=1).max(axis=0)).all(axis=2)
    return bool(is_near.any(axis=1).all())


def _gains(model: SwitchedModel) -> Floats:
    matrices = model.undelayed.matrices[model.active]
    return matrices[:, : len(model.predicted_names), matrices.shape[1] : -1]
