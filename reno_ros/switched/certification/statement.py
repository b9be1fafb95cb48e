"""Changes what a certificate states. It is apart from the certifier, which loads the solver."""

from dataclasses import replace
from typing import Any

from reno_ros.switched.model.switched_model import SwitchedModel


def restated(model: SwitchedModel, **fields: Any) -> SwitchedModel:
    """Return the model with these fields in its certificate. New terms void the old verdict."""
    stated = replace(model.certificate, **fields)
    if not stated.has_terms_of(model.certificate):
        stated = replace(stated, verdict="unknown", refutation=None)
    return replace(model, certificate=stated)


def revised(model: SwitchedModel, revision: int, last: SwitchedModel | None) -> SwitchedModel:
    """Number a model, and say which revision fixed its terms."""
    is_same = last is not None and model.certificate.has_terms_of(last.certificate)
    fixed_at = last.certificate.tolerance_revision if last and is_same else revision
    return replace(restated(model, tolerance_revision=fixed_at), revision=revision)
