import runpy
from pathlib import Path


def test_the_example_finds_its_three_lines_and_refutes_two(capsys):
    example = Path(__file__).parents[2] / "examples" / "k_linear_regression.py"
    runpy.run_path(str(example), run_name="__main__")
    printed = capsys.readouterr().out
    assert "y = +2.00 x +1.00" in printed
    assert "yes: a model of 3 modes" in printed
    assert "no: no model of 2 modes" in printed
