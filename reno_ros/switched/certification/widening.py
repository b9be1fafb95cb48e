"""Carries the tolerance from one live fit to the next, and counts how far it has widened."""

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.switched.certification.statement import restated
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.regression import inverse

# A tolerance that is this many times what the window now needs could no longer fail.
LOOSE_TOLERANCE = 2.0


class ToleranceHistory:
    """Remembers the narrowest tolerance that a skilful model has met with these contact states."""

    def __init__(self, stored: SwitchedModel | None) -> None:
        self._narrowest: tuple[Floats, Floats] | None = None
        if stored and stored.quality.skills:
            tolerance = stored.certificate.tolerance / stored.certificate.widening
            self._narrowest = tolerance, stored.quality.typical_change

    def continued(self, fitted: SwitchedModel, last: SwitchedModel) -> SwitchedModel:
        """Keep the last tolerance, unless it is of another state, has failed, or cannot fail."""
        if (fitted.sampling.rates, fitted.dt) != (last.sampling.rates, last.dt):
            self._narrowest = None
            return fitted
        old, new = last.certificate.tolerance, fitted.certificate.tolerance
        has_new_contact = len(fitted.contact_states) > len(last.contact_states)
        # The failure has been published by now, so the wider tolerance hides nothing.
        has_failed = last.certificate.verdict != "yes"
        has_skill = last.quality.skills and not last.quality.lacks_skill
        kept = np.maximum(old, new) if has_new_contact or has_failed else old
        tolerance = np.where(old > LOOSE_TOLERANCE * new, new, kept)
        if has_new_contact:
            self._narrowest = None
        elif self._narrowest is None and not has_failed and has_skill:
            self._narrowest = old, last.quality.typical_change
        return restated(fitted, tolerance=tolerance, widening=self._widening(tolerance, fitted))

    def _widening(self, tolerance: Floats, fitted: SwitchedModel) -> float:
        """A robot that moves faster than it did may have errors that are as much larger."""
        if self._narrowest is None:
            return 1.0
        (narrowest, then), now = self._narrowest, fitted.quality.typical_change
        widening = tolerance / narrowest / np.maximum(now * inverse(then), 1)
        is_narrower = tolerance < narrowest
        self._narrowest = np.minimum(tolerance, narrowest), np.where(is_narrower, now, then)
        return float(widening[then > 0].max(initial=1))
