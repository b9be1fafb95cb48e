"""Runs of full-size robots, recorded or simulated, with what is true of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from reno_ros import Recording, read_log
from reno_ros.body.description import RobotDescription
from reno_ros.body.log_reading import read_body_logs
from reno_ros.body.robot import Robot
from reno_ros.body.settings import BodySettings
from reno_ros.physics.urdf import OWN_ROBOTS, Scenario, UrdfSimulation, own_urdf

ARM_SECONDS, LEG_SECONDS = 40, 20
# The Go1 trots between these times.
TROT = (45.1, 64.2)


@dataclass
class Case:
    """`contacts` is (rows, tips), with −1 for unknown, and `forces` (rows, tips, 3) if known."""

    name: str
    urdf: str
    recording: Recording
    tips: Sequence[str]
    contacts: np.ndarray
    forces: np.ndarray | None = None
    surfaces: Sequence = ()
    mass: float | None = None


def urdf_of(name: str, folder: Path) -> str:
    """Return one of our own robots, or the URDF under `folder` whose path ends with the name."""
    if name in OWN_ROBOTS:
        return own_urdf(name)
    return next(
        p for p in sorted(folder.rglob("*.urdf")) if str(p).endswith(f"/{name}.urdf")
    ).read_text()


def simulated(name: str, urdf: str, seed: int, tips: Sequence[str] = (), **scenario) -> Case:
    description = RobotDescription(urdf)
    tips = tips or Robot(description, description.driven).tips
    simulation = UrdfSimulation(urdf, tips, Scenario(**scenario), seed)
    run = simulation.record(ARM_SECONDS if len(tips) == 1 else LEG_SECONDS)
    truth = {"mass": run.mass} if len(tips) > 1 else {"surfaces": run.surfaces}
    return Case(name, urdf, run.recording, run.tips, run.contacts, run.forces, **truth)


def recorded(log: Path, urdf: Path) -> Case:
    layout, (recording,) = read_body_logs([log], urdf, (), (), BodySettings())
    tips, header = layout.robot.tips, log.read_text().partition("\n")[0].strip().split(",")

    def columns(*names: str) -> np.ndarray:
        return read_log(log, names).states

    case = Case(log.stem, urdf.read_text(), recording, tips, np.empty(0))
    if len(tips) > 1:
        case.contacts = columns(*(f"contact_{tip}" for tip in tips)).astype(int)
        if log.stem == "trot":
            case.contacts[(recording.times < TROT[0]) | (recording.times > TROT[1])] = -1
        else:
            case.mass = columns(*(f"force_{tip}" for tip in tips)).sum(axis=1).mean() / 9.81
        return case
    case.contacts = columns("label" if "label" in header else "contact").astype(int)
    if "force_x" in header:
        case.forces = columns("force_x", "force_y", "force_z")[:, None]
        truth = json.loads((log.parent / "surfaces.json").read_text()).get(log.stem)
        case.surfaces = [SimpleNamespace(**truth)] if truth else []
    return case


def recordings(data: Path) -> list[tuple[Path, Path]]:
    """List each shared log with its URDF."""
    full = data / "full_size"
    return [
        *(
            (full / f"{name}.csv", full / f"{name.split('_')[0]}.urdf")
            for name in ("panda", "ur5", "ur5_no_contact", "go2")
        ),
        *((log, full / "panda.urdf") for log in sorted((data / "franka_touch").glob("*.csv"))),
        (data / "go1_trot/trot.csv", data / "go1_trot/go1.urdf"),
    ]
