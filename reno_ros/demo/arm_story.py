"""The arm's story: it calibrates itself, finds a tilted table, and wipes it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from sensor_msgs.msg import JointState

from reno_interfaces import msg
from reno_ros.arrays import Floats
from reno_ros.control.arm.drives import effort_bandwidth
from reno_ros.control.arm.path import figure_of_eight
from reno_ros.control.arm.task import ArmStage
from reno_ros.demo.arm_results import ArmRun
from reno_ros.demo.finger_rig import micros, shipped_config
from reno_ros.demo.impedance import TUNING, ImpedanceBaseline
from reno_ros.demo.story import LOCKSTEP, Table
from reno_ros.demo.wipes import FORCE, RATE, SPEED, WIDTH, Wipe, table_centre
from reno_ros.errors import RenoError
from reno_ros.nodes.launcher import NodeLauncher
from reno_ros.nodes.subscriptions import LATCHED, QUEUE_DEPTH
from reno_ros.physics.urdf import Scenario, UrdfSimulation, own_urdf
from reno_ros.switched.model.switched_model import SwitchedModel

# A command is sent with the next sample, and the simulated arm acts one sample later again.
_DELAY_STEPS = 2
# A lap of the eight takes about this many seconds, and may take this many on a busy machine.
_LAP_SECONDS, _LAP_PATIENCE = 7.5, 120.0
_BAR_NEWTONS = 1.0
_CHAPTERS = {
    ArmStage.CALIBRATING: "Swinging freely, to learn its own masses and friction",
    ArmStage.MOVING: "Moving to the start of the path",
    ArmStage.APPROACHING: "Feeling for the table",
    ArmStage.PROBING: "Probing, until the identifier knows the plane",
    ArmStage.LANDING: "Landing",
    ArmStage.SLIDING: f"Wiping with {FORCE:g} N at {SPEED:g} m/s",
    ArmStage.LIFTING: "Lifting off",
}


class ArmStory:
    """Starts the nodes, and collects the states, the true forces and the stages, by stamp."""

    def __init__(self, launcher: NodeLauncher, seed: int, laps: int) -> None:
        self._launcher, self._laps, node = launcher, laps, launcher.node
        self._simulation = UrdfSimulation(own_urdf("arm"), (), Scenario(rate=RATE), seed)
        self._positions: dict[int, Any] = {}
        self._forces: dict[int, Floats] = {}
        self._stages: list[tuple[int, str]] = []
        self._last = 0
        self._model, self._fault, self._chapter = msg.SwitchedModel(), "", "Starting the nodes"
        for kind, topic, take, qos in (
            (JointState, "joint_states", self._on_state, QUEUE_DEPTH),
            (Vector3Stamped, "sim_robot/true_force", self._on_force, QUEUE_DEPTH),
            (msg.SwitchedModel, "identifier/model", self._on_model, LATCHED),
            (DiagnosticArray, "controller/stage", self._on_stage, QUEUE_DEPTH),
            (DiagnosticArray, "controller/status", self._on_status, LATCHED),
        ):
            node.create_subscription(kind, topic, take, qos)
        self._centre = table_centre(self._simulation)
        nodes: dict[str, dict[str, Any]] = {
            "identifier": {"model_folder": str(launcher.folder)},
            "controller": {"force": FORCE, "path_speed": SPEED},
            "wiper": {"centre": self._centre.tolist(), "width": WIDTH, "laps": laps, "wipes": 1},
            "sim_robot": {"seed": seed, "rate": RATE},
        }
        for name, own in nodes.items():
            launcher.start(name, **own, **LOCKSTEP.get(name, {}))

    def tell(self) -> ArmRun:
        """Wait for the wipe, and then have the baseline repeat it in simulated time."""
        start = self._reached(ArmStage.CALIBRATING)
        landing, probed = self._reached(ArmStage.LANDING), self._model.json
        begins, ends, last = map(
            self._reached, (ArmStage.SLIDING, ArmStage.LIFTING, ArmStage.HOLDING)
        )
        self._chapter = "Repeating the wipe with the baseline"
        self._launcher.refresh()
        model, table = SwitchedModel.from_json(self._model.json), self._simulation.surfaces[0]
        assert model.body is not None
        stamps = np.array([t for t in self._forces if start <= t <= last and t in self._positions])
        poses = model.body.rigid.poses(np.array([self._positions[t] for t in stamps]))
        forces, points = (
            np.array([self._forces[t] for t in stamps]) @ table.normal,
            poses[:, 0, :3, 3],
        )
        late, path = stamps >= landing, figure_of_eight(self._centre, WIDTH, self._laps)
        times, slide = 1e-6 * (stamps[late] - landing), 1e-6 * (np.array([begins, ends]) - landing)
        wipe = Wipe(times, forces[late], points[late], path, FORCE, *slide)
        home, bandwidth = (
            self._simulation.plant.positions.copy(),
            effort_bandwidth(_DELAY_STEPS, 1 / RATE),
        )
        body = SwitchedModel.from_json(probed).body
        assert body is not None
        baseline = ImpedanceBaseline(body, wipe, home, bandwidth).run(self._simulation, TUNING)
        stages = [(1e-6 * (stamp - start), name) for stamp, name in self._stages if stamp >= start]
        story = 1e-6 * (stamps - start), forces, points, stages
        pose = np.array(self._positions[stamps[stamps > (3 * begins + ends) / 4][0]])
        return ArmRun(model, table, *story, self._simulation.outline(pose), wipe, baseline)

    def table(self) -> Table:
        """Describe this moment."""
        truth, surfaces = self._simulation.surfaces[0], self._model.surfaces
        force = max(
            float(next(reversed(self._forces.values()), 0 * truth.normal) @ truth.normal), 0
        )
        rows = [
            ("Now", self._chapter),
            ("Samples", str(len(self._forces))),
            ("Model", f"revision {self._model.revision}" if self._model.json else "none yet"),
            ("True force", f"{force:4.1f} N {'█' * round(force / _BAR_NEWTONS)}"),
        ]
        if not surfaces:
            return [*rows, ("Table, as found", "not yet")]
        for label, table in (("Table, as found", surfaces[0]), ("Table, in truth", truth)):
            tilt = np.degrees(np.arccos(table.normal[2]))
            spring = f"{table.stiffness:.0f} N/m, friction {table.friction:.2f}"
            rows.append((label, f"tilted by {tilt:.1f}°, {spring}"))
        return rows

    def _reached(self, stage: ArmStage) -> int:
        """Wait for a stage to follow the last that was waited for, and return its stamp."""

        def stamps() -> list[int]:
            if self._fault:
                raise RenoError(f"the controller stopped: {self._fault}")
            return [t for t, name in self._stages if name == stage.value and t > self._last]

        self._last = self._launcher.until(stamps, stage.value, _LAP_PATIENCE * (2 + self._laps))[0]
        return self._last

    def _on_state(self, state: JointState) -> None:
        self._positions[micros(state)] = state.position

    def _on_force(self, force: Vector3Stamped) -> None:
        self._forces[micros(force)] = np.array([force.vector.x, force.vector.y, force.vector.z])

    def _on_model(self, model: msg.SwitchedModel) -> None:
        self._model = model

    def _on_stage(self, message: DiagnosticArray) -> None:
        name = message.status[0].name
        self._stages.append((micros(message), name))
        self._chapter = next((_CHAPTERS[s] for s in _CHAPTERS if s.value == name), "Holding still")

    def _on_status(self, message: DiagnosticArray) -> None:
        if message.status[0].level == DiagnosticStatus.ERROR:
            self._fault = message.status[0].message


def run_arm_demo(folder: Path, seconds: float, seed: int, show: Callable[[Table], None]) -> ArmRun:
    """Run the story on localhost and in a spare domain, wiping for about `seconds`."""
    with NodeLauncher(folder, shipped_config().with_name("arm.yaml")) as launcher:
        story = ArmStory(launcher, seed, int(np.clip(round(seconds / _LAP_SECONDS), 1, 20)))
        launcher.refresh = lambda: show(story.table())
        return story.tell()
