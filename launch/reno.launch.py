"""Starts the identifier and the surrogate on a robot."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description():
    config = PathJoinSubstitution([FindPackageShare("reno_ros"), "config", "reno.yaml"])
    arguments = [
        ("config", config, "The parameter file. Copy the default, and name your channels."),
        ("namespace", "", "The robot's namespace. Channels with no leading / are found in it."),
        ("use_sim_time", "false", "Follow /clock, for a simulator or `ros2 bag play --clock`."),
        ("identifier", "true", "Start the identifier."),
        ("surrogate", "true", "Start the surrogate."),
    ]
    nodes = [
        Node(
            package="reno_ros",
            executable=executable,
            namespace=LaunchConfiguration("namespace"),
            parameters=[
                LaunchConfiguration("config"),
                {"use_sim_time": LaunchConfiguration("use_sim_time")},
            ],
            condition=IfCondition(LaunchConfiguration(executable)),
            output="screen",
        )
        for executable in ("identifier", "surrogate")
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, *nodes])
