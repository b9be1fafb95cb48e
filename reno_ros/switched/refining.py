"""From a draft that fits single steps to one that is fitted for the horizon."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from reno_ros.signals.blocks import MOST_SURVEYED, spread_blocks
from reno_ros.signals.pairs import Pairs
from reno_ros.switched.certification.certifier import carried_terms
from reno_ros.switched.certification.skill import skills_on_all
from reno_ros.switched.dynamics.descent import Modes
from reno_ros.switched.dynamics.holdout import TEST, TRAINING, Holdout
from reno_ros.switched.dynamics.refinement import Refiner
from reno_ros.switched.fitting import Draft
from reno_ros.switched.preparation import Prepared
from reno_ros.switched.regression import Standardiser, apply_affine
from reno_ros.switched.settings import IdentifySettings


def refined(plain: Draft, prepared: Prepared, settings: IdentifySettings) -> Draft:
    """Return a draft that predicts better, or this one. The detector stays as it is."""
    model, horizon = plain.model, plain.examiner.test.horizon
    if not settings.horizon:
        return plain
    # Of a long log, steps that the search did not see are trained on too.
    used = prepared.searched | spread_blocks(
        len(prepared.steps), MOST_SURVEYED, block=min(20 * horizon, MOST_SURVEYED)
    )
    pairs, whole = model.sampling.pairs(prepared.steps.where(used))
    rows = np.flatnonzero(prepared.searched[used])[plain.whole]
    parts, contacts = np.full(len(pairs), TRAINING), np.full(len(pairs), -1)
    parts[rows], contacts[rows] = plain.parts, model.classes[plain.labels]
    parts, contacts = parts[whole], contacts[whole]
    refiner = Refiner(model, pairs.where(whole), parts, contacts, horizon)
    # The matrices are too small for BLAS's threads to pay.
    with threadpool_limits(1):
        found = refiner.refine(may_split=not settings.modes)
    if found:
        pairs = found.pairs.where(contacts >= 0)
        if better := _with_modes(plain, found.modes, pairs, bool(settings.tolerance)):
            return better
    if refiner.doubts_gains:
        doubted = replace(model, quality=replace(model.quality, inputs_excited=False))
        return replace(plain, model=doubted, examiner=replace(plain.examiner, inputs_excited=False))
    return plain


def _with_modes(plain: Draft, modes: Modes, pairs: Pairs, is_given: bool) -> Draft | None:
    """Return the draft with these modes, or None if they fit single steps too badly."""
    model, horizon = plain.model, plain.examiner.test.horizon
    (dynamics, scores, classes), guard = modes, modes.guard
    certificate = carried_terms(
        model.certificate, pairs, dynamics, plain.parts != TEST, model.dt, is_given
    )
    if certificate is None:
        return None
    is_own = classes == model.classes[plain.labels, None]
    labels = np.where(is_own, apply_affine(scores[None], pairs.points)[:, 0], -np.inf).argmax(
        axis=1
    )
    scale, widened = Standardiser.of(pairs.points), pairs.memory.widened
    examiner = replace(
        plain.examiner,
        test=Holdout(pairs, plain.parts == TEST, horizon, scale.spread),
        linear=widened(plain.examiner.linear),
        own_skills=skills_on_all(pairs, horizon, dynamics, guard),
        unrefined_error=model.quality.rollout_error,
    )
    parents = np.argmax(model.classes == classes[:, None], axis=1)
    before, errors = (widened(each[parents]) for each in (model.dynamics, model.standard_errors))
    moved = dynamics - before
    # Real gains were checked by their effect, which memory may share out among more columns.
    moved[..., pairs.states : pairs.channels] *= not model.quality.inputs_excited
    model = replace(
        model,
        sampling=replace(model.sampling, memory=pairs.memory),
        core=dynamics + np.eye(*dynamics.shape[1:]),
        standard_errors=np.hypot(errors, moved),
        contacts=model.contacts[parents],
        classes=classes,
        samples=np.bincount(labels, minlength=len(classes)),
        active=np.ones(len(classes), bool),
        guard=guard,
        scale=scale,
        certificate=certificate,
        quality=examiner.quality(dynamics, guard),
    )
    return replace(plain, model=model, pairs=pairs, labels=labels, examiner=examiner)
