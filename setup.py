"""Installs the ament resources. The Python package's metadata is in setup.cfg."""

from glob import glob

from setuptools import setup

setup(
    # In setup.cfg, this would become an object that colcon cannot parse.
    python_requires=">=3.10",
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/reno_ros"]),
        ("share/reno_ros", ["package.xml"]),
        ("share/reno_ros/launch", glob("launch/*.launch.py")),
        ("share/reno_ros/config", glob("config/*")),
        ("share/reno_ros/models", glob("models/*.onnx")),
        # Plain scripts, not entry points: `ros2 run` finds them in every install mode,
        # they use the active Python, and their generic names stay off PATH.
        ("lib/reno_ros", glob("scripts/nodes/*")),
    ],
)
