"""Keeps a model current over a window of steps: a proposal now and then, the tree in between."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np

from reno_ros.arrays import Bools, Floats, Ints
from reno_ros.signals.channels import Channels
from reno_ros.signals.cleaning import clean
from reno_ros.signals.pairs import Sampling
from reno_ros.signals.steps import Steps
from reno_ros.signals.timing import Timing
from reno_ros.switched.certifier import Certifier, TreeCounts
from reno_ros.switched.fitting import Draft, draft, least_pairs
from reno_ros.switched.model import SwitchedModel
from reno_ros.switched.numbering import Numbering, match, step_modes
from reno_ros.switched.rates import missing_rates
from reno_ros.switched.settings import OnlineSettings
from reno_ros.switched.tolerance import given_tolerance
from reno_ros.switched.window import RESERVED_SHARE, Window

# A proposal is due when this share of the window is new, or the smaller if new steps broke it.
NEW_SHARE = 0.25
NEW_SHARE_IF_BROKEN = 0.05
# The step length is kept while a new measurement is within this share of it.
SAME_DT = 0.1
# The tolerance comes from this share of each mode's steps, the oldest. It judges all of them.
EARLY_SHARE = 0.75
# A tolerance that is this many times what the window now needs could no longer fail.
LOOSE_TOLERANCE = 2.0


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
        self._window = Window(empty, settings.window)
        self._tree, self._tally = TreeCounts(), Counter(proposals=0)
        self._unproposed = self._repairs_at_proposal = 0
        self._last = self._richest = model
        self._is_stored = model is not None
        self._is_doubting = False
        self._draft: Draft | None = None
        self._certifier: Certifier | None = None
        if model:
            self._numbering, fitted = Numbering.of(self._as_configured(model))
            self._certifier = Certifier(fitted, settings.window, self._tree)

    @property
    def counts(self) -> dict[str, int]:
        """The work done so far, for diagnostics."""
        tree = {f"tree {name}": count for name, count in asdict(self._tree).items()}
        return {"steps in the window": len(self._window.steps), **self._tally, **tree}

    def learn(self, steps: Steps, named: Collection[int] = ()) -> SwitchedModel | None:
        """Take steps. `named` lists contact states whose numbers no other may inherit."""
        window, last = self._window, self._last
        newest = window.steps[-1:]
        window.add(steps)
        self._unproposed += len(steps)
        if window.is_overfull:
            contacts = last.contacts[step_modes(last, window.steps)] if last else None
            window.trim(np.zeros(len(window.steps), np.int64) if contacts is None else contacts)
        if len(window.steps) < least_pairs(self._channels, self._settings.modes):
            return None
        if self._certifier is not None:
            self._judge(self._certifier, newest, steps)
        if self._is_proposal_due():
            self._propose(named)
        if self._certifier is None or not len(self._certifier):
            return None
        return self._news(self._certifier.model)

    def _judge(self, certifier: Certifier, newest: Steps, steps: Steps) -> None:
        sampling = certifier.model.sampling
        if not len(certifier):
            steps = self._window.steps
        elif sampling.rates:
            steps = Steps.join([newest, steps])
        if len(pairs := sampling.whole_pairs(steps)):
            certifier.add(pairs)
            certifier.certify()

    def _is_proposal_due(self) -> bool:
        if self._certifier is None:
            return True
        is_broken = self._certifier.is_broken
        was_repaired = self._tree.repairs > self._repairs_at_proposal
        # Where place is evidence, a joint that slips misleads the filter and breaks no tolerance.
        # Refitting sooner cures that, and is cheap while the window is short.
        is_short = len(self._window.steps) < self._window.capacity / 2
        is_fragile = is_short and self._certifier.model.filter.uses_place
        share = NEW_SHARE_IF_BROKEN if is_broken or was_repaired or is_fragile else NEW_SHARE
        if self._unproposed < share * len(self._window.steps):
            return False
        if self._is_stored and not is_broken and not self._has_met(self._certifier.model):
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
        steps, sampling = self._prepared()
        pairs = sampling.whole_pairs(steps)
        if len(pairs) < least_pairs(self._channels, settings.modes):
            return
        self._tally["proposals"] += 1
        drafted = draft(self._channels, sampling, pairs, settings, _early_in_each_mode)
        fitted = drafted.model
        # One proposal may land in a poor optimum, so it takes two to give up a contact state.
        loses_a_state = last and len(fitted.contact_states) < len(last.contact_states)
        is_sound = self._certifier is not None and not self._certifier.is_broken
        self._is_doubting = bool(loses_a_state and is_sound and not self._is_doubting)
        if self._is_doubting:
            return
        self._draft = drafted
        if last and self._richest:
            self._numbering = match(fitted, last, self._richest, steps, named)
            fitted = replace(
                fitted,
                certificate=replace(fitted.certificate, tolerance=self._tolerance(fitted, last)),
            )
        else:
            self._numbering = Numbering.of(fitted)[0]
        self._is_stored = False
        self._certifier = Certifier(fitted, settings.window, self._tree)
        self._certifier.add(pairs, drafted.labels)
        self._certifier.certify()
        self._repairs_at_proposal = self._tree.repairs

    def _prepared(self) -> tuple[Steps, Sampling]:
        """Clean the window. The state only ever gains rates, and dt changes only if it must."""
        timing, rates = Timing.measure(self._window.steps), set()
        if self._last:
            old, rates = self._last.sampling.timing, set(self._last.sampling.rates)
            if abs(timing.dt - old.dt) < SAME_DT * old.dt:
                timing = replace(timing, dt=old.dt)
        steps, dropped = clean(self._window.steps, timing)
        for cause, count in dropped.items():
            self._tally[f"{cause} in the window"] = count
        return steps, Sampling(timing, tuple(sorted(rates.union(missing_rates(steps, timing)))))

    def _tolerance(self, fitted: SwitchedModel, last: SwitchedModel) -> Floats:
        """Keep the tolerance, unless it belongs to another state, has failed, or cannot fail."""
        old, new = last.certificate.tolerance, fitted.certificate.tolerance
        is_comparable = (fitted.sampling.rates, fitted.dt) == (last.sampling.rates, last.dt)
        if self._settings.tolerance or not is_comparable:
            return new
        has_new_contact = len(fitted.contact_states) > len(last.contact_states)
        # The failure has been published by now, so the wider tolerance hides nothing.
        has_failed = last.certificate.verdict != "yes"
        if has_new_contact or has_failed:
            return np.where(old > LOOSE_TOLERANCE * new, new, np.maximum(old, new))
        return np.where(old > LOOSE_TOLERANCE * new, new, old)

    def _as_configured(self, model: SwitchedModel) -> SwitchedModel:
        """The user's tolerance and budget overrule a stored model's."""
        settings, tolerance = self._settings, model.certificate.tolerance
        if settings.tolerance:
            tolerance = given_tolerance(
                settings.tolerance, len(model.channels.state), model.sampling
            )
        stated = replace(
            model.certificate, tolerance=tolerance, outlier_budget=settings.outlier_budget
        )
        return replace(model, certificate=stated)

    def _news(self, fitted: SwitchedModel) -> SwitchedModel | None:
        model, last = self._numbering.published(fitted), self._last
        if last and np.array_equal(model.matrices, last.matrices):
            new, old = model.certificate, last.certificate
            if new.verdict == old.verdict and new.has_terms_of(old):
                return None
        if self._draft:
            model = self._numbering.published(self._draft.rechecked(fitted))
        self._last = model
        if not self._richest or len(model.contact_states) >= len(self._richest.contact_states):
            self._richest = model
        return model


def _early_in_each_mode(labels: Ints) -> Bools:
    """A contact that has only just appeared needs a say in the tolerance too."""
    members = np.eye(labels.max() + 1, dtype=np.int64)[labels]
    ranks = (members.cumsum(axis=0) * members).sum(axis=1)
    return ranks <= EARLY_SHARE * members.sum(axis=0)[labels]
