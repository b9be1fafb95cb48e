"""Runs the Python in the identifier's docs, and its examples."""

import re
import runpy
from pathlib import Path

import numpy as np
from manual import run_snippets
from robots import ARM, run_of
from systems import cart, spring, write_csv

ROOT = Path(__file__).parents[1]


def test_the_snippets_of_your_own_robot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv("run.csv", cart(1500).recording)
    names = run_snippets("your-own-robot.md")
    assert names["states"].shape == (100, 21, 2) and names["answer"].valid


def test_the_snippet_of_prediction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv("run.csv", run := spring("second mass"))
    names, truth = run_snippets("prediction.md"), run.states[499:520]
    assert names["model"].memory_names
    assert ((names["lowest"][:, :2] <= truth) & (truth <= names["highest"][:, :2])).mean() > 0.7


def test_the_soft_walls_example(capsys):
    runpy.run_path(ROOT / "examples/soft_walls.py")
    accuracies = re.findall(r"on a new run: ([\d.]+)", capsys.readouterr().out)
    assert len(accuracies) == 2 and min(map(float, accuracies)) > 0.9


def test_the_handwriting_example(recordings, tmp_path, capsys):
    for path in (recordings / "handwriting").glob("[ae]_*.csv"):
        (tmp_path / path.name).symlink_to(path)
    runpy.run_path(ROOT / "examples/handwriting.py")["main"](tmp_path, tmp_path / "letters.png")
    assert int(re.search(r"Recognised (\d+) of 10", capsys.readouterr().out)[1]) >= 9
    assert (tmp_path / "letters.png").exists()


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_snippet_of_the_pad():
    names = run_snippets("pad.md")
    assert 0.1 < names["contact"].force[0] < 2 and abs(names["press"].force - 2) < 0.01


def test_the_snippets_of_your_arm_or_legged_robot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_of().write_csv("run.csv")
    Path("robot.urdf").write_text(ARM)
    names = run_snippets("your-arm-or-legged-robot.md")
    assert names["tips"].forces.shape == (10_000, 1, 3) and names["states"].shape == (26, 12)
    assert np.isfinite(names["model"].band_at(50)).all() and names["model"].band_at(50).all()
    assert names["table"].normal[2] > 0.9 and names["pressing"].B.shape[1] == 6
