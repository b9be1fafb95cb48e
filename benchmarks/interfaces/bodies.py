"""The features of a robot with a URDF, beside the textbook momentum observer on the same rows."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pinocchio

from benchmarks.interfaces.measuring import Case
from reno_ros import OnlineIdentifier, Recording, SwitchedModel, identify
from reno_ros.control.supervisor import Supervisor
from reno_ros.demo.arm_rig import ArmRig
from reno_ros.demo.wipes import RATE, table_path
from reno_ros.physics.urdf import Scenario, UrdfSimulation, own_urdf

URDF, SEED, GAIN = own_urdf("arm"), 7200, 100.0


def momentum_observer(recording: Recording) -> np.ndarray:
    """The textbook loop on Pinocchio: no calibration, no decision and no uncertainty."""
    model = pinocchio.buildModelFromXML(URDF)
    data, frame, dt = model.createData(), model.getFrameId("tool0"), recording.times[1]
    residual, integral, forces = np.zeros(model.nv), np.zeros(model.nv), []
    for state, effort in zip(recording.states, recording.applied, strict=True):
        q, v = state[: model.nv], state[model.nv :]
        coriolis = pinocchio.computeCoriolisMatrix(model, data, q, v)
        integral += dt * (
            effort + coriolis.T @ v - pinocchio.computeGeneralizedGravity(model, data, q) + residual
        )
        residual = GAIN * (pinocchio.crba(model, data, q) @ v - integral)
        jacobian = pinocchio.computeFrameJacobian(
            model, data, q, frame, pinocchio.LOCAL_WORLD_ALIGNED
        )
        forces.append(np.linalg.lstsq(jacobian[:3].T, residual, rcond=None)[0])
    return np.array(forces)


def updates(model: SwitchedModel, recording: Recording):
    identifier = OnlineIdentifier(model.channels.state, model.channels.input, model, False)
    identifier.frozen, rows = (
        True,
        list(zip(recording.times, recording.states, recording.applied, strict=True)),
    )
    return lambda: [identifier.update(*row) for row in rows]


@cache
def run_of(seconds: float):
    return UrdfSimulation(URDF, (), Scenario(), SEED).record(seconds)


def _case(recording: Recording, ours) -> Case:
    floor = partial(momentum_observer, recording)
    return f"{len(recording):,} × 6 joints", ours, "a momentum observer", floor


def identifying(folder: Path, scale: int) -> Case:
    recording = run_of(20 * scale).recording
    return _case(recording, partial(identify, recording, urdf=URDF))


def predicting(folder: Path, scale: int) -> Case:
    model, recording = identify(run_of(20).recording, urdf=URDF), run_of(10 * scale).recording
    return _case(recording, partial(model.predict, recording))


def updating(folder: Path, scale: int) -> Case:
    model, recording = identify(run_of(20).recording, urdf=URDF), run_of(2 * scale).recording
    return _case(recording, updates(model, recording))


def pressing(folder: Path, scale: int) -> Case:
    """Replay, into a new controller, the samples of an arm that lands on a table and wipes it."""
    simulation = partial(UrdfSimulation, URDF, (), Scenario(rate=RATE, effort="command"), SEED)
    first = ArmRig(simulation(), URDF)
    first.start()
    first.wipe(table_path(first.simulation))
    model, samples = first.law.model, []
    rig = ArmRig(simulation(), URDF, model)
    step, path = rig.supervisor.step, table_path(rig.simulation, scale)
    rig.supervisor.step = lambda sample: samples.append(sample) or step(sample)
    rig.start()
    enabled = len(samples)
    rig.wipe(path)

    def ours() -> None:
        now = 0.0
        supervisor = Supervisor(rig.settings, rig.identifier.channels, lambda: now)
        for row, sample in enumerate(samples):
            if row == 1:
                supervisor.offer(model)
            if row == enabled:
                supervisor.enable()
                supervisor.law.follow_path(path)
            now = supervisor.vouched = sample.time
            supervisor.step(sample)
        assert not supervisor.is_fault, supervisor.reason

    times, states, efforts = (np.array(own) for own in zip(*samples[1:], strict=True))
    channels = model.channels
    return _case(
        Recording.from_arrays(times, states, efforts, channels.state, channels.input), ours
    )
