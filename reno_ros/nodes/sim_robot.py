"""The `sim_robot` node: a MuJoCo robot under its own controller, published in real time."""

from dataclasses import dataclass
from typing import Any

from rclpy.time import Time
from sensor_msgs.msg import JointState

from reno_interfaces.msg import Mode
from reno_ros.nodes.managed import Health, ManagedNode, NodeSettings
from reno_ros.nodes.running import run
from reno_ros.nodes.subscriptions import QUEUE_DEPTH
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Simulation
from reno_ros.settings import setting

# After a longer stall, in seconds, the robot goes on from now instead of catching up.
_LONGEST_STALL = 0.25


@dataclass(frozen=True)
class SimRobotSettings(NodeSettings):
    """The simulated robot's parameters."""

    plant: str = setting("finger", "Which robot to simulate.", choices=tuple(PLANTS))
    rate: float = setting(500.0, "Samples a second.", low=50, high=2000)
    seed: int = setting(0, "The seed of the sensor noise and the dither.", low=0)


class SimRobotNode(ManagedNode[SimRobotSettings]):
    """Publishes `joint_states`, and the simulator's own contact state on `~/true_mode`."""

    def __init__(self) -> None:
        super().__init__("sim_robot", SimRobotSettings)
        self._timer: Any = None
        self._states = self.create_publisher(JointState, "joint_states", QUEUE_DEPTH)
        self._truths = self.create_publisher(Mode, "~/true_mode", QUEUE_DEPTH)

    def configure(self) -> None:
        settings, plant = self.settings, PLANTS[self.settings.plant]
        self._simulation = Simulation(plant, settings.rate, settings.seed)
        self._motors = [self._simulation.joints.index(joint) for joint in plant.motors]
        self._due, self._samples = 0, 0
        self._timer = self.create_timer(self._simulation.dt, self._catch_up)

    def cleanup(self) -> None:
        if self._timer:
            self.destroy_timer(self._timer)
        self._timer = None

    def health(self) -> Health:
        return Health(f"simulating the {self.settings.plant}", {"samples": self._samples})

    def _catch_up(self) -> None:
        now = self.get_clock().now().nanoseconds
        if abs(now - self._due) > _LONGEST_STALL * 1e9:
            self._due = now
        while self.is_active and self._due <= now:
            self._publish(Time(nanoseconds=self._due).to_msg())
            self._due += round(self._simulation.dt * 1e9)

    def _publish(self, stamp: Any) -> None:
        reading, joints = self._simulation.step(), self._simulation.joints
        efforts = dict(zip(self._motors, reading.efforts.tolist(), strict=True))
        state = JointState(
            name=joints,
            position=reading.positions.tolist(),
            velocity=reading.velocities.tolist(),
            effort=[efforts.get(index, 0.0) for index in range(len(joints))],
        )
        truth = Mode(mode=reading.contact, contact=reading.contact, valid=True, probability=1.0)
        state.header.stamp = truth.header.stamp = stamp
        self._states.publish(state)
        self._truths.publish(truth)
        self._samples += 1


def main() -> None:
    """Run the node."""
    run(SimRobotNode)


if __name__ == "__main__":
    main()
