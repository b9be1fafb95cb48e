"""Which of the identifier's models a controller goes on to, once it has closed the loop.

A robot that tracks well stops exciting its inputs. A model that is refitted to such data fits it,
and may yet have input gains that are ten times wrong.
"""

from dataclasses import replace

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.model.switched_model import SwitchedModel

# Of an input's effect. Refits to excited data move it by less.
SAME_GAIN = 0.2


class ModelGate:
    """`model` is the one to control with. It lags the newest while `is_holding`."""

    def __init__(self) -> None:
        self.model: SwitchedModel | None = None
        self._newest: SwitchedModel | None = None
        self._anchor: SwitchedModel | None = None

    @property
    def is_holding(self) -> bool:
        """Whether the newest model was declined."""
        return self.model is not self._newest

    def offer(self, model: SwitchedModel | None) -> None:
        """Take a model, unless the loop was closed and its input gains are in doubt."""
        self._newest = model
        if model is None:
            self._anchor = None
        if not (model and self._anchor and _has_doubtful_gains(model, self._anchor)):
            self.model = model
        elif not (self.model and self.model.fit_for_control):
            self.model = self._anchor

    def close_the_loop(self) -> None:
        """From now on, gains must stay near the present model's."""
        self._anchor = self._anchor or self.model

    def excite(self) -> None:
        """Believe the models that come from now on."""
        self._anchor = None

    def explains(self, before: Floats, applied: Floats, after: Floats) -> bool:
        """Whether some mode of `model` predicts a step within its tolerance."""
        assert self.model is not None
        point = np.concatenate([before, applied])
        return bool(self.model.explains(point[None], (after - before)[None])[0])


def _has_doubtful_gains(model: SwitchedModel, anchor: SwitchedModel) -> bool:
    """A model with any other fault is not in doubt: it is unfit, and must stop the controller."""
    # A robot that is held still gives a refit no gains, and then its rollouts mean nothing.
    quality = model.quality
    bounded = quality.bounded or not quality.inputs_excited
    excused = replace(quality, inputs_excited=True, skills=(), bounded=bounded)
    if not replace(model, quality=excused).fit_for_control:
        return False
    if not model.fit_for_control or model.core.shape[1:] != anchor.core.shape[1:]:
        return True
    new, known = (
        each.core[each.active, :, len(each.predicted_names) : -1]
        / anchor.certificate.tolerance[:, None]
        for each in (model, anchor)
    )
    changes = np.linalg.norm(new[:, None] - known, axis=2)
    is_near = (changes <= SAME_GAIN * np.linalg.norm(known, axis=1).max(axis=0)).all(axis=2)
    return not is_near.any(axis=1).all()
