"""Keeps a model current over a window of steps: a proposal now and then, the tree in between."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np

from reno_ros.arrays import Bools
from reno_ros.signals.channels import Channels
from reno_ros.signals.pairs import Pairing, Pairs
from reno_ros.signals.steps import Steps
from reno_ros.switched.certification.certifier import HARMLESS, Certifier, left_out, with_dynamics
from reno_ros.switched.certification.statement import restated
from reno_ros.switched.certification.tolerance import given_tolerance
from reno_ros.switched.certification.tree import TreeCounts
from reno_ros.switched.certification.widening import ToleranceHistory
from reno_ros.switched.dynamics.holdout import VALIDATION, Holdout, horizon_of
from reno_ros.switched.dynamics.selection import REAL_GAIN
from reno_ros.switched.fitting import Draft, draft, least_pairs
from reno_ros.switched.model.follower import step_modes
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.online.numbering import Numbering, match
from reno_ros.switched.online.window import RESERVED_SHARE, StepWindow
from reno_ros.switched.preparation import Prepared, prepare
from reno_ros.switched.refining import refined
from reno_ros.switched.settings import OnlineSettings

# A proposal is due when this share of the window is new, or the smaller if new steps broke it.
NEW_SHARE = 0.25
NEW_SHARE_IF_URGENT = 0.08
# The tolerance comes from this share of each contact state's steps, the oldest.
EARLY_SHARE = 0.75
# A fit for the horizon costs several proposals. It is due when this share of the window is new,
# once the window is half full or holds this many horizons.
NEW_SHARE_TO_REFINE = 0.4
_HORIZONS_TO_REFINE = 80
# A fast stream would keep the worker at it, which slows the node. So two are this far apart.
_SECONDS_BETWEEN = 20.0
# A model that has lost such a fit waits only this share of that time for the next.
_SHARE_IF_LOST = 0.25


class Learner:
    """Takes steps, and gives a model whenever its matrices or its verdict have changed.

    A stored `model` is only repaired until the window has met all its contact states, or until
    it stops fitting: a robot that starts at rest must not forget how it moves.
    """

    def __init__(
        self, channels: Channels, settings: OnlineSettings, model: SwitchedModel | None = None
    ) -> None:
        self._channels, self._settings = channels, settings
        empty = Steps.empty(len(channels.state), len(channels.input))
        self._window = StepWindow(
            empty, settings.window_steps(model.dt) if model else settings.window_steps()
        )
        self._tree, self._tally = TreeCounts(), Counter(proposals=0)
        self._unproposed, self._tolerances = 0, ToleranceHistory(model)
        self._unrefined = 0
        self._last = self._richest = model
        self._is_stored = model is not None
        self._is_doubting = self._has_repairs = False
        self._certifier: Certifier | None = None
        if model:
            self._numbering, fitted = Numbering.of(self._as_configured(model))
            self._certifier = Certifier(fitted, self._window.capacity, self._tree)
            self._pairing = Pairing(fitted.sampling, len(channels.input))

    @property
    def counts(self) -> dict[str, int]:
        """The work done so far, for diagnostics."""
        tree = {f"tree {name}": count for name, count in asdict(self._tree).items()}
        return {"steps in the window": len(self._window.steps), **self._tally, **tree}

    def learn(self, steps: Steps, named: Collection[int] = ()) -> SwitchedModel | None:
        """Take steps. `named` lists contact states whose numbers no other may inherit."""
        window, last = self._window, self._last
        window.add(steps)
        self._unproposed += len(steps)
        self._unrefined += len(steps)
        if window.is_overfull:
            contacts = last.contacts[step_modes(last, window.steps)] if last else None
            window.trim(np.zeros(len(window.steps), np.int64) if contacts is None else contacts)
        if len(window.steps) < least_pairs(self._channels, self._settings.modes):
            return None
        if self._certifier is not None:
            self._judge(self._certifier, steps)
            self._has_repairs |= self._certifier.is_repaired
        if self._is_proposal_due():
            self._propose(named)
        if self._certifier is None or not len(self._certifier):
            return None
        return self._news(self._certifier.model)

    def _judge(self, certifier: Certifier, steps: Steps) -> None:
        if len(certifier):
            pairs, whole = self._pairing(steps)
        else:
            self._pairing = Pairing(certifier.model.sampling, len(self._channels.input))
            pairs, whole = self._pairing(self._window.steps)
        if whole.any():
            certifier.certify(pairs.where(whole))

    def _is_proposal_due(self) -> bool:
        certifier, steps = self._certifier, self._window.steps
        if certifier is None:
            return True
        # A detector that has seen few touches errs without breaking any tolerance. Refitting sooner
        # cures that, and is cheap while the window is short.
        is_urgent = (
            certifier.is_broken or certifier.is_repaired or len(steps) < self._window.capacity / 2
        )
        if self._unproposed < (NEW_SHARE_IF_URGENT if is_urgent else NEW_SHARE) * len(steps):
            return False
        is_taught = bool((steps.labels >= 0).any())
        if self._is_stored and not (
            certifier.is_broken or is_taught or self._has_met(certifier.model)
        ):
            self._unproposed = 0
            return False
        return True

    def _has_met(self, stored: SwitchedModel) -> bool:
        steps = self._window.steps
        met = np.bincount(
            stored.contacts[step_modes(stored, steps)], minlength=1 + stored.contacts.max()
        )
        known = np.bincount(stored.contacts, stored.samples)
        enough = np.minimum(known / 2, RESERVED_SHARE * self._window.capacity)
        return bool(
            (met >= enough).all() and len(steps) >= min(known.sum(), self._window.capacity) / 2
        )

    def _propose(self, named: Collection[int]) -> None:
        self._unproposed = 0
        last, settings = self._last, self._settings
        prepared = prepare(self._window.steps, last.sampling if last else None)
        for cause, count in prepared.dropped.items():
            self._tally[f"{cause} in the window"] = count
        if prepared.whole_steps < least_pairs(self._channels, settings.modes):
            return
        self._tally["proposals"] += 1
        self._window.capacity = settings.window_steps(prepared.sampling.timing.dt)
        drafted = draft(self._channels, prepared, settings, EARLY_SHARE, self._tree, last)
        fitted, steps = drafted.model, prepared.steps
        # One proposal may land in a poor optimum, so it takes two to give up a contact state.
        loses_a_state = last and len(fitted.contact_states) < len(last.contact_states)
        is_sound = self._certifier is not None and not self._certifier.is_broken
        self._is_doubting = bool(loses_a_state and is_sound and not self._is_doubting)
        if self._is_doubting:
            return
        if self._keeps_refinement(drafted, prepared, named):
            return
        if self._is_refinement_due(fitted.dt):
            self._tally["fits for the horizon"] += 1
            drafted, self._unrefined = refined(drafted, prepared, settings), 0
            fitted = drafted.model
        pairs = fitted.sampling.whole_pairs(steps)
        if last and self._richest:
            self._numbering = match(fitted, last, self._richest, steps, named)
            fitted = fitted if settings.tolerance else self._tolerances.continued(fitted, last)
            fitted = self._with_repairs(fitted, last, drafted, pairs)
        else:
            self._numbering = Numbering.of(fitted)[0]
        self._is_stored = False
        self._certifier = Certifier(fitted, self._window.capacity, self._tree, drafted.examiner)
        self._certifier.certify(
            pairs, drafted.labels if len(drafted.labels) == len(pairs) else None
        )
        self._pairing = Pairing(fitted.sampling, len(self._channels.input))
        self._pairing(self._window.steps)

    def _is_refinement_due(self, dt: float) -> bool:
        count, last = len(self._window.steps), self._last
        least = _HORIZONS_TO_REFINE * horizon_of(self._settings.horizon, dt)
        has_enough = count >= min(least, self._window.capacity / 2)
        is_lost = bool(last and last.quality.unrefined_error) and self._has_rested(
            dt, _SHARE_IF_LOST
        )
        return has_enough and (self._is_renewed(dt) or is_lost)

    def _is_renewed(self, dt: float) -> bool:
        is_new = self._unrefined >= NEW_SHARE_TO_REFINE * len(self._window.steps)
        return is_new and self._has_rested(dt, 1.0)

    def _has_rested(self, dt: float, share: float) -> bool:
        is_first = not self._tally["fits for the horizon"]
        return is_first or self._unrefined * dt >= share * _SECONDS_BETWEEN

    def _keeps_refinement(self, drafted: Draft, prepared: Prepared, named: Collection[int]) -> bool:
        """Between fits for the horizon, take only the new detector, while the modes still serve."""
        certifier, last, fitted = self._certifier, self._last, drafted.model
        if not (last and self._richest and last.quality.unrefined_error and certifier is not None):
            return False
        if self._is_renewed(last.dt) or certifier.is_broken or fitted.dt != last.dt:
            return False
        kept, steps = certifier.model, prepared.steps
        numbering = match(fitted, last, self._richest, steps, named)
        own = numbering.active
        class_of = dict(
            zip(numbering.contacts[own], fitted.classes[numbering.sources[own]], strict=True)
        )
        newest = np.arange(len(steps)) >= len(steps) - self._unrefined
        if set(class_of) != set(kept.contacts) or _error(kept, steps, newest) > REAL_GAIN * _error(
            fitted, steps, newest
        ):
            return False
        classes = np.array([class_of[contact] for contact in kept.contacts])
        certifier.model = replace(
            kept, detector=fitted.detector, classes=classes, evidence=fitted.evidence
        )
        return True

    def _with_repairs(
        self, fitted: SwitchedModel, last: SwitchedModel, drafted: Draft, pairs: Pairs
    ) -> SwitchedModel:
        """Keep the tree's matrices while they explain more steps, and predict as well."""
        slots = np.flatnonzero(self._numbering.active)
        is_same = last.sampling.rates == fitted.sampling.rates and last.delay == fitted.delay
        is_same &= not (last.quality.unrefined_error or fitted.quality.unrefined_error)
        if not (
            is_same and self._has_repairs and np.array_equal(np.flatnonzero(last.active), slots)
        ):
            self._has_repairs = False
            return fitted
        kept = last.dynamics[slots[np.argsort(self._numbering.sources[slots])]]
        new, held = fitted.dynamics, drafted.parts == VALIDATION
        validation = Holdout(drafted.pairs, held, fitted.quality.horizon, fitted.scale.spread)
        self._has_repairs = left_out(fitted, kept, pairs) < left_out(fitted, new, pairs) and (
            validation.error(kept, fitted.guard) <= HARMLESS * validation.error(new, fitted.guard)
        )
        self._tally["repairs kept"] += self._has_repairs
        return with_dynamics(fitted, kept, drafted.examiner) if self._has_repairs else fitted

    def _as_configured(self, model: SwitchedModel) -> SwitchedModel:
        """The user's tolerance and budget overrule a stored model's."""
        settings, tolerance = self._settings, model.certificate.tolerance
        if settings.tolerance:
            tolerance = given_tolerance(
                settings.tolerance, len(model.channels.state), model.sampling
            )
        return restated(model, tolerance=tolerance, outlier_budget=settings.outlier_budget)

    def _news(self, fitted: SwitchedModel) -> SwitchedModel | None:
        model, last = self._numbering.published(fitted), self._last
        if last and np.array_equal(model.core, last.core) and model.detector is last.detector:
            new, old = model.certificate, last.certificate
            if new.verdict == old.verdict and new.has_terms_of(old):
                return None
        self._last = model
        if not self._richest or len(model.contact_states) >= len(self._richest.contact_states):
            self._richest = model
        return model


def _error(model: SwitchedModel, steps: Steps, judged: Bools) -> float:
    """Return the error of rollouts over the `judged` steps, in the measured channels alone."""
    pairs, whole = model.sampling.pairs(steps)
    spread = np.pad(steps.after.std(axis=0), (0, len(model.sampling.rates)))
    holdout = Holdout(pairs, whole & judged, model.quality.horizon, spread)
    return holdout.error(model.dynamics, model.guard) * pairs.states**0.5
