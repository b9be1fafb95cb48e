"""Runs the docs' snippets that need a node."""

import subprocess
import sys

import pytest
from manual import run_snippets, snippets
from replay import Replay
from systems import cart

from reno_ros.physics.pad.shapes import sphere


def test_the_tutorial_from_arrays_to_a_served_model(graph, reno, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    save, call, ask = snippets("your-own-surrogate.md")
    exec(save, {})
    assert reno("train", "membrane.npz", "--out", "membrane.onnx", "--steps", 60).status == 0
    graph.start("surrogate", models=[str(tmp_path / "membrane.onnx")])
    for code in call, ask:
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert printed == "[ True  True  True  True] (4, 1, 128, 128)\n"


def test_the_clients_of_a_controller(graph, cart_model, tmp_path):
    cart_model.save(tmp_path / "model.json")
    graph.start("identifier", model=str(tmp_path / "model.json"), frozen=True)
    graph.start("surrogate", models=["pad"])
    names = run_snippets("controller.md", node=graph.node, batch=[[sphere(2, 0.2)]])
    assert not names["live"].valid and names["fields"].shape == (1, 4, 48, 48)
    Replay(graph).play(cart(50).recording, 200)
    graph.spin(0.01)
    assert names["client"].now().model.state_names == cart_model.state_names
