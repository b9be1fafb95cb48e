"""Starts the identifier and the controller beside a running ros2_control."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description():
    shared = {
        "package": "reno_ros",
        "namespace": LaunchConfiguration("namespace"),
        "parameters": [LaunchConfiguration("config")],
        "output": "screen",
    }
    commands = [("joint_commands", LaunchConfiguration("topic"))]
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="The parameter file, with the limits."),
            DeclareLaunchArgument(
                "topic",
                default_value="arm_controller/commands",
                description="CONTROLLER/commands, or CONTROLLER/joint_trajectory.",
            ),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's."),
            Node(executable="identifier", **shared),
            Node(executable="controller", remappings=commands, **shared),
        ]
    )
