from contextlib import closing

import pytest

from reno_ros import RenoError
from reno_ros.control.planner import PressPlanner
from reno_ros.nodes.surrogate_client import SurrogateClient
from reno_ros.physics.pad.units import Pad


def test_the_planner_chooses_the_same_press_through_the_node(graph):
    def dome(x, y):
        return -(x**2 + 3 * y**2) / 0.015

    def plan(planner):
        return planner.gentlest(dome, 1.0, (-0.004, -0.004), (0.004, 0.004), candidates=8, rounds=2)

    graph.start("surrogate", models=["pad"])
    pad = Pad()
    with closing(SurrogateClient(graph.node, "pad")) as client:
        client.describe(timeout=60)
        remote, local = plan(PressPlanner(pad, client)), plan(PressPlanner(pad))
        assert remote.position == pytest.approx(local.position)
        assert remote.depth == pytest.approx(local.depth, rel=1e-4)
        with pytest.raises(RenoError, match="beyond the training range"):
            PressPlanner(pad, client).depth_for(100 * dome(*pad.cells()), 1.0)
