"""An identified model in the form that the estimator, the MPC and the margins share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reno_ros.arrays import Floats, Ints
from reno_ros.control.layout import Layout
from reno_ros.errors import RenoError
from reno_ros.switched.certification.tolerance import DEVIATIONS
from reno_ros.switched.model.switched_model import SwitchedModel

# A rarer mode, such as the moment of an impact, is not one that the loop stays in.
_LEAST_SHARE = 0.1
# Of the steps. A rarer contact state, or mode, was seen too little to plan with.
_LEAST_CONTACT, _LEAST_MODE = 0.05, 0.02


@dataclass(frozen=True, eq=False)
class ControlModel:
    """`matrices` (modes, states, columns) and `guard` act on [x, u, 1], in the trusted modes.

    u is in the order of the commanded joints, and acts `delay` steps after it is sent. The first
    of the states are measured, at `columns` of the controller's own state. The guard's last row is
    for an unknown last mode. `gain_errors` are the standard errors of the input gains, and
    `witnesses` the measured rows of all the modes, trusted or not.
    """

    source: SwitchedModel
    matrices: Floats
    guard: Floats
    witnesses: Floats
    gain_errors: Floats
    shares: Floats
    contacts: Ints
    columns: list[int]
    delay: float

    @classmethod
    def of(cls, model: SwitchedModel, layout: Layout, delay: float) -> "ControlModel":
        """Raise if the model is not of this robot's channels."""
        refuse_body(model)
        columns, prompt = layout.columns(model), model.undelayed
        order = np.array(layout.input_order("the model", model.input_names))
        modes, states = _trusted_modes(model), len(prompt.state_names)
        taken = np.r_[:states, states + order, -1]
        guard = prompt.full_guard[np.ix_(modes, modes, taken)]
        matrices, errors = prompt.matrices[modes][..., taken], model.standard_errors[modes]
        shares = (model.samples[modes] + 1) / (model.samples[modes] + 1).sum()
        contacts = np.unique(model.contacts[modes], return_inverse=True)[1]
        if not contacts.any():
            # These modes follow curvature. Their seams would only jolt the loop.
            matrices, errors = (np.tensordot(shares, each, 1)[None] for each in (matrices, errors))
            guard, shares, contacts = 0 * guard[:1, :1], np.ones(1), contacts[:1]
        witnesses = np.concatenate([matrices, prompt.matrices[model.active][..., taken]])
        return cls(
            model,
            np.ascontiguousarray(matrices),
            np.ascontiguousarray(np.concatenate([guard, guard.mean(axis=0, keepdims=True)])),
            np.ascontiguousarray(witnesses[:, : len(columns)]),
            errors[..., len(columns) + order],
            shares,
            contacts,
            columns,
            delay,
        )

    @property
    def dt(self) -> float:
        """The length of a step, in seconds."""
        return self.source.dt

    @property
    def states(self) -> int:
        """The length of x."""
        return int(self.matrices.shape[1])

    @property
    def inputs(self) -> int:
        """The length of u."""
        return int(self.matrices.shape[2]) - self.states - 1

    @property
    def noise(self) -> Floats:
        """The deviation of each measured channel's error over one step."""
        found, changes = (
            self.source.certificate.tolerance / DEVIATIONS,
            self.source.quality.typical_change,
        )
        # A user may have given one that is wider than any step.
        return np.where(changes > 0, np.minimum(found, 2 * changes), found)

    @cached_property
    def common_modes(self) -> Ints:
        """The modes that the robot spends its time in."""
        return np.flatnonzero(self.shares >= min(_LEAST_SHARE, self.shares.max()))

    def response(self, points: np.ndarray, modes: Ints) -> np.ndarray:
        """Return (zI − A)⁻¹B at these complex z, as (modes, points, states, inputs)."""
        own, states = self.matrices[modes][:, None], self.states
        return np.linalg.solve(
            points[:, None, None] * np.eye(states) - own[..., :states], own[..., states:-1]
        )

    def settled(self, measured: Floats, acting: Floats) -> Floats:
        """Return the whole state, with the unmeasured channels as after a long rest."""
        count, states = len(measured), self.states
        rows = self.matrices[0, count:]
        driven = rows @ np.concatenate([measured, np.zeros(states - count), acting, [1.0]])
        rest = np.linalg.solve(np.eye(states - count) - rows[:, count:states], driven)
        return np.concatenate([measured, rest])


def _trusted_modes(model: SwitchedModel) -> Ints:
    """A plan must not count on a switch that the model is unsure of. It becomes a disturbance."""
    samples = model.samples * model.active
    of_contact = np.bincount(model.contacts, samples)[model.contacts]
    if not model.quality.switching_helps:
        return np.flatnonzero(
            model.active & (model.contacts == model.contacts[of_contact.argmax()])
        )
    is_known = (of_contact >= _LEAST_CONTACT * samples.sum()) & (
        samples >= _LEAST_MODE * samples.sum()
    )
    return np.flatnonzero(is_known & model.active)


def refuse_body(model: SwitchedModel) -> None:
    """Raise for a model whose matrices hold at one pose only."""
    if model.body:
        raise RenoError("the model is of an arm: set force, or use a model without a URDF")
