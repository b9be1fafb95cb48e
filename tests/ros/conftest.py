import os
from importlib.util import find_spec

import pytest

# Messages read this when they are imported. It turns an int in a float64 field into an error.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

# Without ROS, as after a plain pip install, the other folders still run.
collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]


@pytest.fixture
def graph(tmp_path):
    import rclpy
    from ros_graph import Graph

    from reno_ros.nodes.domain import use_private_domain

    use_private_domain()
    rclpy.init(args=[])
    made = Graph(tmp_path)
    yield made
    try:
        made.close()
    finally:
        rclpy.try_shutdown()
