"""Times the URDF route beside the route without one, and beside a plain momentum observer.

python -m benchmarks.full_size.speed
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pinocchio

from benchmarks.interfaces.measuring import finished, side_by_side
from reno_ros import OnlineIdentifier, Recording, SwitchedModel, identify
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


def main() -> None:
    print("| Feature | Rows | ms | Beside | Its ms | Ratio |\n" + "|---" * 6 + "|")

    def row(feature, rows, ours, other, theirs):
        own, others = side_by_side(ours, theirs)
        cells = feature, f"{rows:,}", f"{1e3 * own:,.0f}", other, f"{1e3 * others:,.0f}"
        print("|", " | ".join(cells), f"| {own / others:.2f} |", flush=True)

    for seconds in (40, 400):
        run = UrdfSimulation(URDF, (), Scenario(), SEED).record(seconds)
        recording, rows = run.recording, len(run.recording)
        model, plain = identify(recording, urdf=URDF), identify(recording)
        row(
            "`identify`",
            rows,
            partial(identify, recording, urdf=URDF),
            "no URDF",
            partial(identify, recording),
        )
        row(
            "`predict`",
            rows,
            partial(model.predict, recording),
            "a momentum observer",
            partial(momentum_observer, recording),
        )
        some = recording[: rows // 10]
        row("`update`", len(some), updates(model, some), "no URDF", updates(plain, some))
        with tempfile.TemporaryDirectory() as name:
            log, urdf = Path(name) / "run.csv", Path(name) / "arm.urdf"
            run.write_csv(log)
            urdf.write_text(URDF)
            words = [sys.executable, "-m", "reno_ros", "identify", log, "--out", f"{name}/m.json"]
            channels = ["--state", "*/position,*/velocity", "--input", "*/effort"]
            row(
                "`reno identify`",
                rows,
                partial(finished, [*words, "--urdf", urdf]),
                "no URDF",
                partial(finished, words + channels),
            )


if __name__ == "__main__":
    main()
