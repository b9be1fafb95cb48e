"""The least that a plain rclpy node can do for a frame: send so many outputs of its size."""

import sys

import rclpy
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

if __name__ == "__main__":
    rclpy.init(args=[])
    node, kind = rclpy.create_node("echo"), {"image": Image, "grid": OccupancyGrid}[sys.argv[1]]
    publishers = [node.create_publisher(kind, f"echo/out{i}", 1) for i in range(int(sys.argv[2]))]

    def echo(message: Image | OccupancyGrid) -> None:
        if kind is Image:  # 16-bit depths come, and 32-bit answers go.
            message.data, message.step = message.data * 2, 2 * message.step
        for publisher in publishers:
            publisher.publish(message)

    node.create_subscription(kind, "echo/in", echo, 1)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        rclpy.try_shutdown()
