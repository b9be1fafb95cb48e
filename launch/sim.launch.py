"""Starts a simulated robot, and on it what reno.launch.py starts on a real one."""

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetLaunchConfiguration,
)
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution, ThisLaunchFileDir
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def choose_config(context):
    """A robot with a URDF names no channels, so it has a default config of its own."""
    given = context.launch_configurations
    if "config" in given or not (given["urdf"] or given["plant"] in ("arm", "quadruped")):
        return []
    config = PathJoinSubstitution([FindPackageShare("reno_ros"), "config", "robot.yaml"])
    return [SetLaunchConfiguration("config", config)]


def generate_launch_description():
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=str)
        for name in ("plant", "urdf")
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "plant",
                default_value="finger",
                description="finger, cartpole, acrobot, arm or quadruped.",
            ),
            DeclareLaunchArgument(
                "urdf",
                default_value="",
                description="The path of an arm's or a quadruped's URDF, in place of plant.",
            ),
            OpaqueFunction(function=choose_config),
            IncludeLaunchDescription(PathJoinSubstitution([ThisLaunchFileDir(), "reno.launch.py"])),
            Node(
                package="reno_ros",
                executable="sim_robot",
                namespace=LaunchConfiguration("namespace"),
                parameters=[parameters],
                output="screen",
            ),
        ]
    )
