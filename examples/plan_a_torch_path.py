"""A thermal image in, and a torch's path out, on ROS 2.

`TorchPlanner` is the node to copy. The rest stands in for a robot: a warm plate, a noisy camera and
a torch. The first run trains `plate.onnx`, which takes some minutes and needs the `train` extra.

    python examples/plan_a_torch_path.py [MODEL.onnx]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from reno_ros import Planner, RenoError, Target
from reno_ros.demo.finger_rig import shipped_config
from reno_ros.nodes.launcher import PATIENCE, NodeLauncher
from reno_ros.nodes.rasters import pixels_of
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics import heated_plate as plate

STEPS, SECONDS_TO_PLAN = 15, 2.0
KELVIN_A_COUNT, CAMERA_NOISE = 0.02, 0.1
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class TorchPlanner:
    """Answers each `thermal/image` with the `torch/path` that leaves the plate nearest `target`."""

    def __init__(self, node, target):
        self.node, self.client = node, SurrogateClient(node)
        low, high = [plate.MARGIN] * 2, [1 - plate.MARGIN] * 2
        self.planner = Planner(
            self.client, Target(target), low, high, steps=STEPS, controls=plate.heating
        )
        self.paths = node.create_publisher(PathMessage, "torch/path", 1)
        node.create_subscription(Image, "thermal/image", self.plan, NEWEST)

    def plan(self, image):
        kelvin = KELVIN_A_COUNT * pixels_of(image).counts.swapaxes(1, 2)  # The first axis is x.
        path = PathMessage(header=image.header)
        try:
            plan = self.planner.plan(kelvin, timeout=SECONDS_TO_PLAN)
        except RenoError as error:  # An empty path stops the torch.
            self.node.get_logger().error(str(error))
        else:
            for step, (x, y) in enumerate(plan.variables.tolist()):
                pose = PoseStamped()
                pose.header.frame_id = image.header.frame_id
                pose.header.stamp.sec = image.header.stamp.sec + round(step * plate.STEP)
                pose.header.stamp.nanosec = image.header.stamp.nanosec
                pose.pose.position.x, pose.pose.position.y = x, y
                path.poses.append(pose)
        self.paths.publish(path)


def heated(state, positions):
    return plate.solve(state[None], plate.heating(positions)[None])[0, -1]


def photograph(node, state):
    kelvin = np.random.default_rng(0).normal(state[0].T, CAMERA_NOISE)
    image = Image(height=plate.POINTS, width=plate.POINTS, encoding="mono16", step=2 * plate.POINTS)
    image.header.stamp, image.header.frame_id = node.get_clock().now().to_msg(), "plate"
    image.data.frombytes(np.rint(kelvin / KELVIN_A_COUNT).astype("<u2").tobytes())
    return image


def main(model="plate.onnx"):
    if not Path(model).exists():
        from reno_ros.training.api import train_rollouts

        print(f"Training {model}.")
        train_rollouts(**plate.random_runs(seed=0, runs=200), out=model, seconds=120)
    # The plate is still warm from earlier work, and should end as if a ring had been drawn on it.
    state = heated(plate.initial_conditions()[0], np.linspace([0.2, 0.2], [0.4, 0.8], 5))
    angles = np.linspace(0, 2 * np.pi, STEPS, endpoint=False)
    target = heated(state, 0.5 + 0.28 * np.c_[np.cos(angles), np.sin(angles)])
    with tempfile.TemporaryDirectory() as logs, NodeLauncher(Path(logs), shipped_config()) as ros:
        ros.start("surrogate", models=[str(Path(model).resolve())])
        planner, paths = TorchPlanner(ros.node, target), []
        ros.until(lambda: planner.client.describe(PATIENCE), "the surrogate")
        ros.node.create_subscription(PathMessage, "torch/path", paths.append, 1)
        camera = ros.node.create_publisher(Image, "thermal/image", NEWEST)
        ros.until(camera.get_subscription_count, "the planner")
        camera.publish(photograph(ros.node, state))
        (path,) = ros.until(lambda: paths, "a path")
        planner.client.close()
    if not path.poses:
        raise SystemExit("There is no plan.")
    positions = np.array([[each.pose.position.x, each.pose.position.y] for each in path.poses])
    miss = np.linalg.norm(heated(state, positions) - target) / np.linalg.norm(
        target - plate.AMBIENT
    )
    print("The path:", *(f"({x:.2f}, {y:.2f})" for x, y in positions))
    print(f"By the solver, the plate ends {miss:.1%} from its target.")


if __name__ == "__main__":
    main(*sys.argv[1:])
