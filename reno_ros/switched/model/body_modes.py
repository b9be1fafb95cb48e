"""A calibrated body as a switched model's modes, rollouts and linearisations.

Its inputs may end with an IMU, which the dynamics do not use.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from reno_ros.arrays import Floats, Ints
from reno_ros.parallel import chunks
from reno_ros.signals.pairs import Sampling
from reno_ros.switched.model.parameters import ModelParameters

if TYPE_CHECKING:
    from reno_ros.body.calibrated import CalibratedBody
    from reno_ros.body.readings import TipReadings

# The steps that are simulated at once, which bounds the memory.
_MOST_STEPS = 200_000


def body_sampling(body: "CalibratedBody") -> Sampling:
    """Return the sampling whose state is the joints' positions, then their velocities."""
    rates = () if body.layout.has_velocities else tuple(range(len(body.robot.joints)))
    return Sampling(body.sensing.timing, rates, body.sensing.delay)


def body_fields(body: "CalibratedBody", pose: Floats) -> dict[str, Any]:
    """Return the fields of a model that follow from its body. It needs no detector and no guard."""
    core, free = mode_matrices(body, pose), [0] * body.first_surface
    touched = [round(each.seconds / body.sensing.timing.dt) for each in body.surfaces]
    return {
        "core": core,
        "standard_errors": np.broadcast_to(0.0, core.shape),
        "contacts": body.contacts,
        "classes": body.contacts,
        "samples": np.clip(free + touched, 0, 2**31 - 1).astype(np.int64),
        "active": np.array([True] * len(free) + [each.active for each in body.surfaces]),
        "detector": None,
        "guard": np.broadcast_to(0.0, (len(core), len(core), core.shape[2])),
        "body": body,
        "pose": pose,
    }


def mode_matrices(body: "CalibratedBody", pose: Floats) -> Floats:
    """Return each mode's [A B c] at a state, and at the efforts that hold the robot there."""
    modes = np.arange(len(body.contacts))
    states, efforts = (np.tile(row, (len(modes), 1)) for row in (pose, body.dynamics.holding(pose)))
    return _on_inputs(body, body.dynamics.matrices(states, efforts, modes))


def roll_body(
    model: ModelParameters, origins: Floats, inputs: Floats, lasts: Ints
) -> tuple[Floats, Ints]:
    """Return the states after each of `inputs` (runs, steps, inputs), and each step's mode."""
    assert model.body is not None
    states = model.core.shape[1]
    acting, stages = model.delay_line.along(origins[:, states:], inputs)
    paths, modes = model.body.dynamics.roll(
        origins[:, :states], efforts_of(model.body, acting), lasts
    )
    return np.concatenate([paths, stages], axis=2), modes


def matrices_along(
    model: ModelParameters, states: Floats, modes: Ints, inputs: ArrayLike
) -> Floats:
    """Return [A B c] of each step of a rollout, on its predicted state and the input that acts."""
    assert model.body is not None
    runs, steps, size = int(np.prod(modes.shape[:-1])), modes.shape[-1], model.core.shape[1]
    paths, width = states.reshape(runs, steps + 1, states.shape[-1]), len(model.input_names)
    applied = np.broadcast_to(np.asarray(inputs, float), (*modes.shape, width))
    efforts = efforts_of(
        model.body,
        model.delay_line.along(paths[:, 0, size:], applied.reshape(runs, steps, width))[0],
    )
    starts, efforts = paths[:, :-1, :size].reshape(-1, size), efforts.reshape(-1, size // 2)
    found = np.empty((modes.size, *model.core.shape[1:]))
    for part in chunks(modes.size, 200) if modes.size else ():
        matrices = model.body.dynamics.matrices(starts[part], efforts[part], modes.ravel()[part])
        found[part] = _on_inputs(model.body, matrices)
    return found.reshape(*modes.shape, *found.shape[1:])


def body_ends(
    body: "CalibratedBody",
    readings: "TipReadings",
    origins: Floats,
    lasts: Ints,
    inputs: Floats,
    lengths: Floats,
    spans: Ints,
) -> Floats:
    """Return where each run ends, that takes the steps `spans` of the `inputs` that act.

    `readings` are those at the `origins`. Their speeds have less noise and lag than reported ones.
    """
    joints, offsets = len(body.robot.joints), readings.offsets.copy()
    speeds = np.where(readings.settled[:, None], readings.speeds, origins[:, joints:])
    origins = np.c_[origins[:, :joints], speeds]
    for tip, limb in enumerate(body.robot.limbs):
        # An arm that touches something unknown may be pushed along, and here the push is known.
        pushed = (
            (lasts > 0) & (lasts < body.first_surface) & (lasts >> tip & 1 > 0) & (not limb.is_leg)
        )
        offsets[:, limb.joints] -= pushed[:, None] * readings.residuals[:, limb.joints]
        lasts = lasts - (pushed << tip)
    clock = np.r_[0, np.cumsum(lengths)]
    counts = np.maximum(np.rint(np.diff(clock[spans])[:, 0]), 1).astype(int)
    ends, steps = np.empty(origins.shape), counts.max(initial=1)
    for part in chunks(len(origins), max(_MOST_STEPS // steps, 1)):
        rows = np.searchsorted(clock, clock[spans[part, :1]] + np.arange(steps) + 0.5) - 1
        efforts = efforts_of(body, inputs[np.minimum(rows, spans[part, 1:] - 1)])
        paths = body.dynamics.roll(origins[part], efforts, lasts[part], offsets[part])[0]
        ends[part] = paths[np.arange(len(paths)), counts[part] - 1]
    return ends


def efforts_of(body: "CalibratedBody", inputs: Floats) -> Floats:
    """Return the joints' efforts among the inputs, or zeros if there are none."""
    joints = len(body.robot.joints)
    return (
        inputs[..., :joints] if body.layout.has_efforts else np.zeros((*inputs.shape[:-1], joints))
    )


def _on_inputs(body: "CalibratedBody", matrices: Floats) -> Floats:
    states, layout = matrices.shape[1], body.layout
    used = states + layout.has_efforts * len(body.robot.joints)
    unused = np.zeros((len(matrices), states, states + len(layout.channels.input) - used))
    return np.dstack([matrices[..., :used], unused, matrices[..., -1:]])
