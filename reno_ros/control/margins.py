"""How much model error and noise a tuning bears, from the loop's frequency response."""

import math
from typing import NamedTuple

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.estimator import Corrections
from reno_ros.control.regulator import Regulator, plan_stride

# The loop must bear input gains that are this many times too high or too low, and beside that are
# off by so many standard errors.
GAIN_MARGIN, _STANDARD_ERRORS = 1.3, 2.0
# And an error of the delay: this share of what was identified, plus so many samples and seconds.
_DELAY_SHARE, _DELAY_SAMPLES, _DELAY_SECONDS = 0.2, 0.2, 0.001
_FREQUENCIES = 48
# The robots that are tried lie round the ellipse of those errors of gain and of delay.
_EDGE = np.array([(np.cos(a), np.sin(a)) for a in np.arange(8) * np.pi / 4])


class Margins(NamedTuple):
    """`is_stable` holds on every robot that was tried.

    `noise` is the deviation that the sensors give each command, and `jitter` each change of it.
    """

    is_stable: bool
    noise: Floats
    jitter: Floats


def margins(regulator: Regulator, corrections: Corrections, is_rate: np.ndarray) -> Margins:
    """Apply Nyquist's test in each common mode, to robots at the edge of the uncertainty.

    `is_rate` marks the measured channels whose noise is a difference, as a velocity's mostly is.
    """
    model = regulator.model
    modes, measured, states = model.common_modes, len(model.columns), model.states
    angles = np.geomspace(regulator.bandwidth * model.dt / 20, np.pi, _FREQUENCIES)
    points = np.exp(1j * angles)
    to_command = _to_command(regulator, corrections, points)

    gains = model.matrices[modes, :measured, states:-1]
    # Only a column's size of error is known, so it is taken as an error of that input's strength.
    errors, sizes = (
        np.linalg.norm(each / model.noise[:, None], axis=1)
        for each in (model.gain_errors[modes], gains)
    )
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(_EDGE), 1, model.inputs))
    strengths = 1 + _STANDARD_ERRORS * signs * errors / (sizes.max(axis=0) + 1e-300)
    others = gains * (strengths * GAIN_MARGIN ** _EDGE[:, 0, None, None])[:, :, None]
    error = _DELAY_SHARE * model.source.sampling.delay + _DELAY_SAMPLES + _DELAY_SECONDS / model.dt
    lateness = np.exp(-1j * np.outer(np.maximum(error * _EDGE[:, 1], -model.delay), angles))
    pushes = others[:, :, None] * lateness[:, None, :, None, None] - gains[:, None]
    delayed = points ** -math.floor(model.delay) * (1 + model.delay % 1 * (1 / points - 1))
    loops = (to_command[..., :measured] * delayed[:, None, None]) @ pushes
    turns = np.unwrap(np.angle(np.linalg.det(np.eye(model.inputs) - loops)))

    # A channel's one-step error is the difference of its noise, which for a rate is one already.
    spectra = np.where(is_rate, np.abs(points - 1)[:, None] ** 2 / 6, 0.5) * model.noise**2
    felt = (
        points[:, None, None] * np.eye(states, measured) - model.matrices[modes, None, :, :measured]
    )
    powers = (np.abs(to_command @ felt) ** 2 @ spectra[..., None])[..., 0]
    powers *= (np.gradient(angles) / np.pi)[:, None]
    changes = powers * np.abs(points - 1)[:, None] ** 2
    noise, jitter = (np.sqrt(each.sum(axis=1).max(axis=0)) for each in (powers, changes))
    is_stable = (np.abs(turns[..., -1]) < np.pi) & (np.abs(turns[..., 0]) < np.pi / 2)
    return Margins(bool(is_stable.all()), noise, jitter)


def _to_command(regulator: Regulator, corrections: Corrections, points: np.ndarray) -> np.ndarray:
    """Return the map from a push on the state to the command, by mode and frequency.

    The feedback sees the state that is predicted past the delay.
    """
    model, z = regulator.model, points[:, None, None]
    modes, states, inputs, measured = (
        model.common_modes,
        model.states,
        model.inputs,
        len(model.columns),
    )
    size, eye, late = states + inputs, np.eye(states), math.floor(model.delay)
    onward, driven = model.matrices[modes, :, :states], model.matrices[modes, :, states:-1]
    seen = np.diag(np.arange(states) < measured)
    to_state, to_offset = corrections.state * seen, corrections.disturbance * seen
    observed = np.linalg.inv(
        z * eye - (onward @ (eye - to_state))[:, None] + to_offset * z / (z - 1)
    )

    both = np.tile(np.eye(2 * states), (len(modes), 1, 1))
    both[:, :states] = np.concatenate([onward, np.broadcast_to(eye, onward.shape)], axis=2)
    ahead = np.linalg.matrix_power(both, late)[:, :states] @ np.vstack([to_state, to_offset])
    offset = to_offset * z / (z - 1)
    free = np.linalg.inv(z * eye - onward[:, None])
    drift = regulator.values[modes] @ regulator.whole_moves[modes][..., -measured:]
    drift = regulator.steering[modes] @ (
        drift + regulator.sums[modes] @ regulator.backward[modes] @ drift
    )
    gains = regulator.gains[modes][:, None]
    # Between two plans, the command's change is held.
    hold = z ** (-(plan_stride(model.dt) - 1) / 2)
    pushes = gains[..., :states] @ free @ (z * ahead[:, None] + offset)
    pushes = pushes + drift[:, None] @ offset[:, :measured]
    acting = 1 + model.delay % 1 * (1 / z - 1)
    own = gains[..., :states] @ free @ driven[:, None] * acting + gains[..., states:size] / z
    return -np.linalg.solve((1 - 1 / z) * np.eye(inputs) + hold * own, hold * pushes) @ observed
