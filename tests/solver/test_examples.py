"""The example script and the manual's code do what they say."""

import re
import runpy
from pathlib import Path

from manual import snippets

ROOT = Path(__file__).parents[2]


def test_the_example_finds_its_three_lines_and_refutes_two(capsys):
    runpy.run_path(str(ROOT / "examples" / "k_linear_regression.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "y = +2.00 x +1.00" in printed
    assert "yes: a model of 3 modes" in printed
    assert "no: no model of 2 modes" in printed


def test_the_manuals_code_prints_what_its_comments_say(capsys):
    code = "".join(snippets("solver.md"))
    exec(code, {})
    promised = [comment.removesuffix(" ...") for comment in re.findall(r"  # (.*)", code)]
    printed = capsys.readouterr().out.splitlines()
    assert len(promised) == 3
    assert all(line.startswith(start) for line, start in zip(printed, promised, strict=True))
