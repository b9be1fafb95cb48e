import os
from importlib.util import find_spec

import pytest

# Messages read this when they are imported. It turns an int in a float64 field into an error.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

# Without ROS, as after a plain pip install, the other folders still run.
collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]


@pytest.fixture
def graph(tmp_path):
    from ros_graph import running_graph

    with running_graph(tmp_path) as made:
        yield made
