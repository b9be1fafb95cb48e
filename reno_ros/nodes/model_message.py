"""A switched model as the message of `~/model`."""

from array import array

import numpy as np

from reno_interfaces import msg
from reno_ros.arrays import Floats
from reno_ros.switched.model.file import model_json
from reno_ros.switched.model.switched_model import SwitchedModel


def model_message(model: SwitchedModel, json: str = "") -> msg.SwitchedModel:
    """Fill every field that depends on the model alone. `json` saves writing it again."""
    certificate = model.certificate
    delayed = len(model.state_names) - len(model.predicted_names)
    modes = [
        msg.AffineMode(
            contact=contact,
            contact_name=model.contact_names.get(contact, ""),
            active=active,
            a=doubles(mode.A),
            b=doubles(mode.B),
            c=doubles(mode.c),
            dt=model.dt,
            samples=samples,
        )
        for mode, contact, active, samples in zip(
            model.modes,
            model.contacts.tolist(),
            model.active.tolist(),
            model.samples.tolist(),
            strict=True,
        )
    ]
    return msg.SwitchedModel(
        state_names=model.state_names,
        input_names=model.input_names,
        dt=model.dt,
        input_delay=model.delay,
        modes=modes,
        contact_evidence=model.evidence.strength,
        contact_doubt=model.contact_doubt,
        tolerance=doubles(np.pad(certificate.tolerance, (0, delayed))),
        tolerance_revision=certificate.tolerance_revision,
        tolerance_widening=certificate.widening,
        outlier_budget=certificate.outlier_budget,
        verdict=certificate.verdict,
        samples=certificate.samples,
        samples_left_out=certificate.left_out,
        fit_for_control=model.fit_for_control,
        unfit_reasons=model.unfit_reasons,
        unexcited=model.quality.unexcited,
        json=json or model_json(model),
        tips=model.tips,
        surfaces=_surfaces(model),
        pose=doubles(np.empty(0) if model.pose is None else model.pose),
    )


def _surfaces(model: SwitchedModel) -> list[msg.Surface]:
    numbered = enumerate(model.body.surfaces, model.body.first_surface) if model.body else ()
    return [
        msg.Surface(
            tip=each.tip,
            mode=mode,
            normal=each.normal,
            point=each.point,
            stiffness=each.stiffness,
            hard=each.is_hard,
            damping=each.damping,
            friction=np.nan if each.friction is None else each.friction,
            tolerance=each.tolerance,
        )
        for mode, each in numbered
        if each.active
    ]


def doubles(values: Floats) -> "array[float]":
    """Return numbers as a message holds them, with no check of each."""
    return array("d", values.tobytes())
