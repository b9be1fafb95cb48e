"""One arm on one table: the switched controller's wipe, and the baseline's repeat of it."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.full_size.runs import urdf_of
from reno_ros.body.description import RobotDescription
from reno_ros.body.robot import Robot
from reno_ros.control.arm.drives import effort_bandwidth
from reno_ros.demo.arm_rig import ArmRig
from reno_ros.demo.impedance import ImpedanceBaseline
from reno_ros.demo.wipes import RATE, table_path
from reno_ros.physics.urdf import Scenario, UrdfSimulation

ARMS = ("arm", "panda", "ur5_robot")


@dataclass
class WipeCase:
    name: str
    robots: Path
    seed: int
    interface: str = "effort"
    scenario: dict = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.urdf = urdf_of(self.name, self.robots)
        description = RobotDescription(self.urdf)
        self.tips = Robot(description, description.driven).tips

    def simulation(self) -> UrdfSimulation:
        effort = "torque" if self.interface == "position" else "command"
        scenario = Scenario(**{"rate": RATE, "effort": effort, **self.scenario})
        return UrdfSimulation(self.urdf, self.tips, scenario, self.seed)

    def wipe(self, share: float = 1.0):
        """Start from no model, calibrate, find the table and wipe this share of the path."""
        self.rig = ArmRig(self.simulation(), self.urdf, command_interface=self.interface)
        self.rig.start()
        path = table_path(self.rig.simulation)
        self.wiped = self.rig.wipe(path[: round(share * len(path))])
        return self.wiped

    def baseline(self, is_calibrated: bool) -> ImpedanceBaseline:
        law, home = self.rig.law, self.simulation().plant.positions.copy()
        bandwidth = effort_bandwidth(law.delay, law.model.dt)
        return ImpedanceBaseline(self.rig.probed.body, self.wiped, home, bandwidth, is_calibrated)
