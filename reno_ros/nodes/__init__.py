"""Thin ROS 2 nodes and clients. The only place that imports rclpy."""

from reno_ros.read_only import redirect_ros_logs

redirect_ros_logs()
try:
    import rclpy  # noqa: F401
except ImportError:
    raise SystemExit(
        "reno_ros cannot import rclpy. Source your ROS 2 installation, or run `make setup` "
        "and start this through scripts/with-ros."
    ) from None
try:
    from reno_interfaces.msg import Mode  # noqa: F401
except ImportError:
    raise SystemExit(
        "reno_ros cannot import reno_interfaces. colcon does not look inside a package for more: "
        "run `ln -s reno_ros/reno_interfaces src/` in the workspace, build it and source it again."
    ) from None
