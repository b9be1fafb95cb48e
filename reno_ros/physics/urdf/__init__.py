"""Simulates any arm or quadruped from its URDF, with a plant that differs as real ones do."""

from reno_ros.physics.urdf.description import OWN_ROBOTS, own_urdf
from reno_ros.physics.urdf.run import Run
from reno_ros.physics.urdf.scenario import Scenario
from reno_ros.physics.urdf.simulation import UrdfSimulation

__all__ = ["OWN_ROBOTS", "Run", "Scenario", "UrdfSimulation", "own_urdf"]
