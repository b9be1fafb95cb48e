"""A simulated arm, the identifier and the controller in one process, in simulated time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reno_ros.arrays import Floats
from reno_ros.control.arm.law import ArmLaw
from reno_ros.control.arm.settings import ForceSettings
from reno_ros.control.arm.task import ArmStage
from reno_ros.control.supervisor import Phase, Supervisor
from reno_ros.demo.wipes import FORCE, SPEED, Wipe
from reno_ros.errors import RenoError
from reno_ros.physics.urdf import UrdfSimulation
from reno_ros.signals.alignment import Sample
from reno_ros.switched.model.switched_model import SwitchedModel
from reno_ros.switched.online.identifier import OnlineIdentifier

# A refit reaches the controller this many seconds late, as from the identifier's worker.
_FIT_SECONDS = 0.5
_CALIBRATION_SECONDS, _MOST_CALIBRATIONS, _PATIENCE = 6.0, 3, 300.0


class ArmRig:
    """As with `sim_robot`, a command is sent with the next sample. With a `model`, none is learned.

    `forces`, `points` and `stages` have the truth and the controller's stage at each sample.
    `probed` is the model with which the last wipe began to land.
    """

    def __init__(
        self,
        simulation: UrdfSimulation,
        urdf: str,
        model: SwitchedModel | None = None,
        **given: Any,
    ) -> None:
        self.simulation, joints = simulation, simulation.joints
        state, efforts = (
            [f"/joint_states/{joint}/{field}" for field in fields for joint in joints]
            for fields in (("position", "velocity")[: 1 + simulation.scenario.velocity], ["effort"])
        )
        self.identifier = OnlineIdentifier(state, efforts, model, False, urdf, tips=simulation.tips)
        self.identifier.frozen = model is not None
        usual: dict[str, Any] = {
            "joints": tuple(joints),
            "force": FORCE,
            "path_speed": SPEED,
            "gravity_compensation": "controller",
            "excitation_seconds": _CALIBRATION_SECONDS,
        }
        self.settings = ForceSettings(**usual | given)
        self.time, self._order = 0.0, [self.settings.joints.index(joint) for joint in joints]
        self.supervisor = Supervisor(
            self.settings, self.identifier.channels, lambda: self.time, law=ArmLaw
        )
        assert isinstance(self.supervisor.law, ArmLaw)
        self.law = self.supervisor.law
        self.forces: list[Floats] = []
        self.points: list[Floats] = []
        self.stages: list[ArmStage] = []
        self._command: Floats | None = None
        self._applied = np.full(len(joints), np.nan)
        self._fitted: list[tuple[float, SwitchedModel | None]] = []
        self._revision = 0

    def step(self) -> None:
        """Run one period."""
        simulation, supervisor, identifier = self.simulation, self.supervisor, self.identifier
        self.points.append(simulation.plant.tips[0].copy())
        is_position = self.settings.command_interface == "position"
        obey = simulation.follow if is_position else simulation.step
        reading = simulation.hold() if self._command is None else obey(self._command[self._order])
        state, self.time = np.r_[reading.positions, reading.velocities], self.time + simulation.dt
        self._command = supervisor.step(Sample(self.time, state.tolist(), self._applied.tolist()))
        if identifier.update(self.time, state, self._applied).valid:
            supervisor.vouched = self.time
        else:
            supervisor.doubted = self.time
        if identifier.revision != self._revision:
            self._revision = identifier.revision
            self._fitted.append(
                (self.time + _FIT_SECONDS * (not identifier.frozen), identifier.model)
            )
        if self._fitted and self._fitted[0][0] <= self.time:
            supervisor.offer(self._fitted.pop(0)[1])
        self._applied = reading.efforts
        self.forces.append(reading.forces[0])
        self.stages.append(self.law.stage)

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        """Run for so many seconds, or until the condition holds."""
        end = self.time + seconds
        while self.time < end and not until():
            self.step()

    def start(self) -> None:
        """Calibrate unless the model is fit for control, and enable the controller."""
        supervisor = self.supervisor
        self.run(_PATIENCE, lambda: self.law.model and self.time > 0.5)
        self.step()
        for _ in range(_MOST_CALIBRATIONS):
            if self.law.model and self.law.model.fit_for_control:
                break
            supervisor.excite()
            self.run(_PATIENCE, lambda: supervisor.phase is not Phase.EXCITING)
            self._require_no_fault()
            self.run(_FIT_SECONDS)
        self.step()
        supervisor.enable()

    def run_to(self, stage: ArmStage) -> None:
        """Run until the controller is at this stage. Raise if it stops first."""
        self.run(_PATIENCE, lambda: self.law.stage is stage or self.supervisor.is_fault)
        self._require_no_fault()

    def wipe(self, path: Floats) -> Wipe:
        """Send a path, and return what happened from its landing on."""
        self.law.follow_path(path)
        marks = []
        for stage in (ArmStage.LANDING, ArmStage.SLIDING, ArmStage.LIFTING, ArmStage.HOLDING):
            self.run_to(stage)
            marks.append(len(self.stages))
            if stage is ArmStage.LANDING:
                self.probed = self.law.model
        rows, dt = slice(marks[0], None), self.simulation.dt
        forces = np.array(self.forces[rows]) @ self.simulation.surfaces[0].normal
        begins, ends = dt * (np.array(marks[1:3]) - marks[0])
        times, points = dt * np.arange(len(forces), dtype=float), np.array(self.points[rows])
        return Wipe(times, forces, points, path, self.settings.force, begins, ends)

    def _require_no_fault(self) -> None:
        if self.supervisor.is_fault:
            raise RenoError(self.supervisor.reason)
