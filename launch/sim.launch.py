"""Starts a simulated robot, and on it what reno.launch.py starts on a real one."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "plant", default_value="finger", description="finger, cartpole or acrobot."
            ),
            IncludeLaunchDescription(PathJoinSubstitution([ThisLaunchFileDir(), "reno.launch.py"])),
            Node(
                package="reno_ros",
                executable="sim_robot",
                namespace=LaunchConfiguration("namespace"),
                parameters=[{"plant": LaunchConfiguration("plant")}],
                output="screen",
            ),
        ]
    )
